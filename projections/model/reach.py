"""What can affect a run. Histories, diffs and kept ranks all ask here.

A run's *standing* is whether it counts, or is retracted, superseded or barred. It can be changed by

- its ingests, and the corrections that name it;
- the same for an earlier state, whose retraction it may inherit;
- an ingest of a successor of any of those, since a supersession holds only while that counts;
- a bar on its protocol, and the lifting of one, which also decide whether its reruns count;
- the revocation of a compromised key, which can void any of these.

Its level and flags can also be changed by its reruns, by its own disputes and those that it may
inherit, by the manifests that it names, by its workload's bounds, and by the policy.

A rerun does not count if it repeats a measurement, which an ingest or a rerun of any other run may
hold. That entry is always the earlier one. So it has its effect at the rerun's own entry, and loses
it only at a compromise, and both of those are named here already.

The first half of this module goes from runs to entries, and the second from entries to runs. Both
count voided entries too, which had their effect until they were voided. They may name too much,
and never too little.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ledger.base.batches import batches
from ledger.events.types import Type
from ledger.rules.event_types import EVENT_TYPES, Affects
from projections.model.view import View
from projections.tables.columns import Ingest
from projections.tables.lists import AMONG, json_list

CORRECTIONS = [kind for kind, row in EVENT_TYPES.items() if row.affects is Affects.STANDING]
_ABOUT_A_RUN = [
    kind
    for kind, row in EVENT_TYPES.items()
    if row.affects in (Affects.STANDING, Affects.EVIDENCE, Affects.REMARKS)
]

_RUNS_A_READ = 200

_LISTED = "SELECT value AS run FROM json_each(?1)"
_OF_GROUP = "SELECT run FROM ingests WHERE grp = ?1"
_MENTIONS = """
    SELECT entry, type, run, json_extract(body, '$.entry')
        FROM ({runs}) CROSS JOIN entries ON subject = run WHERE +entry < ?2
    UNION ALL SELECT entry, type, run, NULL
        FROM ({runs}) CROSS JOIN entries ON other = run WHERE +entry < ?2
"""
_IN_SPAN = "e.entry >= ?1 AND e.entry < ?2"


class Mention(NamedTuple):
    """An event that names a run. Ingests are not among these."""

    entry: int
    type: str
    run: str
    closes: int | None  # the entry of the attestation or dispute that it closes

    @property
    def affects(self) -> Affects:
        return EVENT_TYPES[Type(self.type)].affects


def mentions(view: View, runs: Iterable[str]) -> list[Mention]:
    found = view.query(_MENTIONS.format(runs=_LISTED), (json_list(runs), view.size))
    return list(map(Mention._make, found))


def mentions_in_group(view: View, group_id: str) -> list[Mention]:
    found = view.query(_MENTIONS.format(runs=_OF_GROUP), (group_id, view.size))
    return list(map(Mention._make, found))


def corrected_runs(view: View, group_id: str) -> set[str]:
    """The group's runs that a correction names. No other can be retracted or superseded."""
    return {each.run for each in mentions_in_group(view, group_id) if each.type in CORRECTIONS}


def entries_naming(view: View, run: str) -> set[int]:
    return _ingest_entries(view, [run]) | {each.entry for each in mentions(view, [run])}


def entries_affecting_standing(
    view: View, runs: Iterable[str], *, inherited: bool = True
) -> set[int]:
    """Without `inherited`, it leaves out those that matter only to an inherited retraction."""
    runs = set(runs)
    states = view.supersessions.with_ancestors(runs, view.shortcut) if inherited else runs
    successors = {later for state in states for later in view.supersessions.links(state).later}
    corrections = {each.entry for each in mentions(view, states) if each.type in CORRECTIONS}
    corrections |= {found.completed for state in states if (found := view.shortcut(state))}
    ingests = _ingest_entries(view, states | successors)
    return corrections | ingests | bar_entries(view, runs) | compromises(view)


def bar_entries(view: View, runs: Iterable[str]) -> set[int]:
    """The bars and liftings on the protocols of these runs."""
    if not (protocol_of := _bar_entries_since(view, 0)):
        return set()
    sql = f"SELECT DISTINCT protocol FROM ingests WHERE run IN ({_LISTED})"
    protocols = {protocol for (protocol,) in view.query(sql, (json_list(runs),))}
    return {entry for entry, protocol in protocol_of.items() if protocol in protocols}


def entries_affecting_evidence(view: View, run: Ingest) -> set[int]:
    """Those that can change a run's level or flags, besides those that affect its standing."""
    named = mentions(
        view, {run.workload, *view.supersessions.with_ancestors([run.run], view.shortcut)}
    )
    disputes = {each.entry for each in named if each.type == Type.DISPUTED}
    return {
        *disputes,
        *(each.entry for each in named if each.closes in disputes),
        *(each.entry for each in named if each.affects is Affects.EVIDENCE and each.run == run.run),
        *(each.entry for each in named if each.affects is Affects.BOUND),
        *(row.entry for digest in run.parts.values() if (row := view.registration(digest))),
        *(event.entry for event in view.of_type(Type.POLICY)),
    }


def compromises(view: View) -> set[int]:
    """The revocations that void entries."""
    return {e.entry for e in view.of_type(Type.REVOKED) if "compromisedSince" in e.body}


def runs_affected(view: View, start: int, kinds: Iterable[Type] = CORRECTIONS) -> set[str]:
    """The runs that the ingests from entry `start` on, and the events of these types, can change.

    It leaves out a run that was only ingested, and what a bar, a compromise or a policy does.
    """
    listed = ", ".join(f"'{kind}'" for kind in kinds)
    events = f"SELECT subject, other FROM entries e WHERE {_IN_SPAN} AND +type IN ({listed})"
    superseded_by_an_ingest = f"""
        SELECT subject, other FROM ingests e CROSS JOIN entries link ON other = run
        WHERE {_IN_SPAN} AND +type = '{Type.SUPERSEDED}' AND +link.entry < e.entry
    """
    pairs = view.query(f"{events} UNION ALL {superseded_by_an_ingest}", (start, view.size))
    return view.supersessions.with_heirs({run for pair in pairs for run in pair if run}, view.size)


def only_remarked_on(view: View, start: int) -> set[str] | None:
    """The runs that the entries from `start` on name, if all are remarks or close one. Else None.

    Such entries change no ingest, manifest, standing, rank or level.
    """
    sql = f"SELECT DISTINCT type, subject FROM entries e WHERE {_IN_SPAN}"
    found = view.query(sql, (start, view.size))
    if all(EVENT_TYPES[kind].affects is Affects.REMARKS for kind, _ in found):
        return {run for _, run in found}
    return None


def ranks_may_change(view: View, start: int, group_id: str) -> bool:
    """Whether any entry from `start` on can change the group's ranks."""
    ingested = f"SELECT 1 FROM ingests e WHERE {_IN_SPAN} AND +grp = ?3 LIMIT 1"
    return (
        max(compromises(view), default=-1) >= start
        or _bars_changed(view, start, group_id)
        or bool(view.query(ingested, (start, view.size, group_id)))
        or group_id in groups_corrected(view, start)
    )


def groups_affected(view: View, start: int) -> set[str]:
    """The groups in which an entry from `start` on can change a run's standing or level."""
    if max([view.policy_entry.entry, *compromises(view)]) >= start:
        return {group for (group,) in view.query("SELECT DISTINCT grp FROM ingests")}
    # A manifest can raise the level only of a run that names its logs or samples.
    sql = f"SELECT DISTINCT grp FROM ingests e WHERE ({_IN_SPAN}) OR artifacts"
    groups = {group for (group,) in view.query(sql, (start, view.size))}
    groups |= groups_barred(view, start)
    return groups | _groups_of(view, runs_affected(view, start, [*CORRECTIONS, Type.RERUN]))


def groups_changed(view: View, start: int, awaited: Iterable[str]) -> set[str] | None:
    """The groups in which an entry from `start` on can change a rank, a flag or a verification.

    None if one can do so in any group. A new manifest matters only to a run that came before it,
    so the caller lists in `awaited` those that its runs lacked.
    """
    sql = (
        "SELECT 1 FROM entries WHERE type = ? AND subject IS NOT NULL AND entry >= ? AND entry < ?"
    )
    if (
        max([view.policy_entry.entry, *compromises(view)]) >= start
        or _bar_entries_since(view, start)
        or view.query(f"{sql} LIMIT 1", (Type.BOUND, start, view.size))
        or view.registrations(f"digest IN ({_LISTED})", (json_list(awaited),))
    ):
        return None
    ingested = view.query(f"SELECT grp FROM ingests e WHERE {_IN_SPAN}", (start, view.size))
    named = runs_affected(view, start, _ABOUT_A_RUN)
    return {group for (group,) in ingested} | _groups_of(view, named)


def groups_corrected(view: View, start: int) -> set[str]:
    """The groups in which a correction from entry `start` on can change a run's standing."""
    return _groups_of(view, runs_affected(view, start))


def runs_with(view: View, kind: Type) -> list[str]:
    """The runs that any event of this type is about."""
    where = "type = ? AND subject IS NOT NULL AND +entry < ?"
    sql = f"SELECT DISTINCT subject FROM entries WHERE {where}"
    return [run for (run,) in view.query(sql, (kind, view.size))]


def rerun_among(view: View, runs: Iterable[str]) -> Iterator[str]:
    """Those of these runs that a rerun names, in the same order. They are looked up as needed."""
    named = "SELECT 1 FROM entries WHERE subject = value AND type = ?2 AND +entry < ?3"
    sql = f"SELECT value FROM json_each(?1) WHERE EXISTS ({named}) ORDER BY key"
    for some in batches(runs, _RUNS_A_READ):
        yield from (run for (run,) in view.query(sql, (json_list(some), Type.RERUN, view.size)))


def groups_barred(view: View, start: int) -> set[str]:
    """The groups whose protocol a bar or a lifting from entry `start` on names."""
    if not (protocols := set(_bar_entries_since(view, start).values())):
        return set()
    sql = f"SELECT DISTINCT grp FROM ingests WHERE protocol {AMONG}"
    return {group for (group,) in view.query(sql, (json_list(protocols),))}


def _bars_changed(view: View, start: int, group_id: str) -> bool:
    """Whether the group is among `groups_barred`, without reading every ingest."""
    if not (protocols := set(_bar_entries_since(view, start).values())):
        return False
    found = view.query("SELECT protocol FROM ingests WHERE grp = ? LIMIT 1", (group_id,))
    return any(protocol in protocols for (protocol,) in found)


def _bar_entries_since(view: View, start: int) -> dict[int, str]:
    """Each bar and lifting from entry `start` on, and its protocol."""
    sql = (
        "SELECT entry, subject FROM entries WHERE type IN (?, ?) AND subject IS NOT NULL "
        "AND +entry >= ? AND +entry < ?"
    )
    return dict(view.query(sql, (Type.BARRED, Type.LIFTED, start, view.size)))


def _ingest_entries(view: View, runs: Iterable[str]) -> set[int]:
    sql = f"SELECT entry FROM ingests WHERE run IN ({_LISTED}) AND +entry < ?2"
    return {entry for (entry,) in view.query(sql, (json_list(runs), view.size))}


def _groups_of(view: View, runs: set[str]) -> set[str]:
    sql = f"SELECT grp FROM ingests WHERE run IN ({_LISTED})"
    return {group for (group,) in view.query(sql, (json_list(runs),))} if runs else set()
