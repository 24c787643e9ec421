"""How many ranks and levels some entries changed: the ledger before them against it after them."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from ledger.events.types import Type
from ledger.rules.event_types import EVENT_TYPES, Affects
from projections.model import ranking, reach
from projections.model.group import Group
from projections.model.run import Run
from projections.model.view import Event, View

_HARMLESS = (Affects.KEYS, Affects.BLOBS, Affects.REMARKS)


class Impact(NamedTuple):
    ranks: int = 0  # runs that gained, lost or changed a rank
    levels: int = 0  # runs whose evidence level changed


def of(view: View, events: Sequence[Event], group: str | None = None) -> Impact:
    """`events` are of one type, in log order. With `group`, only its runs are counted."""
    first = events[0]
    affects = EVENT_TYPES[first.type].affects
    voids_nothing = first.type is Type.REVOKED and "compromisedSince" not in first.body
    if affects in _HARMLESS or voids_nothing:
        return Impact()
    before, after = view.at(first.entry), view.at(events[-1].entry + 1)
    if affects is Affects.STANDING:
        corrected = reach.groups_corrected(after, first.entry)
        return Impact(ranks=_ranks_changed(before, after, corrected, group))
    levels = _levels_changed(before, after, group)
    if affects is Affects.POLICY:
        return Impact(levels=levels)
    groups = reach.groups_affected(after, first.entry)
    return Impact(_ranks_changed(before, after, groups, group), levels)


def _ranks_changed(before: View, after: View, groups: Collection[str], only: str | None) -> int:
    return sum(
        _moved(Group(before, group), Group(after, group))
        for group in groups
        if only in (None, group)
    )


def _moved(before: Group, after: Group) -> int:
    """An ingest's corrections lie among its new runs. These are left out, so as not to count the
    places that they took."""
    known = [row for row in after.eligible if row.run in before.rows]
    ranks = ranking.ranks(known, intervals=before.uses_intervals)
    return sum(before.ranks.get(run) != ranks.get(run) for run in before.rows)


def _levels_changed(before: View, after: View, only: str | None) -> int:
    """Only a run that was rerun can change its level, short of being voided."""
    changed = 0
    for digest in reach.runs_rerun(before):
        was, now = Run.find(before, digest), Run.find(after, digest)
        if was and now and only in (None, was.row.grp):
            changed += was.level != now.level
    return changed
