"""The rows of a snapshot. These columns are format 1: a replay must give them in every release."""

from collections.abc import Iterator
from typing import Any

from ledger.base.canonical import Json, present
from ledger.base.errors import VerificationFailed
from ledger.base.progress import Progress
from ledger.events.types import Type
from projections.answers import Answer, Source
from projections.model.group import Group
from projections.model.run import Run
from projections.model.view import View
from projections.queries import level_words, people
from projections.queries.search import Filters, select

Rows = Iterator[tuple[str, Json]]
"""Each row with the name of its table. A row comes after those that it refers to."""

_TYPES = {
    **dict.fromkeys(("entry", "rank", "closed_by"), int),
    **dict.fromkeys(("value", "previous_value", "difference"), float),
    **dict.fromkeys(("eligible", "erased", "current"), bool),
}
_REMARK = "entry run recorded_at signer signer_name type note erased url"
TABLES: dict[str, dict[str, type]] = {
    table: {column: _TYPES.get(column, str) for column in columns.split()}
    for table, columns in {
        "sources": "source name url licence credit terms",
        "groups": "group comparison_key operation workload gpu",
        "runs": "digest kind title status value unit metric statistic group comparison_key rank "
        "eligible reasons evidence flags observed_at operation workload gpu project solution "
        "source external_id source_metrics entry",
        "reruns": "entry run signer signer_name operator machine observed_at status value unit "
        "difference verdict differs_in matched_by current",
        "attestations": f"{_REMARK} environment value unit",
        "disputes": f"{_REMARK} state closed_by",
        "records": "run group comparison_key previous value previous_value unit observed_at",
    }.items()
}
ERASABLE = frozenset({"note", "erased", "url", "environment"})
_EARNED = ("verified", "replicated")


class Selection:
    """The runs that the filters pass. Ranks and records are those of the whole group."""

    def __init__(self, view: View, filters: Filters, progress: Progress) -> None:
        self.view, self._filters, self._progress = view, filters, progress
        self.sources: dict[str, Source] = {}
        self.runs = 0
        self.doubted: dict[str, str] = {}  # the level of each run that has something said beside it

    def table_rows(self) -> Rows:
        view = self.view
        for group, runs, new_sources in self._groups():
            yield from (_row("sources", source) for source in new_sources)
            summaries = [group.summary(run) for run in runs]
            for each in summaries:
                if level_words.doubts(each.tally, each.caveats) and each.evidence in _EARNED:
                    level = level_words.qualified(each.evidence, each.tally, each.caveats)
                    self.doubted[each.digest] = level
            yield _row("groups", summaries[0])
            yield from (_row("runs", summary) for summary in summaries)
            for run in runs:
                yield from (_row("reruns", rerun) for rerun in people.reruns(run))
                for event in run.attestations:
                    yield _row("attestations", people.attestation(view, event))
                for event in run.events(Type.DISPUTED):
                    yield _row("disputes", people.dispute(view, event))
            chosen = {run.digest for run in runs}
            yield from (_row("records", each) for each in group.records() if each.run in chosen)

    def manifest_rows(self) -> Rows:
        """Documents that `ingest` reads: each run once for each ingest, after what it names."""
        view, written = self.view, bytearray(self.view.size)
        for _, runs, new_sources in self._groups():
            for source in new_sources:
                yield "manifests", {"sources": [source.model_dump(exclude_none=True)]}
            replaced = _replaced(runs)
            for run in sorted(runs, key=lambda run: run.row.entry):
                for entry, document in _context(view, run):
                    if not written[entry]:
                        written[entry] = 1
                        yield "manifests", document or _registered(view.body(entry))
                yield from (("manifests", document) for document in _run_documents(run, replaced))

    def _groups(self) -> Iterator[tuple[Group, list[Run], list[Source]]]:
        for group, matching in select(self.view, self._filters):
            if runs := list(matching):
                slugs = {row.source for run in runs for row in run.ingests} - self.sources.keys()
                new = {slug: Source(**self.view.source(slug)) for slug in sorted(slugs)}
                self.sources |= new
                yield group, runs, list(new.values())
                self.runs += len(runs)
                self._progress("exporting runs", self.runs, None)


def _row(table: str, answer: Answer) -> tuple[str, Json]:
    fields: dict[str, Any] = vars(answer)
    if fields.get("erased") is False and fields["note"] is None:
        raise VerificationFailed(
            f"the text of entry {fields['entry']} is missing, and no entry erased it"
        )
    if signer := fields.get("signer"):
        fields = fields | {"signer": signer.fingerprint, "signer_name": signer.name}
    return table, {column: fields[column] for column in TABLES[table]}


def _context(view: View, run: Run) -> Iterator[tuple[int, Json | None]]:
    """The entries of the manifests that a run rests on, and its workload's bounds."""
    workload = view.registration(run.row.workload)
    for digest in (workload and workload.operation, *run.row.parts.values()):
        if registration := view.registration(digest):
            yield registration.entry, None
    for event in view.events(run.row.workload):
        if event.type is Type.BOUND:
            yield event.entry, {"bounds": [event.body]}


def _registered(body: Json) -> Json:
    return {"manifests": [{"manifest": body["manifest"], "names": body.get("names", [])}]}


def _replaced(runs: list[Run]) -> dict[str, list[str]]:
    """The supersessions that an ingest can repeat: those within one source and these runs."""
    sources, found = {run.digest: run.row.source for run in runs}, dict[str, list[str]]()
    for run in runs:
        if run.supersession and sources.get(run.supersession.other) == run.row.source:
            found.setdefault(run.supersession.other, []).append(run.digest)
    return found


def _run_documents(run: Run, replaced: dict[str, list[str]]) -> Iterator[Json]:
    """A bar or any other supersession becomes a retraction, so that no fallen run ranks again."""
    view, superseded = run.view, run.supersession
    repeatable = superseded and run.digest in replaced.get(superseded.other, ())
    mark = run.retraction or (None if repeatable else superseded)
    why = mark and (
        f"{'Superseded' if mark is superseded else 'Retracted'} in entry {mark.entry} "
        f"of {view.created.body['origin']}."
    )
    if not why and run.bars:
        why = f"Barred in entry {run.bars[0].entry} of {view.created.body['origin']}."
    kept = ("source", "externalId", "project", "solution", "provisional", "stated")
    documents = [
        {"run": body["manifest"], "digest": run.digest, **{f: body[f] for f in kept if f in body}}
        | present(retracted=why)
        for body in (view.body(row.entry) for row in run.ingests)
    ]
    yield from documents
    yield from (documents[0] | {"supersedes": old} for old in replaced.get(run.digest, ()))
