"""Events that others signed into files, checked against the ledger before they are appended."""

from collections import Counter

from ledger.base import times
from ledger.base.canonical import Json, digest_bytes, short
from ledger.base.errors import BadInput, TooNew
from ledger.base.strict import unb64
from ledger.events.statement import read_envelope
from ledger.events.text import unseal
from ledger.events.types import Type
from ledger.jobs.ingest.spool import Batch
from ledger.jobs.rerun.known import NewMeasurements
from ledger.jobs.rerun.record import why_not_evidence
from ledger.rules import admission
from ledger.rules.book import decide
from ledger.rules.facts import Facts
from ledger.rules.form import open_event
from ledger.rules.proposal import Checked, Place, Unchanged
from ledger.sources.inputs import Input
from ledger.sources.items import Skipped
from projections.model.run import Run
from projections.model.view import View
from projections.tables.rows import measurement

_TRAVELLING = (Type.ATTESTED, Type.DISPUTED, Type.WITHDRAWN, Type.RERUN)


class Contributions:
    def __init__(self, view: View, facts: Facts) -> None:
        self._view, self._facts = view, facts
        self._measurements = NewMeasurements(view)
        self.batch = Batch([], {}, Counter())
        self.seen = False  # whether any file held one, new or not

    def add(self, document: Json, file: Input) -> bool | Skipped:
        """Whether the event is new. Raises what appending it would."""
        self.seen = True
        envelope = read_envelope(document)
        try:
            opened = open_event(envelope)
        except TooNew as error:
            raise BadInput(str(error)) from None
        event = opened.proposal
        if event.type not in _TRAVELLING:
            raise BadInput(f"a file may carry {', '.join(_TRAVELLING)}; this is {event.type}")
        if self._facts.entry_of(event.id) is not None:
            return False
        try:
            place = Place(self._view.size + len(self.batch.events), times.now(), b"", b"")
            changes = decide(self._facts, event, place)
        except Unchanged:
            return False
        run = Run.find(self._view, event.body["run"]) if event.type is Type.RERUN else None
        if run and (reason := why_not_evidence(run, measurement(opened.body))):
            return Skipped(f"reruns of {short(run.digest)} that are no evidence: {reason}")
        if run and self._measurements.add(run, event.signer, measurement(opened.body)):
            return False
        admission.check_event(Checked(envelope, event))
        blobs = {digest: _blob(document, digest, size) for digest, size, _ in event.blobs}
        if "text" in event.body:
            admission.check_text(unseal(blobs[event.body["text"]["digest"]]))
        self._facts.changes.update(changes)
        self.batch.events.append(Checked(envelope, event))
        self.batch.blobs.update(blobs)
        self.batch.new_rows[file] += 1
        return True


def _blob(document: Json, digest: str, size: int) -> bytes:
    match document.get("blobs"):
        case {**blobs} if isinstance(encoded := blobs.get(digest), str):
            if digest_bytes(data := unb64(encoded)) == digest and len(data) == size:
                return data
    raise BadInput(f"blobs: {short(digest)}, which the event names, is missing or was changed")
