"""What the maintainers did, and how many ranks and levels each act changed."""

from collections.abc import Iterable, Sequence
from functools import partial

from ledger.base.batches import Map
from ledger.events.types import Type, named_runs
from ledger.rules.event_types import EVENT_TYPES, Affects
from projections.answers import Act
from projections.model import impact, texts
from projections.model.view import Event, View
from projections.queries import journal

# An importer's corrections are listed too: a maintainer can also sign in a source's name.
_GOVERNING = [
    kind
    for kind, row in EVENT_TYPES.items()
    if kind is not Type.CREATED
    and (row.roles == ("maintainer",) or row.affects is Affects.STANDING)
]
_IN_BULK = (Affects.STANDING, Affects.REMARKS, Affects.BLOBS)


def governance(view: View, start: int, group: str | None = None, *, each: Map = map) -> list[Act]:
    """The acts from entry `start` on, oldest first; with `group`, those that can concern it.

    `each` may work out their impacts on other cores.
    """
    acts = folded(view, start, group)
    impacts = each(partial(impact.of, view, group=group), acts)
    return [_described(view, *pair) for pair in zip(acts, impacts, strict=True)]


def folded(view: View, start: int, group: str | None = None) -> list[list[Event]]:
    """The events of each act. Voided ones are included, since they had their effect at the time."""
    acts: dict[object, list[Event]] = {}
    for event in events_of_types(view, _GOVERNING, start):
        if not group or _may_concern(view, event, group):
            acts.setdefault(_act_of(event), []).append(event)
    return list(acts.values())


def events_of_types(view: View, kinds: Sequence[Type], start: int = 0) -> list[Event]:
    """From entry `start` on, in log order, with those that are voided."""
    marks = ", ".join("?" * len(kinds))
    where = f"type IN ({marks}) AND subject IS NOT NULL AND entry >= ?"
    return view.select_events(where, (*kinds, start), voided=True)


def act(view: View, events: list[Event], group: str | None = None) -> Act:
    return _described(view, events, impact.of(view, events, group))


def _described(view: View, events: list[Event], changed: impact.Impact) -> Act:
    first = journal.entry(view, events[0].entry)
    return Act(
        entry=first.index,
        type=first.type,
        entries=[event.entry for event in events],
        recorded_at=first.recorded_at,
        signer=first.signer,
        source=first.body.get("source"),
        summary=first.summary,
        reason=texts.note_of(view, first.body) if "text" in first.body else None,
        voided=first.voided,
        erases=sorted(_erased_by(view, events)),
        ranks_changed=changed.ranks,
        levels_changed=changed.levels,
        flags_changed=changed.flags,
    )


def _act_of(event: Event) -> object:
    """Events are one act if one key signed them alike, and they came in one commit.

    A commit's entries share their time. Each reason is salted, so equal reasons show only in their
    equal size; a source words its own for each run.
    """
    if EVENT_TYPES[event.type].affects not in _IN_BULK:
        return event.entry
    why = event.body.get("source") or event.body["text"]["size"]
    return event.type, event.signer, event.at, why


def _may_concern(view: View, event: Event, group: str) -> bool:
    runs = named_runs(event.body)
    sql = "SELECT 1 FROM ingests WHERE run = ? AND +grp = ?"
    return not runs or any(view.query(sql, (run, group)) for run in runs)


def _erased_by(view: View, events: Iterable[Event]) -> set[int]:
    erasures = (event for event in events if event.type is Type.ERASED)
    return {index for event in erasures for index in texts.entries_holding(view, event.subject)}
