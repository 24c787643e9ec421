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
    bounds = view.size, orjson.dumps(_voided_entries(view)).decode()
    sql = (
        "SELECT serving, count(DISTINCT run), count(DISTINCT grp) FROM ingests "
        f"WHERE observed < ? AND {counting} GROUP BY serving"
    )
    counted = {s: (r, g) for s, r, g in view.query(sql, (view.observed_limit, *bounds))}
    sql = f"SELECT count(*) FROM entries WHERE type = ? AND subject IS NOT NULL AND {counting}"
    reruns, attestations = (
        view.query(sql, (kind, *bounds))[0][0] for kind in (Type.RERUN, Type.ATTESTED)
    )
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


def _voided_entries(view: View) -> list[int]:
    if not (keys := list(view.compromised)):
        return []
    sql = "SELECT type, signer, entry FROM entries WHERE signer IN (SELECT value FROM json_each(?))"
    signed = view.query(sql, (orjson.dumps(keys).decode(),))
    return [entry for kind, signer, entry in signed if view.voided(kind, signer, entry)]


def log_keys(view: View) -> list[Verifier]:
    keys = [view.created.body["logKey"], *(event.subject for event in view.of_type(Type.ROTATED))]
    return [Verifier(view.created.body["origin"], key) for key in keys]


def policy(view: View) -> Policy:
    settings = {to_snake(name): value for name, value in view.policy.items()}
    return Policy(entry=view.policy_entry.entry, bars=bars.in_force(view), **settings)


def sources(view: View) -> list[Source]:
    slugs = sorted({event.subject for event in view.of_type(Type.SOURCE)})
    return [Source(**view.source(slug)) for slug in slugs]
