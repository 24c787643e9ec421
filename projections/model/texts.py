"""The free text that came with an event. It is kept in a blob, so that it can be erased."""

import orjson

from ledger.base.canonical import Json
from ledger.events.types import Type
from projections.model.view import View
from projections.tables.columns import TEXT_DIGEST


def text_of(view: View, body: Json) -> dict[str, str]:
    """The note, environment and link of an event; empty once erased."""
    try:
        text = orjson.loads(view.blob(body["text"]["digest"]) or b"{}")
        return {k: v for k, v in text.items() if k != "salt" and isinstance(v, str)}
    except (ValueError, AttributeError):
        return {}


def is_erased(view: View, body: Json) -> bool:
    return view.erasure(body["text"]["digest"]) is not None


def note_of(view: View, body: Json) -> str:
    """An event's note or reason, or what became of it."""
    if (note := text_of(view, body).get("note")) is not None:
        return note
    return "(erased)" if is_erased(view, body) else "(missing from this copy)"


def entries_holding(view: View, blob: str) -> list[int]:
    """The entries whose text, captured file or rerun's log is this blob, voided or not."""
    if texts := view.select_events(f"{TEXT_DIGEST} = ?", (blob,), voided=True):
        return [event.entry for event in texts]
    captures = view.select_events("subject = ? AND type = ?", (blob, Type.CAPTURED))
    named_by_rerun = "type = ? AND subject IS NOT NULL AND instr(json_extract(body, '$.files'), ?)"
    reruns = view.select_events(named_by_rerun, (Type.RERUN, blob), voided=True)
    return sorted(event.entry for event in captures + reruns)


def erasures_for(view: View, run: str) -> set[int]:
    """The entries that erased a text or log about this run or its protocol, or one of its files."""
    ingests = view.ingests_of(run)
    blobs = {row.file for row in ingests if row.file}
    for row in ingests:
        blobs.update(view.body(row.entry).get("files", {}).values())
    about = "(subject = ? OR other = ? OR subject = ?)"
    for event in view.select_events(about, (run, run, ingests[0].protocol), voided=True):
        blobs.update(event.body.get("files", ()))
        if "text" in event.body:
            blobs.add(event.body["text"]["digest"])
    return {index for index in map(view.erasure, blobs) if index and index < view.size}


def entries_with_the_same_note(view: View, blobs: set[str]) -> list[int]:
    """The other entries whose note is that of one of these texts, by the same signer.

    Voided entries count, since their text is still there to be read.
    """
    sql = (
        "SELECT entry, signer, body FROM entries WHERE subject IS NOT NULL AND +entry < ? "
        "AND json_extract(body, '$.text') IS NOT NULL ORDER BY entry"
    )
    texts = [
        (entry, signer, orjson.loads(body)) for entry, signer, body in view.query(sql, (view.size,))
    ]
    notes = {
        (signer, text_of(view, body).get("note"))
        for _, signer, body in texts
        if body["text"]["digest"] in blobs
    }
    signers = {signer for signer, note in notes if note}
    return [
        entry
        for entry, signer, body in texts
        if signer in signers and body["text"]["digest"] not in blobs
        if (note := text_of(view, body).get("note")) and (signer, note) in notes
    ]
