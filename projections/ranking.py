"""Policy `ranking-v1`: who may be ranked, in what order, and who held the record. No I/O."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter

from ledger.base.units import direction
from ledger.manifests.identity import PASSING
from projections.rows import Ingest


def exclusions(run: Ingest, *, retracted: bool = False, superseded: bool = False) -> list[str]:
    """Why a run cannot be ranked. Zero and less are placeholders, never measurements."""
    reasons = [] if run.status in PASSING else [f"STATUS_{run.status.upper()}"]
    if retracted:
        reasons.append("RETRACTED")
    if superseded:
        reasons.append("SUPERSEDED")
    if run.value is None or run.value <= 0:
        reasons.append("MISSING_PRIMARY_METRIC")
    elif direction(run.unit or "") is None:
        reasons.append("UNKNOWN_METRIC_DIRECTION")
    return reasons


def cost(run: Ingest) -> float:
    """An eligible run's value, signed so that less is better."""
    return (run.value or 0) * (direction(run.unit or "") or 1)


def ties(eligible: list[Ingest], *, intervals: bool) -> list[list[Ingest]]:
    """The runs of rank 1, then those of rank 2, and so on.

    Equal values always tie. With `intervals`, a run also joins a tie if its 95% interval overlaps
    that of every member.
    """
    value = attrgetter("value")
    descending = bool(eligible) and cost(eligible[0]) < 0
    ranks: list[list[Ingest]] = []
    for _, equal in groupby(sorted(eligible, key=value, reverse=descending), value):
        runs = list(equal)
        if intervals and ranks and all(_overlap(a, b) for a in runs for b in ranks[-1]):
            ranks[-1] += runs
        else:
            ranks.append(runs)
    return ranks


def records(eligible: Iterable[Ingest]) -> Iterator[Ingest]:
    """In the order observed, each run that was strictly better than all before it."""
    best = float("inf")
    for run in sorted(eligible, key=attrgetter("observed", "run")):
        if cost(run) < best:
            best = cost(run)
            yield run


def _overlap(a: Ingest, b: Ingest) -> bool:
    if a.low is None or a.high is None or b.low is None or b.high is None:
        return False
    return a.low <= b.high and b.low <= a.high
