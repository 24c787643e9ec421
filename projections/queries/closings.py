"""What became of an entry: the later entries that closed it, voided it or erased its text."""

from collections.abc import Iterator

from ledger.base import times
from ledger.events.types import Type
from ledger.rules.event_types import PlainEvent
from ledger.rules.marks import is_void
from projections.answers import Closing, ClosingKind
from projections.model.texts import note_of
from projections.model.view import Event, View
from projections.queries import people

_UNDOES = {Type.RETRACTED: "retraction", Type.SUPERSEDED: "supersession"}
_Found = Iterator[tuple[ClosingKind, Event]]


def closings(view: View, index: int, event: PlainEvent) -> list[Closing]:
    """An entry that was itself voided closes nothing, so it is left out."""
    found = [
        next(_endings(view, index, event), None),
        next(_voidings(view, index, event), None),
        *_erasures(view, event),
    ]
    return [
        Closing(
            kind=kind,
            entry=later.entry,
            recorded_at=times.iso(later.at),
            signer=people.signer(view, later.signer),
            reason=note_of(view, later.body),
        )
        for kind, later in sorted(filter(None, found), key=lambda pair: pair[1].entry)
    ]


def _endings(view: View, index: int, event: PlainEvent) -> _Found:
    """The first is what ended it. A second reinstatement, say, undid some later retraction."""

    def since(subject: str) -> list[Event]:
        return [later for later in view.events(subject) if later.entry > index]

    body = event.body
    match event.type:
        case Type.ATTESTED | Type.DISPUTED:
            for later in since(body["run"]):
                if later.body.get("entry") == index:
                    unresolved = "hidden" if later.type is Type.HIDDEN else "withdrawn"
                    yield later.body.get("outcome", unresolved), later
        case Type.RETRACTED | Type.SUPERSEDED:
            for later in since(body["run"]):
                if later.body.get("undo") == _UNDOES[event.type]:
                    yield "reinstated", later
        case Type.BARRED:
            for later in since(body["protocol"]):
                if later.body.get("bar") == index:
                    yield "lifted", later
        case Type.GRANTED:
            for later in since(body["key"]):
                if later.type is Type.REVOKED:
                    yield "revoked", later


def _voidings(view: View, index: int, event: PlainEvent) -> _Found:
    if view.voided(event.type, event.signer, index):
        for later in view.events(event.signer):
            if is_void(index, compromised_since=later.body.get("compromisedSince")):
                yield "voided", later


def _erasures(view: View, event: PlainEvent) -> _Found:
    """Of its text, of the file that it captured, or of a rerun's logs."""
    blobs = [event.body[member] for member in ("text", "blob") if member in event.body]
    if event.type is Type.RERUN:
        blobs += event.body.get("files", [])
    for digest in {blob["digest"] for blob in blobs}:
        for later in view.events(digest):
            if later.type is Type.ERASED:
                yield "erased", later
