"""Policy `ranking-v1`: who may be ranked, in what order, and who held the record. No I/O."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from math import inf
from operator import attrgetter
from typing import NamedTuple

from ledger.base.units import direction
from ledger.manifests.identity import PASSING
from projections.tables.columns import Rankable


def exclusions(
    run: Rankable, *, retracted: bool = False, superseded: bool = False, barred: bool = False
) -> list[str]:
    """Why a run cannot be ranked. Zero and less are placeholders, never measurements."""
    reasons = [] if run.status in PASSING else [f"STATUS_{run.status.upper()}"]
    if retracted:
        reasons.append("RETRACTED")
    if superseded:
        reasons.append("SUPERSEDED")
    if barred:
        reasons.append("BARRED")
    if run.value is None or run.value <= 0:
        reasons.append("MISSING_PRIMARY_METRIC")
    elif not _sign(run.metric):
        reasons.append("UNKNOWN_METRIC_DIRECTION")
    return reasons


def cost(run: Rankable) -> float:
    """An eligible run's value, signed so that less is better."""
    return (run.value or 0) * sign(run)


def sign(run: Rankable) -> int:
    """What turns a value of an eligible run's metric into a cost."""
    return _sign(run.metric) or 1


class Tie(NamedTuple):
    """Runs that share a rank, with the part that all their 95% intervals have in common.

    Another interval overlaps every member's exactly if it overlaps that part. Where a member has
    no interval, the defaults make it overlap nothing.
    """

    best: float  # the least cost among them
    low: float = inf
    high: float = -inf

    def overlaps(self, other: "Tie") -> bool:
        return self.low <= other.high and other.low <= self.high

    def joined(self, other: "Tie") -> "Tie":
        return Tie(min(self.best, other.best), max(self.low, other.low), min(self.high, other.high))


def alone(run: Rankable, *, intervals: bool) -> Tie:
    """An eligible run, as a tie of one."""
    if not intervals or run.low is None or run.high is None:
        return Tie(cost(run))
    return Tie(cost(run), run.low, run.high)


def ties(by_cost: Iterable[Tie]) -> Iterator[Tie]:
    """One tie for each rank, from one for each cost, both with the best first.

    The runs of one cost join the tie before them if they overlap its every member. So 8–12, 11–14
    and 13–15 make two ties: the third overlaps the second, but not the first.
    """
    tie = None
    for runs in by_cost:
        if tie and tie.overlaps(runs):
            tie = tie.joined(runs)
            continue
        if tie:
            yield tie
        tie = runs
    if tie:
        yield tie


def dense_ranks(runs: Mapping[str, Tie]) -> dict[str, int]:
    """Each run's rank, the best first. Equal costs always tie, and no rank is skipped."""
    in_order = sorted(runs, key=lambda run: runs[run].best)
    by_cost: dict[float, Tie] = {}
    for run in map(runs.__getitem__, in_order):
        by_cost[run.best] = by_cost[run.best].joined(run) if run.best in by_cost else run
    starts = [tie.best for tie in ties(by_cost.values())]
    return {run: bisect_right(starts, runs[run].best) for run in in_order}


def ranks(eligible: Iterable[Rankable], *, intervals: bool) -> dict[str, int]:
    return dense_ranks({run.run: alone(run, intervals=intervals) for run in eligible})


def records(eligible: Iterable[Rankable]) -> Iterator[Rankable]:
    """In the order observed, each run that was strictly better than all before it."""
    best = inf
    for run in sorted(eligible, key=attrgetter("observed", "run")):
        if cost(run) < best:
            best = cost(run)
            yield run


@lru_cache(maxsize=256)
def _sign(metric: str) -> int | None:
    return direction(metric.rpartition(":")[2])
