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
    """The questions that a ledger answers, as of one point. Get one from `Ledger.view()`.

    Its answers never change, except that erased text disappears, cosignatures arrive, and ages
    follow the clock. They are frozen pydantic models, with the fields that `--json` prints.

    A run is named by its digest or the start of that, by a KernelIndex id, or by its source's id. A
    group is named by the start of its comparison key or id. A point is a tree size or a time.

    Attributes:
        size: The tree size at this point.
        trust: The trust settings that levels and flags follow, or None for the ledger's own.

    Any method may raise these. Each lists only the errors that are particular to it.

    Raises:
        NotFound: A run, group, entry, key, protocol or source that you name is not there at this
            point.
        BadInput: A name is ambiguous, a filter is malformed, or `limit` or `offset` is negative.
        Unavailable: The ledger cannot be read now, or a later release wrote it.
        VerificationFailed: The ledger is damaged.
    """

    def __init__(self, opened: OpenLedger, view: View, witnessing: Witnessing) -> None:
        self._opened, self._view, self._witnessing = opened, view, witnessing
        self.size, self.trust = view.size, beside_level.trust(view)

    @_mended
    def status(self) -> answers.Status:
        """The ledger's origin, size, root and public key, its counts, and how much is witnessed."""
        return overview.status(self._view, *self._witnessing.present(self.size))

    @_mended
    def policy(self) -> answers.Policy:
        """The tolerances, who may attest, the ledger's URL, and the bars in force."""
        return overview.policy(self._view)

    @_mended
    def sources(self) -> list[answers.Source]:
        """The sources that the ledger describes, each with its licence and credit."""
        return overview.sources(self._view)

    @_mended
    def keys(self) -> list[answers.KeyInfo]:
        """Every key that was granted or revoked."""
        return people.keys(self._view)

    @_mended
    def runs(
        self, filters: Filters | None = None, *, literal: bool = False
    ) -> Iterator[answers.RunSummary]:
        """The matching runs. The group with the newest run comes first, each group in rank order.

        Args:
            filters: Which runs to give. The default is all of them.
            literal: Give only runs whose names hold the words, as `retract --search` does.
        """
        found = understand(self._view, filters or Filters(), literal=literal).groups()
        return _started(group.summary(run) for group, runs in found for run in runs)

    @_mended
    def understand(self, filters: Filters) -> answers.Query:
        """How a search is read, and which of its terms are the cause if no run matches.

        Args:
            filters: The words and filters of the search.
        """
        return understand(self._view, filters).query()

    @_mended
    def best(
        self, filters: Filters | None = None, *, limit: int | None = None, offset: int = 0
    ) -> answers.Best:
        """The fastest runs of each matching group, or of the nearest sizes that were measured.

        Args:
            filters: The operation, size, GPU and so on to look for.
            limit: The most groups to give. The default is all of them.
            offset: Where to continue: the `next_offset` of the previous answer.
        """
        return best(self._view, filters or Filters(), limit, offset)

    @_mended
    def show(self, run: str) -> answers.RunDetail:
        """All that the ledger knows of one run.

        Args:
            run: The run's name.
        """
        found = find_run(self._view, run)
        return detail.detail(found, existed_by=self._witnessing.existed_by(found.row.entry))

    @_mended
    def history(self, run: str) -> list[answers.Moment]:
        """Each change of a run's rank, level, flags and state, with its cause.

        Args:
            run: The run's name.
        """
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
        """The ranking of one group.

        Args:
            run: Any run of the group.
            group: The group's name, in place of `run`.
            by: Order the runs by `"measured"`, which is what runners measured, or by a source's
                figure such as `"sol_score"`.
            limit: The most runs to give. The default is all of them.
            offset: How many runs to skip.

        Raises:
            BadInput: Both `run` and `group` are given, or neither; or the runs cannot be ordered by
                that figure.
        """
        view = self._view
        if (run is None) == (group is None):
            raise BadInput("name a run or a group, and not both")
        group_id = find_run(view, run).row.grp if run else find_group(view, group or "")
        return ranking(Group(view, group_id), by, limit, offset)

    @_mended
    def records(
        self, filters: Filters | None = None, *, history: bool = False, retracted: bool = False
    ) -> Iterator[answers.Record]:
        """The record of each matching group.

        Args:
            filters: Which runs to consider. The default is all of them.
            history: Give every record in turn, not only the standing one.
            retracted: Give the history, including leaders that were later retracted.
        """
        found = select(self._view, filters or Filters())
        return _started(r for pair in found for r in records(*pair, history, retracted))

    @_mended
    def standings(
        self, source: str, *, gpu: str | None = None, protocol: str | None = None
    ) -> list[answers.Standing]:
        """A source's entrants, by their wins in groups that have another entrant too.

        Args:
            source: Its short or printed name, such as `"sol-execbench"`.
            gpu: Count only the groups on this GPU.
            protocol: Count only the groups of this protocol: part of its name, or its digest.
        """
        return Standings(self._view, find_source(self._view, source), gpu, protocol).between()

    @_mended
    def compare(self, *runs: str) -> answers.Comparison:
        """Compare runs, and say why they are comparable or not.

        Args:
            runs: The runs' names.

        Raises:
            BadInput: There are fewer than 2 different runs, or more than 8.
        """
        return compare.compare(self._view, runs)

    @_mended
    def diff(
        self, since: Point, *, group: str | None = None, filters: Filters | None = None
    ) -> answers.Diff:
        """What changed between an earlier point and this one.

        Args:
            since: The earlier point. 0 is the empty ledger.
            group: Give only the changes in this group.
            filters: Give only the changes of these runs.

        Raises:
            BadInput: `since` is later than this point, or both `group` and `filters` name a group.
        """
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
        """Records, level changes, disputes and corrections, the latest first.

        Unlike `diff`, it includes changes that were undone again.

        Args:
            filters: Give only the news of these runs.
            since: The point to start from. 0 is the empty ledger.
            topics: Any of records, firsts, levels, disputes, corrections and supersessions. The
                default is all of them.
            limit: The most items to give for each topic, or None for all.

        Raises:
            BadInput: `since` is later than this point, or a topic is unknown.
        """
        start = self._earlier_size(since)
        return news(self._view, filters or Filters(), start=start, topics=topics, limit=limit)

    @_mended
    def governance(self, since: Point = 0) -> list[answers.Act]:
        """What the maintainers did, and what each act changed.

        Args:
            since: The point to start from. 0 is the empty ledger.

        Raises:
            BadInput: `since` is later than this point.
        """
        return governance(self._view, self._earlier_size(since))

    @_mended
    def findings(self) -> list[answers.Finding]:
        """Reasons to doubt levels and times. An audit adds those that only a replay can find."""
        return findings(self._view)

    @_mended
    def cite(self, run: str, *, site: str | None = None) -> answers.Citation:
        """A citation of a run, pinned to this tree size and root.

        Args:
            run: The run's name.
            site: The URL of the site to link to. The default is the policy's URL.
        """
        found = find_run(self._view, run)
        existed_by = self._witnessing.existed_by(found.row.entry)
        return cite.cite_run(found, existed_by=existed_by, site=site)

    @_mended
    def since(self, run: str, point: Point) -> list[answers.Explanation]:
        """Whether a run was retracted, superseded, barred, voided, flagged or reinstated since.

        Args:
            run: The run's name. It must have been in the ledger at `point`.
            point: The earlier point, such as the one at which it was cited.

        Raises:
            BadInput: `point` is later than this one.
        """
        return since(find_run(self._view.at(self._earlier_size(point)), run), self._view)

    @_mended
    def disputes(
        self, filters: Filters | None = None, *, closed: bool = False
    ) -> list[answers.Dispute]:
        """The open disputes.

        Args:
            filters: Give only the disputes of these runs.
            closed: Include the closed ones.
        """
        return disputes(self._view, filters or Filters(), closed=closed)

    @_mended
    def queue(self, filters: Filters | None = None, *, limit: int = 20) -> list[answers.Task]:
        """The records that are most worth rerunning, those in doubt first.

        Args:
            filters: Which runs to consider. The default is all kernel runs.
            limit: The most records to give.
        """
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
        """What `Ledger.bar` would change, given the same arguments.

        Args:
            protocol: Its name, a part of that, or its digest.
            start: Bar only what was observed at this time or later.
            until: Bar only what was observed before this time.
            lift: Preview lifting the bar.

        Raises:
            NotFound: There is no such bar to lift.
            BadInput: `until` is not after `start`.
        """
        return bars.preview(self._view, protocol, bars.Span.asked(start, until), lift=lift)

    @_mended
    def entry(self, index: int) -> answers.LogEntry:
        """One entry of the log.

        Args:
            index: Its position. The first entry is 0.
        """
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
        """The matching entries, oldest first.

        Args:
            type: An event type or part of its name, or several of those.
            signer: Only entries signed by the key with this name or fingerprint.
            run: Only entries about this run.
            group: Only entries about this group's runs.
            start: The first index to consider.
            stop: The index to stop before.
            limit: Give only the last so many.

        Raises:
            BadInput: No event type matches `type`.
        """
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
        """Prove that an entry is in the log.

        Args:
            target: An entry's index, or the name of a run, for the entry that ingested it.

        Returns:
            The bytes of a proof file, for `verify`. It has the witnesses' cosignatures, if any
                cover the entry.
        """
        return self._proof(target).data

    @_mended
    def checkout(self, run: str, folder: str | Path) -> "CheckedOut":
        """Write a run's solution, definition and workload, ready for its harness.

        Args:
            run: The run's name.
            folder: Where to write the files.

        Raises:
            BadInput: The ledger has none of them, or they would replace other files in `folder`.
        """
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
