"""The ledger as a whole: its status, log keys, policy and sources."""

from pydantic.alias_generators import to_snake

from ledger.base import times
from ledger.events.types import Type
from ledger.log import ledger_id
from ledger.signing.note import Verifier
from projections.answers import Policy, Source, Status, Witnessed
from projections.model import beside_level
from projections.model.view import View
from projections.queries import bars, freshness, people
from projections.tables.lists import AMONG, json_list

_COUNTS = "+{0}.entry < ?1 AND +{0}.entry NOT IN (SELECT value FROM json_each(?2))"


def status(view: View, witnessed: Witnessed | None = None, alarm: str | None = None) -> Status:
    counting = f"+entry < ? AND +entry NOT {AMONG}"
    bounds = view.size, json_list(view.void_entries)
    sql = (
        "SELECT serving, count(DISTINCT run), count(DISTINCT grp) FROM ingests "
        f"WHERE observed < ? AND {counting} GROUP BY serving"
    )
    counted = {s: (r, g) for s, r, g in view.query(sql, (view.observed_limit, *bounds))}
    verifiers = log_keys(view)
    return Status(
        origin=view.created.body["origin"],
        id=ledger_id(view.log),
        size=view.size,
        root=view.root,
        vkey=str(verifiers[-1]),
        first_vkey=str(verifiers[0]),
        recorded_at=times.iso(view.recorded_at(view.size - 1)),
        runs=counted.get(0, (0, 0))[0],
        serving_runs=counted.get(1, (0, 0))[0],
        groups=sum(groups for _, groups in counted.values()),
        reruns=count_reruns(view, bounds[1]),
        attestations=_count_attestations(view, bounds[1]),
        open_disputes=len(people.dispute_events(view)),
        clock_warning=times.clock_warning(view.recorded_at(view.size - 1)),
        url=view.policy.get("url"),
        trust=beside_level.trust(view),
        witnessed=witnessed,
        alarm=alarm,
        sources=freshness.ages(view, voided=bounds[1]),
    )


def count_reruns(view: View, voided: str, start: int = 0) -> int:
    """From entry `start` on. `voided` is a JSON list of entries."""
    in_time = "min(json_extract(body, '$.observed'), at) < ?3"
    return _count_events(
        view, Type.RERUN, voided, start, "TRUE" if view.before is None else in_time
    )


def _count_attestations(view: View, voided: str) -> int:
    closed = (
        "SELECT json_extract(body, '$.entry') FROM entries c WHERE subject IS NOT NULL "
        f"AND type IN ('{Type.WITHDRAWN}', '{Type.HIDDEN}') AND {_COUNTS.format('c')}"
    )
    return _count_events(view, Type.ATTESTED, voided, 0, f"+entry NOT IN ({closed})")


def _count_events(view: View, kind: Type, voided: str, start: int, condition: str) -> int:
    """Those that the runs' own pages list."""
    sql = (
        "SELECT count(*) FROM entries e WHERE type = ?4 AND subject IS NOT NULL AND entry >= ?5 "
        f"AND {_COUNTS.format('e')} AND {condition}"
    )
    if hides_runs(view):
        sql += (
            " AND EXISTS (SELECT 1 FROM ingests i "
            f"WHERE run = e.subject AND +observed < ?3 AND {_COUNTS.format('i')})"
        )
    return int(view.query(sql, (view.size, voided, view.observed_limit, kind, start))[0][0])


def hides_runs(view: View) -> bool:
    """Nothing else can take a run out of a view, so most views need not look the runs up."""
    return bool(view.compromised) or view.before is not None


def log_keys(view: View) -> list[Verifier]:
    keys = [view.created.body["logKey"], *(event.subject for event in view.of_type(Type.ROTATED))]
    return [Verifier(view.created.body["origin"], key) for key in keys]


def policy(view: View) -> Policy:
    settings = {to_snake(name): value for name, value in view.policy.items()}
    return Policy(entry=view.policy_entry.entry, bars=bars.in_force(view), **settings)


def sources(view: View) -> list[Source]:
    slugs = sorted({event.subject for event in view.of_type(Type.SOURCE)})
    return [Source(**view.source(slug)) for slug in slugs]
