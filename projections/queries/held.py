"""Which of many runs and manifests the ledger holds, asked in one go."""

from collections.abc import Collection

import orjson

from ledger.events.types import Type
from projections.model.view import Event, View
from projections.tables.lists import json_list

_AMONG = "IN (SELECT value FROM json_each(?1)) AND +entry < ?2"


def runs_among(view: View, digests: Collection[str]) -> set[str]:
    """Those that an ingest or a rerun holds as its measurement, voided or not."""
    ingested = f"SELECT run FROM ingests WHERE run {_AMONG}"
    sql = f"{ingested} UNION SELECT other FROM entries WHERE other {_AMONG}"
    return {digest for (digest,) in view.query(sql, (json_list(digests), view.size))}


def names_among(view: View, digests: Collection[str]) -> dict[str, set[str]]:
    """The names of each manifest that is registered."""
    found: dict[str, set[str]] = {}
    sql = f"SELECT digest, names FROM manifests WHERE digest {_AMONG}"
    for digest, names in view.query(sql, (json_list(digests), view.size)):
        found.setdefault(digest, set()).update(orjson.loads(names))
    return found


def reruns_by(view: View, measurement: str) -> list[Event]:
    return view.select_events("other = ? AND +type = ?", (measurement, Type.RERUN))
