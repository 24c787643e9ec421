"""The rows of `corrections` and `governance`: what was decided, by whom, and why."""

from collections.abc import Iterator

from ledger.base import times
from ledger.base.canonical import Json
from ledger.base.errors import VerificationFailed
from ledger.events.types import Type
from ledger.signing.public import fingerprint
from projections.model import texts
from projections.model.run import Run
from projections.model.view import Event, View
from projections.queries.governance import events_of_types
from projections.queries.journal import event_at

# These lists are part of layout 2, so a new event type does not join them.
_CORRECTIONS = (Type.RETRACTED, Type.SUPERSEDED, Type.REINSTATED)
_OF_THE_LEDGER = (Type.CREATED, Type.POLICY)
_OF_A_KEY = (Type.GRANTED, Type.REVOKED, Type.ROTATED)
_OF_A_PROTOCOL = (Type.BARRED, Type.LIFTED)
_OF_A_RUN = (Type.HIDDEN, Type.RESOLVED)
_GOVERNING = (*_OF_THE_LEDGER, *_OF_A_KEY, *_OF_A_PROTOCOL, *_OF_A_RUN, Type.ERASED)


def corrections(run: Run) -> Iterator[Json]:
    """In log order."""
    view = run.view
    events = {event.entry: event for kind in _CORRECTIONS for event in run.events(kind)}
    in_force = {mark.entry for mark in (*run.retractions, run.supersession) if mark}
    for inherited in in_force - events.keys():
        events[inherited] = event_at(view, inherited)
    for _, event in sorted(events.items()):
        yield _signed(view, event) | {
            "run": run.digest,
            "in_force": None if event.type is Type.REINSTATED else event.entry in in_force,
            "on_behalf_of": event.body.get("source"),
            "superseded_by": event.body.get("by"),
            "undoes": event.body.get("undo"),
            "inherited_from": None if event.subject == run.digest else event.subject,
        }


class GovernanceRows:
    """The maintainers' acts that concern the runs that it is shown, or with `whole` all acts."""

    def __init__(self, view: View, *, whole: bool) -> None:
        self._view, self._whole = view, whole
        self._events = events_of_types(view, _GOVERNING)
        self._subjects = {event.subject for event in self._events}
        self._has_erasures = any(event.type is Type.ERASED for event in self._events)
        self._concerned: set[str | None] = set()  # those subjects that the snapshot holds
        self._erasures: set[int | None] = set()  # the entries that erased something of it

    def show(self, run: Run) -> None:
        if self._whole:
            return
        self._concerned |= self._subjects & {run.digest, run.row.protocol}
        if self._has_erasures:
            self._erasures |= texts.erasures_for(self._view, run.digest)
            for mark in run.retractions:  # which may be inherited, and name another run
                self._erasures.add(
                    self._view.erasure(self._view.body(mark.entry)["text"]["digest"])
                )

    def rows(self) -> Iterator[Json]:
        """In log order. Ask once all the runs were shown."""
        view = self._view
        for event in filter(self._is_wanted, self._events):
            if "text" in event.body:  # whose erasure, if any, comes later in this loop
                self._erasures.add(view.erasure(event.body["text"]["digest"]))
            yield _signed(view, event) | {
                "subject": _subject(event),
                "details": {name: value for name, value in event.body.items() if name != "text"},
                "voided": view.voided(event.type, event.signer, event.entry),
            }

    def _is_wanted(self, event: Event) -> bool:
        if self._whole or event.type in (*_OF_THE_LEDGER, *_OF_A_KEY):
            return True
        if event.type is Type.ERASED:
            return event.entry in self._erasures
        return event.subject in self._concerned


def missing_text(entry: int) -> VerificationFailed:
    return VerificationFailed(f"the text of entry {entry} is missing, and no entry erased it")


def _subject(event: Event) -> str | None:
    if event.type in _OF_THE_LEDGER:
        return None
    return fingerprint(event.subject) if event.type in _OF_A_KEY else event.subject


def _signed(view: View, event: Event) -> Json:
    """The columns that the two tables share."""
    reason, erased = None, False
    if "text" in event.body:
        reason = texts.text_of(view, event.body).get("note")
        erased = reason is None and texts.is_erased(view, event.body)
        if reason is None and not erased and view.blob(event.body["text"]["digest"]) is None:
            raise missing_text(event.entry)
    return {
        "entry": event.entry,
        "recorded_at": times.iso(event.at),
        "signer": fingerprint(event.signer),
        "signer_name": view.grant(event.signer).get("name"),
        "type": event.type.value,
        "reason": reason,
        "erased": erased,
    }
