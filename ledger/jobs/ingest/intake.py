"""Taking each file's items through the planner, and keeping count of what became of them."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from ledger.base import times
from ledger.base.batches import batches
from ledger.base.canonical import short
from ledger.base.errors import BadInput, LedgerError, NotAllowed, VerificationFailed
from ledger.base.progress import Progress
from ledger.base.times import DAY
from ledger.jobs.ingest.advice import Advice
from ledger.jobs.ingest.contributions import Contributions
from ledger.jobs.ingest.pending import Pending
from ledger.jobs.ingest.plan import PlannedResult, Planner
from ledger.jobs.ingest.spool import PlannedPage
from ledger.jobs.ingest.submitted import Submissions, held_from
from ledger.reports import Refusal
from ledger.sources import formats, items
from ledger.sources.inputs import Input
from projections.model.view import View
from projections.tables.columns import Ingest

_FAULTS_SHOWN = 5
_BATCH = 512  # items whose facts are read together

Listener = Callable[[Input, items.Result, PlannedResult], None]
"""Is told of every result, new or known, and again in each round of an ingest."""


@dataclass
class FileTally:
    """What became of one file's rows."""

    file: Input
    advice: Advice
    new: int = 0
    known: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    refused: list[Refusal] = field(default_factory=list)
    notices: dict[str, None] = field(default_factory=dict)  # from its reader, each once, in order
    doubts: dict[str, None] = field(default_factory=dict)  # about its new runs, likewise
    replaced: int = 0  # how many new runs supersede an earlier release's reading of their rows
    supersedes: bool = False  # whether one of its new runs took the place of another
    passed_over: bool = False  # it was found in a folder, and holds no results
    is_submission: bool = False


@dataclass
class Intake:
    view: View
    planner: Planner
    pending: Pending
    contributions: Contributions
    submissions: Submissions
    progress: Progress
    skip_invalid: bool
    unattended: bool
    keep_rows: bool
    listener: Listener | None = None
    tallies: list[FileTally] = field(default_factory=list)
    boards: list[items.Board] = field(default_factory=list)
    bounds: list[items.Bound] = field(default_factory=list)
    new_rows: list[Ingest] = field(default_factory=list)  # with `keep_rows`
    _faults: list[LedgerError] = field(default_factory=list)
    _page: PlannedPage = field(default_factory=PlannedPage)
    _taken: int = 0

    def pages(
        self, files: Sequence[tuple[Input, Iterator[items.Located]]]
    ) -> Iterator[PlannedPage]:
        """The planned events. Before the last page, raises the faults that keep all of them out."""
        for file, located in files:
            self.tallies.append(tally := FileTally(file, Advice(self.view)))
            yield from self._pages_of(tally, located)
            advice = tally.advice.notices(self.planner.corrections.withdrawn)
            tally.doubts.update(dict.fromkeys(advice))
        self._raise_faults()
        if self._page.events:
            yield self._page

    def _pages_of(
        self, tally: FileTally, located: Iterator[items.Located]
    ) -> Iterator[PlannedPage]:
        for number, batch in enumerate(self._batches(tally, located)):
            self.progress(f"reading {tally.file.name}", number * _BATCH, None)
            self.planner.expect([item for _, item in batch])
            for place, item in batch:
                self._plan(tally, place, item)
                if len(self._faults) > _FAULTS_SHOWN and not self.skip_invalid:
                    return
                if self._page.is_full:
                    yield self._page
                    self._page = PlannedPage()

    def _batches(
        self, tally: FileTally, located: Iterator[items.Located]
    ) -> Iterator[list[items.Located]]:
        """A fault that spoils the rest of the file comes as a last invalid item."""

        def to_the_end() -> Iterator[items.Located]:
            try:
                yield from self.submissions.admitted(located, self.pending.facts)
            except formats.PassedOver as why:
                tally.passed_over = True
                yield "", items.Notice(str(why))
            except BadInput as error:
                yield "", items.Invalid(str(error))

        return batches(to_the_end(), _BATCH)

    def _plan(self, tally: FileTally, place: str, item: items.Item) -> None:
        """All of an item's events, or none."""
        self.pending.next_item()
        try:
            self._take(tally, place, item)
        except BadInput as error:
            self.pending.take_back()
            self._refuse(tally, place, error)
        self._page.add(self.pending.events)

    def _take(self, tally: FileTally, place: str, item: items.Item) -> None:
        match item:
            case items.Register():
                self.planner.register(item)
                self._taken += 1
            case items.Result(submitted=items.Submitted()) | items.Signed() if self.unattended:
                raise BadInput(
                    "it is signed, and `sync` does not take signed files; a maintainer can "
                    "`ingest` it"
                )
            case items.Result() if item.submitted:
                self._take_submitted(tally, place, item)
            case items.Result():
                self._take_result(tally, place, item)
            case items.Signed():
                self._take_signed(tally, place, item)
            case items.Described():
                self.planner.describe(item)
            case items.Bound():
                self.planner.state_bound(item)
                self.bounds.append(item)
            case items.Board():
                self.boards.append(item)
            case items.Skipped():
                tally.skipped[item.reason] += 1
                if item.former:
                    tally.advice.note_former(place, item.former)
            case items.Notice():
                tally.notices[item.text] = None
            case items.Invalid():
                raise BadInput(item.cause)

    def _take_result(self, tally: FileTally, place: str, result: items.Result) -> None:
        declined = self.planner.corrections.declined
        before, replaced = len(declined), self.planner.corrections.replaced
        withdrawn = len(self.planner.corrections.withdrawn)
        planned = self.planner.ingest(result, tally.file, place)
        tally.notices.update(dict.fromkeys(declined[before:]))
        if isinstance(planned, items.Skipped):
            tally.skipped[planned.reason] += 1
            return
        if self.listener:
            self.listener(tally.file, result, planned)
        self._count(tally, is_new=planned.is_new)
        tally.advice.note_run(place, planned.row, is_new=planned.is_new)
        if planned.is_new and result.maybe_once:
            tally.advice.note_maybe_once(place, result.maybe_once, planned.row.run)
        tally.replaced += self.planner.corrections.replaced - replaced
        if planned.is_new:
            self._page.new_rows[tally.file] += 1
            tally.supersedes |= len(self.planner.corrections.withdrawn) > withdrawn
            tally.doubts.update(dict.fromkeys(self._doubts(result, planned.row)))
            if self.keep_rows:
                self.new_rows.append(planned.row)

    def _take_submitted(self, tally: FileTally, place: str, result: items.Result) -> None:
        tally.is_submission = True
        source = held_from(self.pending.facts, result.manifest.digest)
        if source is None:
            result.parts = self.submissions.new_parts(result)
        elif source != result.source:
            tally.notices[f"runs that the ledger has from {source} are not credited again"] = None
        self._take_result(tally, place, result)

    def _take_signed(self, tally: FileTally, place: str, item: items.Signed) -> None:
        try:
            outcome = self.contributions.add(item.document, tally.file)
        except (NotAllowed, VerificationFailed) as error:  # its signer's fault, and not ours
            self._refuse(tally, place, error)
            return
        if isinstance(outcome, items.Skipped):
            tally.skipped[outcome.reason] += 1
        else:
            self._count(tally, is_new=outcome)

    def _count(self, tally: FileTally, *, is_new: bool) -> None:
        self._taken += 1
        if is_new:
            tally.new += 1
        else:
            tally.known += 1

    def _doubts(self, result: items.Result, row: Ingest) -> Iterator[str]:
        if row.observed > times.now() + DAY:
            yield "a run is dated in the future; check its date and --timezone"
        if result.submitted:
            yield from self.submissions.doubts(row)
        for bar in self.planner.bars.covering(row.protocol, row.observed):
            yield (
                f"new runs are barred, and are not ranked: entry {bar.entry} bars protocol "
                f"{short(bar.protocol)} for runs {bar.span_in_words()}; `kledger policy` says why"
            )
        is_withdrawn = row.run in self.planner.corrections.withdrawn
        if is_withdrawn and not (result.disqualified or result.retracted):
            yield "the ledger has a later state of a row's result, so the row's run is superseded"

    def _refuse(self, tally: FileTally, place: str, error: LedgerError) -> None:
        tally.refused.append(Refusal(row=place, cause=str(error)))
        if len(self._faults) <= _FAULTS_SHOWN:
            kind = BadInput if isinstance(error, BadInput) else type(error)
            self._faults.append(
                kind(": ".join(filter(None, (tally.file.label, place, str(error)))))
            )

    def _raise_faults(self) -> None:
        if self._faults and not (self.skip_invalid and self._taken):
            lines = list(dict.fromkeys(map(str, self._faults[:_FAULTS_SHOWN])))
            if len(self._faults) > _FAULTS_SHOWN:
                lines.append("and more")
            hint = "; --skip-invalid takes the good rows" if self._taken else ""
            raise type(self._faults[0])("\n".join([*lines, f"Nothing was appended{hint}."]))
        if all(tally.passed_over for tally in self.tallies):
            found = "".join(f"\n{t.file.label}: {next(iter(t.notices))}" for t in self.tallies[:5])
            raise BadInput(f"there is nothing here to ingest{found}")
