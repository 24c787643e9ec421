"""Ingest: read and check every file, and only then append what the ledger lacks."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from functools import cached_property
from typing import NamedTuple

from ledger.base.canonical import short
from ledger.base.errors import Unavailable
from ledger.base.files import draft_folder
from ledger.base.parallel import Workers
from ledger.base.sqlite import scratch
from ledger.events.types import Type
from ledger.jobs.ingest import preview
from ledger.jobs.ingest.contributions import Contributions
from ledger.jobs.ingest.held import held_problems
from ledger.jobs.ingest.intake import FileTally, Intake, Listener
from ledger.jobs.ingest.pending import Pending
from ledger.jobs.ingest.plan import Planner
from ledger.jobs.ingest.repeat import LastIngest
from ledger.jobs.ingest.spool import Batch, PlannedPage, Spool
from ledger.jobs.ingest.submitted import Submissions, pointing_to_submit
from ledger.log import head_of
from ledger.opened.ledger import OpenLedger
from ledger.opened.writer import until_current
from ledger.reports import FileReport, IngestReport, PlannedRun
from ledger.rules.book import authorise
from ledger.signing.keys import Key
from ledger.sources import formats
from ledger.sources.inputs import Input
from ledger.sources.items import Bound, Declared
from ledger.sources.library import Library
from ledger.sources.problems import Problems
from projections.model.view import View
from projections.queries.results import has_runs_from
from projections.tables.projector import Projector

PAGES_A_COMMIT = 8  # a server takes one


class Options(NamedTuple):
    declared: Declared
    public: bool
    skip_invalid: bool
    unattended: bool = False  # then no one previews the files, and no signed ones are taken


class IngestJob:
    def __init__(
        self,
        opened: OpenLedger,
        key: Callable[[], Key],
        files: Sequence[Input],
        library: Library,
        options: Options,
        *,
        dry_run: bool,
        listener: Listener | None = None,
    ) -> None:
        self._listener, self._workers = listener, Workers()
        self._opened, self._key, self._files = opened, key, files
        self._library, self._options, self._dry_run = library, options, dry_run
        # These add up over all rounds, since an outdated one may have made some of its commits.
        self._events: Counter[str] = Counter()
        self._new_rows: Counter[Input] = Counter()
        self._tallies: list[FileTally] = []  # of the round in hand
        self.bounds: list[Bound] = []  # all that the files state
        self._planned_at = 0  # the size up to which the round in hand has seen all that matters
        self._needs_another_round = False
        self._retracted: dict[str, str] = {}  # each run, with its source's reason

    def run(self) -> IngestReport:
        formats.check_declared(self._options.declared)
        with self._opened.ingesting(), closing(self._workers):
            try:
                return self._all_rounds()
            except (KeyboardInterrupt, Unavailable) as interruption:
                # One more commit may have been made, and not yet counted.
                if self._events and not self._dry_run:
                    interruption.add_note(
                        f"This ingest had committed at least {self._events.total():,} entries. "
                        "Repeat it to add the rest."
                    )
                raise

    def _all_rounds(self) -> IngestReport:
        before = self._opened.view()
        last = LastIngest(self._opened, self._files, self._options)
        if not self._listener and (repeated := last.reports(before)) is not None:
            return self._report(repeated, absent=[], runs=[])
        intake = until_current(self._round)
        doubts = {t.file: [*t.doubts, *self._second_reading(before, t)] for t in intake.tallies}
        while self._needs_another_round and not self._dry_run:
            intake = until_current(self._round)
        # What a board leaves out, a contribution and a trace's side files all need a fresh look.
        rests_on_files = not (intake.boards or intake.contributions.seen or self._library.consulted)
        if rests_on_files and not (self._dry_run or intake.planner.corrections.declined):
            done = self._opened.view(self._planned_at)
            last.remember(done, [_file_report(tally, 0, ()) for tally in intake.tallies])
        files = [
            _file_report(tally, self._new_rows[tally.file], doubts[tally.file])
            for tally in intake.tallies
        ]
        runs = preview.ranks(before, intake.new_rows, intake.planner.corrections.withdrawn)
        report = self._report(files, absent=preview.absent(before, intake.boards), runs=runs)
        retracted = preview.retracted(self._opened.view(), self._retracted, intake.new_rows)
        return report.model_copy(update={"retracted": retracted})

    def _round(self) -> Intake:
        """Read, plan, sign and append, once. Raises Outdated if another writer got in between."""
        opened, options = self._opened, self._options
        view = opened.view()
        problems = held_problems(view)
        files = [
            (file, formats.read_given(file, options.declared, self._library, problems))
            for file in sorted(self._files, key=formats.comes_late)
        ]
        before, self._planned_at = self._events.total(), view.size
        with closing(Spool(self._workers)) as spool:
            with closing(scratch()) as db:  # its cache is let go before the commits fill another
                intake = self._intake(view, db, problems)
                self._tallies, self.bounds = intake.tallies, intake.bounds
                if self._dry_run:
                    self._count(intake.pages(files), intake.contributions)
                else:
                    spool.sign(intake.pages(files), lambda: self._importer, opened.id)
            self._retracted |= intake.planner.corrections.retracted
            if not self._dry_run:
                self._append(spool, intake.contributions)
        made_progress = self._events.total() > before
        self._needs_another_round = made_progress and not intake.planner.is_complete
        return intake

    def _intake(self, view: View, db: sqlite3.Connection, problems: Problems) -> Intake:
        opened, options = self._opened, self._options
        pending = Pending(opened.store, opened.id, view.size, db)
        return Intake(
            view,
            Planner(view, pending, db, source=options.declared.source, public=options.public),
            pending,
            Contributions(view, opened.store.facts()),
            Submissions(view, opened.id, problems),
            opened.progress,
            skip_invalid=options.skip_invalid,
            unattended=options.unattended,
            keep_rows=self._dry_run,
            listener=self._listener,
        )

    def _count(self, pages: Iterable[PlannedPage], contributions: Contributions) -> None:
        for page in pages:
            self._events += page.types
            self._new_rows += page.new_rows
        self._events.update(event.proposal.type for event in contributions.batch.events)
        self._new_rows += contributions.batch.new_rows

    def _append(self, spool: Spool, contributions: Contributions) -> None:
        opened = self._opened
        if contributions.batch.events:
            self._commit(contributions.batch, planned_at=None)
        if spool.size:
            opened.warn_of_clock()
        projector, start, done = Projector(opened.store, self._workers), self._planned_at, 0
        with draft_folder(opened.cache / "staged") as folder:
            for batch in spool.batches(1 if opened.location.kind == "url" else PAGES_A_COMMIT):
                projector.stage(folder / "staged.db", start, head_of(opened.store).size)
                # Up to our own last entry, nothing else came that matters to the rest of the plan.
                self._planned_at = self._commit(batch, self._planned_at) or self._planned_at
                done += len(batch.events)
                opened.progress("appending", done, spool.size)
            opened.mended(lambda: opened.projections.catch_up(opened.progress, projector))

    def _commit(self, batch: Batch, planned_at: int | None) -> int | None:
        """Returns the tree size just after the batch's last entry, if any was appended."""
        with pointing_to_submit(bool(self._submissions)):
            receipts = self._opened.sink.append(batch.events, batch.blobs, planned_at)
        # An event is signed once, so one that is known was appended by us, and its answer lost.
        logged = [pair for pair in zip(batch.events, receipts, strict=True) if pair[1].index]
        self._events.update(event.proposal.type for event, _ in logged)
        self._new_rows += batch.new_rows
        return max(((receipt.index or 0) + 1 for _, receipt in logged), default=None)

    @property
    def _submissions(self) -> set[Input]:
        """The files that are submissions, and so are public."""
        return {tally.file for tally in self._tallies if tally.is_submission}

    @cached_property
    def _importer(self) -> Key:
        with pointing_to_submit(bool(self._submissions)):
            key = self._key()
            authorise(self._opened.store.facts(), key.public, Type.INGESTED)
        return key

    def _second_reading(self, before: View, tally: FileTally) -> list[str]:
        if tally.replaced:
            return [
                f"an earlier release misread {tally.replaced:,} of these rows; "
                "their new runs supersede the old"
            ]
        all_new = 0 < self._new_rows[tally.file] == tally.new + tally.known
        if (
            tally.supersedes
            or not all_new
            or not has_runs_from(before, digest := tally.file.blob[0])
        ):
            return []
        return [
            (
                "this file was ingested before and now reads differently, so the ledger will keep "
                f"both sets of runs; `kledger runs --file {short(digest)}` lists them, so "
                "that you can retract those that are wrong"
            )
        ]

    def _private_files(self) -> list[str]:
        if self._options.public or Type.INGESTED not in self._events:
            return []
        facts = self._opened.store.facts()
        files = [file for file in +self._new_rows if file not in self._submissions]
        known = {file.label: facts.blob(file.blob[0]) for file in files}
        return [label for label, blob in known.items() if not (blob and blob.public)]

    def _report(
        self, files: list[FileReport], *, absent: list[str], runs: list[PlannedRun]
    ) -> IngestReport:
        return IngestReport(
            dry_run=self._dry_run,
            size=self._opened.view().size,
            appended=self._events.total(),
            events={str(kind): count for kind, count in self._events.items()},
            new=sum(file.new for file in files),
            known=sum(file.known for file in files),
            refused=sum(len(file.refused) for file in files),
            absent=absent,
            files=files,
            runs=runs,
            private_files=self._private_files(),
        )


def _file_report(tally: FileTally, new: int, doubts: Iterable[str]) -> FileReport:
    return FileReport(
        path=tally.file.label,
        new=new,
        known=tally.new + tally.known - new,
        skipped=tally.skipped,
        refused=tally.refused,
        notices=[*tally.notices, *doubts],
    )
