"""The ledger as a whole: its status, log keys, policy and sources."""

import orjson
from pydantic.alias_generators import to_snake

from ledger.base import times
from ledger.events.types import Type
from ledger.log import ledger_id
from ledger.signing.note import Verifier
from projections.answers import Policy, Source, Status, Witnessed
from projections.model import beside_level
from projections.model.view import View
from projections.queries import bars, freshness, people


def status(view: View, witnessed: Witnessed | None = None, alarm: str | None = None) -> Status:
    counting = "+entry < ? AND +entry NOT IN (SELECT value FROM json_each(?))"
    bounds = view.size, orjson.dumps(view.void_entries).decode()
    sql = (
        "SELECT serving, count(DISTINCT run), count(DISTINCT grp) FROM ingests "
        f"WHERE observed < ? AND {counting} GROUP BY serving"
    )
    counted = {s: (r, g) for s, r, g in view.query(sql, (view.observed_limit, *bounds))}
    reruns, attestations = reruns_and_attestations(view, bounds[1])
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
        reruns=reruns,
        attestations=attestations,
        open_disputes=len(people.dispute_events(view)),
        clock_warning=times.clock_warning(view.recorded_at(view.size - 1)),
        url=view.policy.get("url"),
        trust=beside_level.trust(view),
        witnessed=witnessed,
        alarm=alarm,
        sources=freshness.ages(view, voided=bounds[1]),
    )


def reruns_and_attestations(view: View, voided: str) -> tuple[int, int]:
    """Those that the runs' own pages list. `voided` is a JSON list of entries."""
    counts = "+{0}.entry < ?1 AND +{0}.entry NOT IN (SELECT value FROM json_each(?2))".format
    of_type = f"FROM entries e WHERE type = ?4 AND subject IS NOT NULL AND {counts('e')}"
    # Nothing else can take a run out of a view, so most views need not look the runs up.
    if view.compromised or view.before is not None:
        of_type += (
            " AND EXISTS (SELECT 1 FROM ingests i "
            f"WHERE run = e.subject AND +observed < ?3 AND {counts('i')})"
        )
    closed = (
        "SELECT json_extract(body, '$.entry') FROM entries c WHERE subject IS NOT NULL "
        f"AND type IN ('{Type.WITHDRAWN}', '{Type.HIDDEN}') AND {counts('c')}"
    )
    reruns = f"SELECT count(*) {of_type}"
    if view.before is not None:
        reruns += " AND min(json_extract(body, '$.observed'), at) < ?3"
    attestations = f"SELECT count(*) {of_type} AND +entry NOT IN ({closed})"
    bounds = view.size, voided, view.observed_limit
    return (
        view.query(reruns, (*bounds, Type.RERUN))[0][0],
        view.query(attestations, (*bounds, Type.ATTESTED))[0][0],
    )


def log_keys(view: View) -> list[Verifier]:
    keys = [view.created.body["logKey"], *(event.subject for event in view.of_type(Type.ROTATED))]
    return [Verifier(view.created.body["origin"], key) for key in keys]


def policy(view: View) -> Policy:
    settings = {to_snake(name): value for name, value in view.policy.items()}
    return Policy(entry=view.policy_entry.entry, bars=bars.in_force(view), **settings)


def sources(view: View) -> list[Source]:
    slugs = sorted({event.subject for event in view.of_type(Type.SOURCE)})
    return [Source(**view.source(slug)) for slug in slugs]
