"""Every question that can be put to a ledger, as of one point."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import wraps
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Concatenate, ParamSpec, TypeVar

from ledger.base.errors import BadInput
from ledger.opened.ledger import OpenLedger
from ledger.opened.witnessing import Witnessing
from projections import answers
from projections.model import beside_level
from projections.model.group import Group
from projections.model.view import Point, Time, View
from projections.queries import (
    bars,
    cite,
    compare,
    detail,
    diff,
    history,
    journal,
    overview,
    people,
)
from projections.queries.best.answer import best
from projections.queries.disputes import disputes
from projections.queries.findings import findings
from projections.queries.governance import governance
from projections.queries.lookup import find_group, find_run
from projections.queries.news.latest import PER_TOPIC, news
from projections.queries.queue import queue
from projections.queries.rank import ranking
from projections.queries.search import Filters, records, select, understand
from projections.queries.since import since
from projections.queries.standings import Standings, find_source

if TYPE_CHECKING:
    from ledger.jobs.prove import EntryProof
    from ledger.reports import CheckedOut

P = ParamSpec("P")
T = TypeVar("T")


def _mended(
    read: Callable[Concatenate["LedgerView", P], T],
) -> Callable[Concatenate["LedgerView", P], T]:
    @wraps(read)
    def method(self: "LedgerView", /, *args: P.args, **kwargs: P.kwargs) -> T:
        for name in ("limit", "offset"):
            if isinstance(number := kwargs.get(name), int) and number < 0:
                raise BadInput(f"{name} cannot be negative")
        return self._opened.mended(lambda: read(self, *args, **kwargs))

    return method


def _started(items: Iterator[T]) -> Iterator[T]:
    """The same items, with bad arguments raised now and not at the first `next`."""
    return chain(list(islice(items, 1)), items)


class LedgerView:
    """From `Ledger.view()`. Its answers never change, except that erased text goes and
    cosignatures arrive.

    A run is named by its digest or a unique prefix, a KernelIndex id, or its source's id.
    """

    def __init__(self, opened: OpenLedger, view: View, witnessing: Witnessing) -> None:
        self._opened, self._view, self._witnessing = opened, view, witnessing
        self.size, self.trust = view.size, beside_level.trust(view)

    @_mended
    def status(self) -> answers.Status:
        return overview.status(self._view, *self._witnessing.present(self.size))

    @_mended
    def policy(self) -> answers.Policy:
        return overview.policy(self._view)

    @_mended
    def sources(self) -> list[answers.Source]:
        return overview.sources(self._view)

    @_mended
    def keys(self) -> list[answers.KeyInfo]:
        return people.keys(self._view)

    @_mended
    def runs(self, filters: Filters | None = None) -> Iterator[answers.RunSummary]:
        """The group with the newest run first, and each group's runs by rank."""
        found = select(self._view, filters or Filters())
        return _started(group.summary(run) for group, runs in found for run in runs)

    @_mended
    def understand(self, filters: Filters) -> answers.Query:
        """How the words and filters are read. If no run matches, which of them is the cause."""
        return understand(self._view, filters).query()

    @_mended
    def best(
        self, filters: Filters | None = None, *, limit: int | None = None, offset: int = 0
    ) -> answers.Best:
        """The fastest runs of each matching group, or for an unmeasured size of the nearest.

        With a `limit` of groups, give the answer's `next_offset` as `offset` for the next.
        """
        return best(self._view, filters or Filters(), limit, offset)

    @_mended
    def show(self, run: str) -> answers.RunDetail:
        found = find_run(self._view, run)
        return detail.detail(found, existed_by=self._witnessing.existed_by(found.row.entry))

    @_mended
    def history(self, run: str) -> list[answers.Moment]:
        return history.history(find_run(self._view, run))

    @_mended
    def rank(
        self,
        run: str | None = None,
        *,
        group: str | None = None,
        by: str | None = None,
        limit: int | None = None,
        offset: int = 0,
    ) -> answers.Ranking:
        """The ranking of a run's group, or of `group`. `by` is `measured` or a source's figure."""
        view = self._view
        if (run is None) == (group is None):
            raise BadInput("name a run or a group, and not both")
        group_id = find_run(view, run).row.grp if run else find_group(view, group or "")
        return ranking(Group(view, group_id), by, limit, offset)

    @_mended
    def records(
        self, filters: Filters | None = None, *, history: bool = False, retracted: bool = False
    ) -> Iterator[answers.Record]:
        """Each group's record; with `history` all its records; with `retracted` fallen ones too."""
        found = select(self._view, filters or Filters())
        return _started(r for pair in found for r in records(*pair, history, retracted))

    @_mended
    def standings(
        self, source: str, *, gpu: str | None = None, protocol: str | None = None
    ) -> list[answers.Standing]:
        """A source's entrants, by their wins in groups that hold another entrant too."""
        return Standings(self._view, find_source(self._view, source), gpu, protocol).between()

    @_mended
    def compare(self, *runs: str) -> answers.Comparison:
        return compare.compare(self._view, runs)

    @_mended
    def diff(
        self, since: Point, *, group: str | None = None, filters: Filters | None = None
    ) -> answers.Diff:
        """What changed from the earlier point `since` up to this one. 0 is the empty ledger."""
        view = self._view
        old = view.at(self._earlier_size(since))
        filters = filters or Filters()
        if group and filters.group:
            raise BadInput("name the group once: as `group`, or in `filters`")
        return diff.diff(old, view, filters.model_copy(update={"group": group or filters.group}))

    @_mended
    def news(
        self,
        filters: Filters | None = None,
        *,
        since: Point = 0,
        topics: Sequence[answers.Topic | str] = (),
        limit: int | None = PER_TOPIC,
    ) -> answers.News:
        """`diff` commit by commit, and disputes, the latest first. Each topic has `limit`."""
        start = self._earlier_size(since)
        return news(self._view, filters or Filters(), start=start, topics=topics, limit=limit)

    @_mended
    def governance(self, since: Point = 0) -> list[answers.Act]:
        """What the maintainers did after the earlier point `since`, and what that changed."""
        return governance(self._view, self._earlier_size(since))

    @_mended
    def findings(self) -> list[answers.Finding]:
        """Reasons to doubt levels and times. An audit finds these, and those that need a replay."""
        return findings(self._view)

    @_mended
    def cite(self, run: str, *, site: str | None = None) -> answers.Citation:
        """It links to the run's page under `site`, or else under the policy's URL."""
        found = find_run(self._view, run)
        existed_by = self._witnessing.existed_by(found.row.entry)
        return cite.cite_run(found, existed_by=existed_by, site=site)

    @_mended
    def since(self, run: str, point: Point) -> list[answers.Explanation]:
        """What someone who read of a run at the earlier `point` should know at this one: that it
        was retracted, superseded, barred, voided or flagged, or reinstated."""
        return since(find_run(self._view.at(self._earlier_size(point)), run), self._view)

    @_mended
    def disputes(
        self, filters: Filters | None = None, *, closed: bool = False
    ) -> list[answers.Dispute]:
        """The open disputes of the chosen runs; with `closed`, all."""
        return disputes(self._view, filters or Filters(), closed=closed)

    @_mended
    def queue(self, filters: Filters | None = None, *, limit: int = 20) -> list[answers.Task]:
        return queue(self._view, filters or Filters(kind="kernel"), limit)

    @_mended
    def preview_bar(
        self,
        protocol: str,
        *,
        start: Time | None = None,
        until: Time | None = None,
        lift: bool = False,
    ) -> answers.BarPreview:
        """What `Ledger.bar` would change, given the same arguments."""
        return bars.preview(self._view, protocol, bars.Span.asked(start, until), lift=lift)

    @_mended
    def entry(self, index: int) -> answers.LogEntry:
        return journal.entry(self._view, index)

    @_mended
    def log(
        self,
        *,
        type: str | Iterable[str] | None = None,
        signer: str | None = None,
        run: str | None = None,
        group: str | None = None,
        start: int = 0,
        stop: int | None = None,
        limit: int | None = None,
    ) -> Iterator[answers.LogEntry]:
        """The last `limit` matching entries from `start` up to `stop`, oldest first."""
        indexes = journal.indexes(
            self._view,
            type=type,
            signer=signer,
            run=run,
            group=group,
            start=start,
            stop=stop,
            limit=limit,
        )
        return map(self.entry, indexes)

    def prove(self, target: str | int) -> bytes:
        """A proof file for a run's ingest, or for the entry with that index.

        It carries cosignatures once witnesses have cosigned that entry.
        """
        return self._proof(target).data

    @_mended
    def checkout(self, run: str, folder: str | Path) -> "CheckedOut":
        """Write the solution, definition and workload of a run, ready for its harness."""
        from ledger.jobs.rerun.checkout import checkout

        return checkout(find_run(self._view, run), Path(folder))

    @_mended
    def _proof(self, target: str | int) -> "EntryProof":
        from ledger.jobs.prove import prove_entry

        if isinstance(target, int):
            index = self.entry(target).index
        else:
            index = find_run(self._view, target).row.entry
        return prove_entry(self._opened, self._witnessing, index, self.size)

    def _earlier_size(self, since: Point) -> int:
        self._opened.warn_if_time(since)
        size = 0 if since in (0, "0") else self._opened.held_view().size_at(since)
        if size > self.size:
            raise BadInput(f"{since} is later than tree size {self.size}; give the earlier first")
        return size
