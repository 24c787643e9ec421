"""`audit --sources`: every run against the file that it cites, and every file against the runs."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ledger.base.canonical import Json, short
from ledger.base.progress import Progress
from ledger.events.types import DECLARED, Type
from ledger.jobs.audit.sources import omissions
from ledger.jobs.audit.sources.authors import check_author
from ledger.jobs.audit.sources.bodies import Bodies
from ledger.jobs.audit.sources.citations import RowCitation, Verdict, unchecked
from ledger.jobs.audit.sources.counted_twice import counted_twice
from ledger.jobs.audit.sources.files import FilesAtHand, NotAtHand
from ledger.jobs.audit.sources.reader_inputs import ReaderInputs
from ledger.jobs.audit.sources.rereading import Rereading
from ledger.reports import CheckedFile, Mismatch, SourcesReport, UncheckedRuns
from ledger.sources.recorded import members_of
from projections.answers import Finding
from projections.model.view import View
from projections.queries.cited_files import ingests_by_file, ingests_in
from projections.tables.columns import Ingest

_ROWS_NAMED = 5


def check_sources(
    view: View, own_copies: list[Path], progress: Progress
) -> tuple[SourcesReport, list[Finding]]:
    """The report, and a finding for each file with rows that were left out."""
    job = _SourcesAudit(view, FilesAtHand(view, own_copies), progress)
    by_file = ingests_by_file(view)
    for digest, entries in by_file.items():
        job.check_file(digest, entries)
    return job.report({digest for digest in by_file if digest})


def failure_of(report: SourcesReport) -> str:
    """What to say of the first contradiction, after the number of its entry."""
    first, more = report.mismatches[0], report.mismatched - 1
    others = f"; {more:,} more {'run does' if more == 1 else 'runs do'} not match" if more else ""
    return f"{first.text}{others}"


class _SourcesAudit:
    def __init__(self, view: View, files: FilesAtHand, progress: Progress) -> None:
        self._view, self._files, self._progress = view, files, progress
        self._inputs, self._bodies = ReaderInputs(view, files), Bodies(view)
        self._outcomes: dict[str, set[str]] = defaultdict(set)  # of each run's ingests
        self._mismatches: list[Mismatch] = []
        self._unchecked: dict[str, tuple[int, str]] = {}  # each run's first such entry, and why
        self._checked: list[CheckedFile] = []
        self._maybe_omitted: dict[str, omissions.MaybeOmitted] = {}
        self._first_entries: dict[str, int] = {}  # of each file
        self._recording_since: dict[str, int] = {}  # each signer's first ingest with a record
        self._unrecorded: dict[int, str] = {}  # the signer of each ingest without one

    def check_file(self, digest: str | None, entries: list[int]) -> None:
        citations: list[RowCitation] = []
        cited: dict[str, set[str]] = defaultdict(set)  # the runs at each place, void ones too
        for row in ingests_in(self._view, entries):
            is_void = self._view.voided(Type.INGESTED, row.signer, row.entry)
            if digest is None:
                if not is_void:
                    self._count(row.entry, row.run, unchecked("its ingest cites no file"))
                continue
            body = self._bodies[row.entry]
            cited[body["provenance"]["row"]].add(row.run)
            if not is_void:
                citations.append(RowCitation.of(row, body))
                self._note_recording(row, body)
        if digest is None or (entries and not citations):  # a stolen key's file says nothing
            return
        name = self._files.name(digest) or short(digest)
        try:
            with self._files.opened(digest) as path:
                reread = Rereading(self._view, self._inputs, path, digest, name, self._progress)
                reread.check(citations)
                author = check_author(self._view, path, citations)
        except NotAtHand as absence:
            verdicts = {citation.entry: unchecked(str(absence)) for citation in citations}
            self._count_file(digest, name, citations, verdicts, None)
            return
        verdicts = reread.verdicts | dict(counted_twice(self._view, citations, reread))
        verdicts |= author.contradicted
        if reread.knows_all_rows:
            self._maybe_omitted[digest] = omissions.maybe_omitted(reread.readings, cited)
        self._first_entries[digest] = min(
            [event.entry for event in self._view.events(digest)][:1] + entries[:1]
        )
        self._count_file(digest, name, citations, verdicts, reread, author.submitted_by)

    def _note_recording(self, row: Ingest, body: Json) -> None:
        if DECLARED in body.get("files", ()):
            since = self._recording_since.get(row.signer, row.entry)
            self._recording_since[row.signer] = min(since, row.entry)
        else:
            self._unrecorded[row.entry] = row.signer

    def _count(self, entry: int, run: str, verdict: Verdict) -> None:
        self._outcomes[run].add(verdict.outcome)
        if verdict.outcome == "unchecked":
            self._unchecked.setdefault(run, (entry, verdict.reason))

    def _count_file(
        self,
        digest: str,
        name: str,
        citations: list[RowCitation],
        verdicts: dict[int, Verdict],
        reread: Rereading | None,
        submitted_by: str | None = None,
    ) -> None:
        outcomes: dict[str, set[str]] = defaultdict(set)
        for citation in citations:
            verdict = verdicts[citation.entry]
            self._count(citation.entry, citation.run, verdict)
            outcomes[citation.run].add(verdict.outcome)
            if verdict.difference:
                self._mismatches.append(_mismatch(citation, verdict, digest, name))
        declared = reread.matched_under if reread else []
        shown = [members_of(replace(each, source=None, format=None)) for each in declared]
        self._checked.append(
            CheckedFile(
                digest=digest,
                name=name,
                **_tally(outcomes.values()),
                omitted_rows=[],
                invalid_rows=reread.invalid_rows(citations) if reread else [],
                declared=[each for n, each in enumerate(shown) if each and each not in shown[:n]],
                solutions_by_name=bool(reread and reread.by_name_only),
                submitted_by=submitted_by,
            )
        )

    def report(self, cited: set[str]) -> tuple[SourcesReport, list[Finding]]:
        omitted = omissions.omitted_rows(self._view, self._maybe_omitted)
        files = [
            file.model_copy(update={"omitted_rows": omitted.get(file.digest, [])})
            for file in self._checked
        ]
        report = SourcesReport(
            **_tally(self._outcomes.values()),
            omitted=sum(len(file.omitted_rows) for file in files),
            mismatches=sorted(self._mismatches, key=lambda mismatch: mismatch.entry),
            reasons=self._reasons(),
            files=files,
            unused_files=self._files.unused(cited),
        )
        return report, [self._omission(file) for file in files if file.omitted_rows]

    def _reasons(self) -> list[UncheckedRuns]:
        entries = defaultdict(list)
        for run, (entry, reason) in self._unchecked.items():
            if self._outcomes[run] == {"unchecked"}:
                signer = self._unrecorded.get(entry)
                if signer and self._recording_since.get(signer, entry) < entry:
                    reason += " (it records no declarations, though its signer's earlier ones do)"
                entries[reason].append(entry)
        return [
            UncheckedRuns(reason=reason, runs=len(some), entries=sorted(some))
            for reason, some in entries.items()
        ]

    def _omission(self, file: CheckedFile) -> Finding:
        count, places = len(file.omitted_rows), list(dict.fromkeys(file.omitted_rows))
        named = "; ".join(places[:_ROWS_NAMED])
        more = f"; and {len(places) - _ROWS_NAMED:,} more" if len(places) > _ROWS_NAMED else ""
        return Finding(
            kind="omitted_rows",
            entries=[self._first_entries[file.digest]],
            text=f"{file.name} ({short(file.digest)}) holds {count:,} "
            f"{'result' if count == 1 else 'results'} that the ledger lacks: {named}{more}",
        )


def _tally(runs: Iterable[set[str]]) -> dict[str, int]:
    """A run may have several ingests. One contradiction spoils it, and one match is enough."""
    order = ("mismatched", "matched", "unchecked")
    counts = Counter(next(outcome for outcome in order if outcome in found) for found in runs)
    return {outcome: counts[outcome] for outcome in order}


def _mismatch(citation: RowCitation, verdict: Verdict, digest: str, name: str) -> Mismatch:
    assert verdict.difference
    field, claimed, found = verdict.difference
    aside = f" ({verdict.reason})" if verdict.reason else ""
    return Mismatch(
        entry=citation.entry,
        run=citation.run,
        file=digest,
        file_name=name,
        row=citation.row,
        field=field,
        claimed=claimed,
        found=found,
        text=f"run {short(citation.run)} gives its {field} as {claimed}, "
        f"but {name}, {citation.row}, says {found}{aside}",
    )
