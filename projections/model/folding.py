"""Showing the passes of one implementation as one row.

A kernel that was measured four times is four runs, and each has its rank. Listed one by one they
hide its rivals, and the luckiest looks like the kernel's speed. So a list keeps the first pass that
it meets, and says how many there are and how far apart they lie. No rank changes.

Only ranked runs fold: a pass that failed or was retracted keeps its own row, and is in no range.
Serving runs never fold, since rivals may well share a configuration.
"""

from collections.abc import Iterable, Iterator
from statistics import median
from typing import TypeVar

from projections.answers import Passes, RunSummary
from projections.model.group import Group
from projections.model.run import Run
from projections.tables.columns import Rankable

Listed = TypeVar("Listed", Run, RunSummary)


def passes(group: Group, run: str) -> Passes | None:
    """All that share this run's row. None for a run that has a row to itself."""
    rows = _sharing_a_row(group, run)
    if len(rows) < 2:
        return None
    values = [row.value or 0 for row in rows]
    return Passes(
        count=len(rows),
        low=min(values),
        median=median(values),
        high=max(values),
        runs=[row.run for row in rows],
    )


def folded(group: Group, runs: Iterable[Listed], met: set[str] | None = None) -> Iterator[Listed]:
    """These runs of the group, less each that is another pass of an earlier one.

    The passes that are accounted for are added to `met` on the way.
    """
    met = set() if met is None else met
    for run in runs:
        if run.digest not in met:
            met.update(row.run for row in _sharing_a_row(group, run.digest))
            yield run


def folded_in_order(group: Group) -> Iterator[Run]:
    """Like `folded(group, group.in_order())`, but the passes that it leaves out are not read."""
    met: set[str] = set()
    return folded(group, group.in_order(leaving_out=met), met)


def row_count(group: Group) -> int:
    """How many rows the whole group takes once it is folded."""
    if group.first.serving:
        return len(group.rows)
    unranked = len(group.rows) - len(group.ranks)
    return len(group.by_implementation) + unranked


def _sharing_a_row(group: Group, run: str) -> list[Rankable]:
    row = group.rows[run]
    if run not in group.ranks or group.first.serving:
        return [row]
    return group.by_implementation[row.implementation]
