"""The log itself: one entry, or those that match some filters."""

from collections.abc import Iterable
from typing import Any

import orjson

from ledger.base import times
from ledger.base.errors import BadInput, NotFound
from ledger.base.strict import b64
from ledger.events.types import Type
from ledger.rules.event_types import EVENT_TYPES, plain_event
from projections.answers import LogEntry
from projections.model.texts import entries_holding, is_erased, text_of
from projections.model.view import Event, View
from projections.queries import people
from projections.queries.closings import closings
from projections.queries.lookup import find_group, find_key, find_run
from projections.queries.summaries import summary


def event_at(view: View, index: int) -> Event:
    """The entry must not be voided, and be neither an ingest nor a manifest."""
    [event] = view.select_events("entry = ?", (index,))
    return event


def entry(view: View, index: int) -> LogEntry:
    if not 0 <= index < view.size:
        raise NotFound(f"there is no entry {index}; entries run from 0 to {view.size - 1}")
    [stored] = view.log.entries(index, index + 1)
    kind, signer, body = event = plain_event(stored)
    erases = entries_holding(view, body["digest"]) if kind is Type.ERASED else []
    return LogEntry(
        index=index,
        recorded_at=times.iso(stored.recorded_at),
        type=kind.value,
        event_id=stored.envelope.event_id,
        signer=people.signer(view, signer),
        summary=_erasure(view, erases) if erases else summary(view, kind, body),
        run=body.get("run"),
        voided=view.voided(kind, signer, index),
        body=body,
        text=text_of(view, body) if "text" in body else None,
        erased="text" in body and is_erased(view, body),
        erases=erases,
        statement=orjson.loads(stored.envelope.payload),
        signature=b64(stored.envelope.signature),
        closings=closings(view, index, event),
    )


def _erasure(view: View, holders: list[int]) -> str:
    kind, _, body = plain_event(view.log.entries(holders[0], holders[0] + 1)[0])
    what = {Type.CAPTURED: "file", Type.RERUN: "log"}.get(kind, "text")
    others = f" and {len(holders) - 1} more" if holders[1:] else ""
    return f"erased the {what} of entry {holders[0]}{others} ({summary(view, kind, body)})"


def indexes(
    view: View,
    *,
    type: str | Iterable[str] | None = None,
    signer: str | None = None,
    run: str | None = None,
    group: str | None = None,
    start: int = 0,
    stop: int | None = None,
    limit: int | None = None,
) -> list[int]:
    """The last `limit` matching entries from `start` up to `stop`, oldest first."""
    terms = ["entry >= ?", "entry < ?"]
    parameters: list[Any] = [start, view.size if stop is None else min(stop, view.size)]
    names = [type] if isinstance(type, str) else type or ()
    if kinds := {kind for name in names if name for kind in _types_like(name)}:
        terms.append(f"type IN ({','.join('?' * len(kinds))})")
        parameters += kinds
    if signer:
        terms.append("signer = ?")
        parameters.append(find_key(view, signer))
    for column, value in (
        ("run", run and find_run(view, run).digest),
        ("grp", group and find_group(view, group)),
    ):
        if value:
            runs = f"SELECT run FROM ingests WHERE {column} = ?"
            terms.append(
                f"entry IN (SELECT entry FROM ingests WHERE {column} = ? UNION ALL "
                f"SELECT entry FROM entries WHERE subject IN ({runs}) OR other IN ({runs}))"
            )
            parameters += [value] * 3
    if view.before is not None:
        terms.append(
            "coalesce(json_extract(body, '$.observed'), "
            "(SELECT observed FROM ingests WHERE ingests.entry = entries.entry), ?) < ?"
        )
        parameters += [view.before - 1, view.before]
    sql = f"SELECT entry FROM entries WHERE {' AND '.join(terms)} ORDER BY entry DESC LIMIT ?"
    found = view.query(sql, (*parameters, -1 if limit is None else limit))
    return [index for (index,) in reversed(found)]


def _types_like(name: str) -> list[str]:
    kinds: list[str] = [name] if name in list(Type) else [k for k in Type if name.lower() in k]
    if not kinds:
        raise BadInput(f"no event type is like {name!r}; they are {', '.join(Type)}")
    return kinds


def unvoidable(view: View, signer: str, since: int) -> list[int]:
    """A key's entries from `since` on that stand even if it is revoked as compromised."""
    sql = "SELECT entry, type FROM entries WHERE signer = ? AND entry >= ? ORDER BY entry"
    signed = view.query(sql, (signer, since))
    return [index for index, kind in signed if not EVENT_TYPES[kind].voidable]
