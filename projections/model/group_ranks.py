"""A group's ranks, which can be kept for as long as no entry can have changed them."""

import threading
from collections.abc import Container, Iterable
from functools import cached_property

from projections.model import ranking, reach
from projections.model.run import Run
from projections.model.view import View
from projections.tables.columns import Contender, Rankable

_SMALL = 32  # runs; the ranks of a larger group are kept from one view to the next
_LONGEST_GAP = 20_000  # entries; looking through more costs as much as ranking again
_KEEPING = threading.Lock()  # the cache is not safe for threads


class GroupRanks:
    def __init__(self, view: View, rows: Iterable[Rankable], corrected: Container[str]) -> None:
        """`rows` are all the group's ingests. `corrected` has each run that a correction names."""
        self.size = view.size  # the latest at which these are known to hold
        self.rows = {row.run: row for row in rows}
        self.corrected = {run for run in self.rows if run in corrected}
        fallen = {d for d in self.corrected if not Run(view, view.ingests_of(d)).stands}
        fallen |= _barred(view, self.rows)
        self.eligible = [
            row for row in self.rows.values() if not (ranking.exclusions(row) or row.run in fallen)
        ]
        self.uses_intervals = not any(row.native for row in self.rows.values())
        self.ranks = ranking.ranks(self.eligible, intervals=self.uses_intervals)
        first = (self.rows[run] for run, rank in self.ranks.items() if rank == 1)
        self.holder = next(reversed([*ranking.records(first)]), None)

    @cached_property
    def by_implementation(self) -> dict[str, list[Rankable]]:
        """The ranked runs of each implementation, the best first."""
        found: dict[str, list[Rankable]] = {}
        for row in map(self.rows.__getitem__, self.ranks):
            found.setdefault(row.implementation, []).append(row)
        return found


def ranks_of(view: View, group_id: str) -> GroupRanks:
    view = view.base or view  # they have the same ranks
    cache, key = view.db.kept_ranks, (group_id, view.before)
    with _KEEPING:
        kept: GroupRanks | None = cache.get(key)
    if kept and _hold_in(view, group_id, kept.size):
        kept.size = max(kept.size, view.size)
        return kept
    ranks = GroupRanks(view, _contenders(view, group_id), reach.corrected_runs(view, group_id))
    if len(ranks.rows) > _SMALL and not (kept and kept.size > view.size):
        with _KEEPING:
            cache[key] = ranks
    return ranks


def rank_large_groups(view: View) -> None:
    """Ahead of any question: the largest, as many as there is room to keep."""
    sql = "SELECT grp, count(*) AS n FROM ingests GROUP BY grp HAVING n > ? ORDER BY n DESC"
    room, chosen = view.db.kept_ranks.maxsize, []
    for group_id, ingests in view.query(sql, (_SMALL,)):
        if ingests <= room:
            room -= ingests
            chosen.append(group_id)
    for group_id in reversed(chosen):  # the largest last, so that it is the last to be dropped
        ranks_of(view, group_id)


def ranks_at_both(before: View, after: View, group_id: str) -> tuple[GroupRanks, GroupRanks]:
    """From one reading of the group. They are seldom asked for again, so neither is kept."""
    rows, corrected = _contenders(after, group_id), reach.corrected_runs(after, group_id)
    if before.compromised == after.compromised:
        earlier = [row for row in rows if row.entry < before.size]
    else:
        earlier = _contenders(before, group_id)
    return GroupRanks(before, earlier, corrected), GroupRanks(after, rows, corrected)


def _hold_in(view: View, group_id: str, size: int) -> bool:
    """Whether the group's ranks at another tree size are also those of this view."""
    if size == view.size:
        return True
    if abs(size - view.size) > _LONGEST_GAP:
        return False
    later = view if view.size > size else view.at(size)
    return not reach.ranks_may_change(later, min(size, view.size), group_id)


def _barred(view: View, rows: dict[str, Rankable]) -> set[str]:
    """A group's runs share their protocol, so one of them gives it for all."""
    if not (view.bars and rows):
        return set()
    protocol = view.ingests_of(next(iter(rows)))[0].protocol
    bars = view.bars.on(protocol)
    return {run for bar in bars for run, row in rows.items() if bar.covers(row.observed)}


def _contenders(view: View, group_id: str) -> list[Rankable]:
    """The group's unvoided ingests, in log order."""
    if view.compromised:  # the index lacks their signers
        return [*view.ingests_in(group_id)]
    where = "grp = ? AND +entry < ? AND +observed < ?"
    sql = f"SELECT {', '.join(Contender._fields)} FROM ingests WHERE {where}"
    return sorted(map(Contender._make, view.query(sql, (group_id, view.size, view.observed_limit))))
