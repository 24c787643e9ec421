"""Signing an event, and every check of one that needs no ledger."""

from collections.abc import Sequence
from typing import NamedTuple

from ledger.base.canonical import Json, canonical, digest_bytes
from ledger.base.errors import BadInput, LedgerError
from ledger.base.model import validated
from ledger.events.bodies import BlobRef
from ledger.events.entry import Envelope
from ledger.events.statement import (
    SigningKey,
    Unsigned,
    check_frame,
    check_signature,
    parse_statement,
    sign_statement,
    subject_of,
)
from ledger.events.types import Type
from ledger.rules.event_types import EVENT_TYPES, EventType, check_rules_version, type_named
from ledger.rules.proposal import BlobUse, Checked, Proposal, what_rules_read


class WellFormed(NamedTuple):
    """An event whose form has been checked."""

    proposal: Proposal
    body: Json  # whole, as it was signed


def sign_event(key: SigningKey, ledger: str | None, kind: Type, body: Json) -> Envelope:
    """`ledger` is the id of the one ledger that may accept it; None only for entry 0."""
    return sign_statement(key, ledger, unsigned_event(ledger, kind, body))


def unsigned_event(ledger: str | None, kind: Type, body: Json) -> Unsigned:
    row = EVENT_TYPES[kind]
    return Unsigned(row.uri, _about(row, ledger, body), canonical(body))


def check(envelope: Envelope) -> Checked:
    return check_all([envelope])[0]


def check_all(envelopes: Sequence[Envelope]) -> list[Checked]:
    """All signatures last, which keeps the processor's caches warm. Raises as `open_event`."""
    checked = [Checked(envelope, check_form(envelope).proposal) for envelope in envelopes]
    for envelope, proposal in checked:
        check_signature(envelope, proposal.signer)
    return checked


def open_event(envelope: Envelope) -> WellFormed:
    """Raises VerificationFailed for a bad signature, TooNew for an unknown type, else BadInput."""
    event = check_form(envelope)
    check_signature(envelope, event.proposal.signer)
    return event


def check_form(envelope: Envelope) -> WellFormed:
    """Every check but the signature's, which the caller must make next."""
    statement, signer = parse_statement(envelope.payload)
    try:
        return _well_formed(envelope, statement)
    except LedgerError:
        check_signature(envelope, signer)  # if the event was altered, that is the cause to name
        raise


def _well_formed(envelope: Envelope, statement: Json) -> WellFormed:
    row = type_named(statement.get("predicateType"))
    check_frame(statement, envelope.payload)
    predicate = statement["predicate"]
    ledger, signer, body = predicate.get("ledger"), predicate["signer"], predicate["body"]
    check_rules_version(body)
    named = validated(row.body, body).blobs()
    if (ledger is None) != (row.type is Type.CREATED):
        raise BadInput("every event but the first must name its ledger")
    if statement["subject"] != subject_of(_about(row, ledger, body)):
        raise BadInput("the event's subject is not what its body is about")
    blobs = tuple(map(_use_of, named))
    brief = what_rules_read(row.type, signer, body)
    return WellFormed(Proposal(envelope.event_id, row.type, ledger, signer, brief, blobs), body)


def _use_of(blob: BlobRef) -> BlobUse:
    return BlobUse(blob.digest, blob.size, public=blob.visibility == "public")


def _about(row: EventType, ledger: str | None, body: Json) -> str:
    """An in-toto subject is a digest, so an event about a key or a source names its ledger."""
    subject = row.subject_in(body)
    if subject and subject.startswith("sha256:"):
        return subject
    return ledger or digest_bytes(body["origin"].encode())
