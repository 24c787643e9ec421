"""How many ranks, levels and flags some entries changed, from just before to just after them."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from ledger.events.types import Type
from ledger.rules.event_types import EVENT_TYPES, Affects
from projections.model import ranking, reach
from projections.model.group_ranks import GroupRanks, ranks_at_both
from projections.model.run import Run
from projections.model.view import Event, View

_HARMLESS = (Affects.KEYS, Affects.BLOBS)


class Impact(NamedTuple):
    ranks: int = 0  # runs that gained, lost or changed a rank
    levels: int = 0  # runs whose evidence level changed
    flags: int = 0  # runs that gained or lost a flag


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
    if affects is Affects.REMARKS:
        return _evidence_changed(before, after, {event.subject for event in events}, group)
    runs = {*reach.runs_with(before, Type.RERUN), *reach.runs_with(before, Type.DISPUTED)}
    changed = _evidence_changed(before, after, runs, group)
    if affects is Affects.POLICY:
        return changed
    groups = reach.groups_affected(after, first.entry)
    return changed._replace(ranks=_ranks_changed(before, after, groups, group))


def _ranks_changed(before: View, after: View, groups: Collection[str], only: str | None) -> int:
    counted = (group for group in groups if only in (None, group))
    return sum(_moved(*ranks_at_both(before, after, group)) for group in counted)


def _moved(before: GroupRanks, after: GroupRanks) -> int:
    """An ingest's corrections lie among its new runs. These are left out, so as not to count the
    places that they took."""
    known = [row for row in after.eligible if row.run in before.rows]
    if len(known) == len(after.eligible) and before.uses_intervals == after.uses_intervals:
        ranks = after.ranks
    else:
        ranks = ranking.ranks(known, intervals=before.uses_intervals)
    return sum(before.ranks.get(run) != ranks.get(run) for run in before.rows)


def _evidence_changed(before: View, after: View, runs: set[str], only: str | None) -> Impact:
    """A run that was voided has lost its rank, and is counted there."""
    levels = flags = 0
    for digest in runs:
        was, now = Run.find(before, digest), Run.find(after, digest)
        if was and now and only in (None, was.row.grp):
            levels += was.level != now.level
            flags += was.flags.keys() != now.flags.keys()
    return Impact(levels=levels, flags=flags)
