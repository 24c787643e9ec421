"""From one source's fetched files to the ledger: an ordinary ingest, and then a record of it."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from ledger.base import times
from ledger.base.errors import BadInput, LedgerError
from ledger.events.synced import Listing
from ledger.jobs.ingest.job import IngestJob, Options
from ledger.jobs.sync import record
from ledger.jobs.sync.advice import advice
from ledger.jobs.sync.bounds import BoundChanges
from ledger.jobs.sync.config import SourceConfig
from ledger.jobs.sync.config_terms import in_config_terms
from ledger.jobs.sync.differences import Differences, ListingComparison
from ledger.jobs.sync.downloads import Download
from ledger.jobs.sync.fetched import Fetched
from ledger.jobs.sync.library import FetchedLibrary
from ledger.jobs.sync.listed import ListedBefore, ListedNow
from ledger.jobs.sync.row_edits import RowEdits
from ledger.opened.ledger import OpenLedger
from ledger.opened.writer import Draft, EventWriter
from ledger.reports import FileReport, Refusal, SyncChange, SyncedRun, SyncedSource
from ledger.signing.keys import Key
from ledger.sources import formats
from ledger.sources.inputs import Input
from ledger.sources.items import Bound, Declared, Result
from ledger.sources.problems import Problems
from projections.model.view import View
from projections.tables.columns import Ingest


class SourceUpdate:
    def __init__(
        self,
        opened: OpenLedger,
        source: SourceConfig,
        fetched: Fetched,
        downloads: Sequence[Download],
        writer: EventWriter | None,
    ) -> None:
        """Without a `writer` it is a dry run."""
        self._opened, self._source, self._writer = opened, source, writer
        self._fetched, self._downloads = fetched, downloads
        self._parts = {Input(d.path, d.name, copy=False): part for part, d in fetched.files}
        self._now = ListedNow(self._parts)
        self._scope = record.digest_of(source.scope())
        self._described = record.digest_of(source.description())
        self._files: list[FileReport] = []
        self._bounds = BoundChanges(opened.held_view(), {}, ())
        self._appended = 0

    def run(self) -> SyncedSource:
        view = self._opened.view()
        before = ListedBefore.of(view, self._source.name)
        if self._parts:
            self._bounds = BoundChanges(view, before.bounds, self._ingest())
        rows = RowEdits(
            view,
            before,
            self._now.runs,
            self._fetched.code_cut,
            is_read_anew=self._reads_anew(before),
        )
        found = self._differences(view, before, rows)
        last = before.last
        is_as_configured = last and (last.scope, last.described) == (self._scope, self._described)
        is_news = found.is_news or rows.says_more or self._bounds.changed
        if self._appended or is_news or not is_as_configured:
            try:
                self._record(view, before, found, rows)
            except LedgerError as error:
                if self._appended:
                    error.add_note("Its runs are appended, and the next sync finishes its record.")
                raise
        return self._report(found)

    def _ingest(self) -> list[Bound]:
        """Returns the bounds that the files state."""
        source, files = self._source, list(self._parts)
        options = Options(
            self._declared(files), source.public, source.skip_invalid, unattended=True
        )
        job = IngestJob(
            self._opened,
            self._key,
            files,
            FetchedLibrary(self._fetched.library),
            options,
            dry_run=not self._writer,
            listener=self._now,
        )
        try:
            report = job.run()
        except BadInput as error:
            raise BadInput(in_config_terms(str(error))) from None
        self._files, self._appended = report.files, report.appended
        refusing = {file.path for file in report.files if file.refused}
        for file, part in self._parts.items():
            if file.label in refusing:
                self._fetched.partial.setdefault(part, "some of its rows cannot be read")
        return job.bounds

    def _key(self) -> Key:
        assert self._writer  # a dry run signs nothing
        return self._writer.key

    def _declared(self, files: list[Input]) -> Declared:
        """A file that names no source of its own is filed under its name in the configuration."""
        declared = self._source.declared()
        if declared.source is None and self._source.kind == "url":
            library = FetchedLibrary(self._fetched.library)
            with suppress(BadInput):  # the ingest will name the fault
                for _, item in formats.read(files[0], declared, library, Problems()):
                    if isinstance(item, Result):
                        has_none = item.source in (None, "local")
                        return replace(declared, source=self._source.name) if has_none else declared
        return declared

    def _reads_anew(self, before: ListedBefore) -> bool:
        """Whether the same rows may read differently: by other settings, or more side files."""
        if not before.last:
            return False
        has_other_files = len(before.last.responses) != len(self._downloads)
        return before.last.scope != self._scope or (self._source.kind == "url" and has_other_files)

    def _differences(self, view: View, before: ListedBefore, rows: RowEdits) -> Differences:
        now, is_whole = self._now.runs, self._fetched.is_whole
        if not before.last or before.last.scope == self._scope:
            return ListingComparison(view, before, now, rows, is_whole).differences()
        self._fetched.notices.append(
            "its settings have changed, so this listing is not compared with the last one"
        )
        unlisted = replace(before, parts={})
        found = ListingComparison(view, unlisted, now, rows, is_whole).differences()
        return replace(found, dropped=[run for run in before.parts if run not in now])

    def _record(self, view: View, before: ListedBefore, found: Differences, rows: RowEdits) -> None:
        source, slug = self._source, self._slug(view, before)
        drafts: list[Draft] = []
        if not before.last or before.last.described != self._described:
            drafts += record.description(self._opened.view(), source, slug)
        drafts += record.responses(
            self._opened.store.facts(), self._uncited(), public=source.public
        )
        listing = Listing(
            after=view.size,
            scope=self._scope,
            described=self._described,
            responses=[each.response for each in self._downloads],
            partial=self._partial(),
            added=record.added(before, self._now.runs),
            dropped=found.dropped,
            rows=rows.to_record,
            disqualified=found.disqualified,
            bounds={subject: each.new_ns for subject, each in self._bounds.changed.items()},
        )
        # The records come last and together, so an interrupted sync is finished by the next.
        last = list(record.records(slug, source.name, listing, found))
        for commit in (*record.in_commits(drafts), last):
            if self._writer:
                receipts = self._writer.commit(commit).receipts
                self._appended += sum(receipt.index is not None for receipt in receipts)
            else:
                self._appended += len(commit)

    def _uncited(self) -> list[Download]:
        """A dry run's ingest has counted the files of its new runs, without capturing them."""
        cited = {each.row.file for each in self._now.runs.values() if each.is_new}
        return [each for each in self._downloads if each.response.digest not in cited]

    def _slug(self, view: View, before: ListedBefore) -> str:
        """The source that its runs are filed under. An export of several goes by its own name."""
        slugs = {each.row.source for each in self._now.runs.values()}
        if not slugs:
            slugs = {rows[-1].source for run in before.parts if (rows := view.ingests_of(run))}
        return slugs.pop() if len(slugs) == 1 else self._source.name

    def _partial(self) -> list[str]:
        return [f"{part}: {why}" for part, why in self._fetched.partial.items()]

    def _report(self, found: Differences) -> SyncedSource:
        notices = [in_config_terms(notice) for file in self._files for notice in file.notices]
        notices += self._bounds.notices
        notices += advice(self._opened.held_view(), found, self._now.runs)
        skipped = sum((Counter(file.skipped) for file in self._files), Counter())
        return SyncedSource(
            name=self._source.name,
            outcome="updated" if self._appended else "unchanged",
            appended=self._appended,
            responses=len(self._downloads),
            listed=len(self._now.runs),
            new=[_run(row) for row in found.new],
            changed=[
                SyncChange(old=_run(old), new=_run(new), edits=edits)
                for old, new, edits in found.changed
            ],
            changed_bounds=list(self._bounds.changed.values()),
            vanished=[_run(row) for row in found.vanished],
            returned=[_run(row) for row in found.returned],
            partial=self._partial(),
            skipped={in_config_terms(reason): count for reason, count in skipped.items()},
            refused=[
                Refusal(row=f"{file.path}, {each.row}", cause=in_config_terms(each.cause))
                for file in self._files
                for each in file.refused
            ],
            notices=list(dict.fromkeys([*self._fetched.notices, *notices])),
        )


def _run(row: Ingest) -> SyncedRun:
    return SyncedRun(
        digest=row.run,
        title=row.title,
        external_id=row.external_id,
        status=row.status,
        value=row.value,
        unit=row.unit,
        observed_at=times.iso(row.observed),
        figures=row.figures(),
    )
