"""Signing an event as an in-toto Statement, and every check that needs no ledger."""

import os
from collections.abc import Callable
from typing import Annotated, Any, Literal, NamedTuple, Protocol

import orjson
from pydantic import Field

from ledger.base import limits
from ledger.base.canonical import Json, canonical, digest_bytes, present
from ledger.base.errors import BadInput, TooNew, VerificationFailed
from ledger.base.model import Digest, Strict, refuse_nulls, validated
from ledger.events.bodies import BODIES, Body
from ledger.events.entry import PAYLOAD_TYPE, Envelope
from ledger.events.types import BY_URI, Type
from ledger.signing import dsse
from ledger.signing.public import fingerprint, verifies

STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
_FRAME = 500  # bytes, at most, that a statement adds to its body


class Signer(Protocol):
    public: str

    @property
    def sign(self) -> Callable[[bytes], bytes]: ...


class Event(NamedTuple):
    """An event whose signature and form have been checked."""

    id: str
    type: Type
    ledger: str | None
    signer: str
    body: Body
    plain: Json  # the body as it was signed


class _Predicate(Strict):
    ledger: Digest | None = None
    signer: str
    nonce: Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
    body: dict[str, Any]


class _Statement(Strict):
    type: Literal["https://in-toto.io/Statement/v1"] = Field(alias="_type")
    subject: list[Any]
    predicate_type: str
    predicate: _Predicate


def sign_event(key: Signer, ledger: str | None, kind: Type, body: Json) -> Envelope:
    """`ledger` is the id of the one ledger that may accept it; None only for entry 0."""
    payload = canonical(
        {
            "_type": STATEMENT_TYPE,
            "subject": _subject(ledger, body),
            "predicateType": kind.uri,
            "predicate": present(
                ledger=ledger, signer=key.public, nonce=os.urandom(16).hex(), body=body
            ),
        }
    )
    signature = key.sign(dsse.signed_bytes(PAYLOAD_TYPE, payload))
    return Envelope(payload, fingerprint(key.public), signature)


def check_size(body_size: int) -> None:
    if body_size > limits.PAYLOAD - _FRAME:
        raise BadInput(
            f"it takes {body_size:,} bytes; one event holds at most {limits.PAYLOAD - _FRAME:,}"
        )


def open_event(envelope: Envelope) -> Event:
    """Raises VerificationFailed for a bad signature, TooNew for an unknown type, else BadInput."""
    payload = envelope.payload
    statement, signer = _parse(payload)
    message = dsse.signed_bytes(PAYLOAD_TYPE, payload)
    if not verifies(signer, message, envelope.signature) or envelope.key_id != fingerprint(signer):
        raise VerificationFailed("the event's signature is invalid")
    uri = statement.get("predicateType")
    if not isinstance(uri, str) or uri not in BY_URI:
        raise TooNew(f"the event type {str(uri)[:100]!r}")
    # Requiring the one spelling rules out repeated keys and every other parser disagreement.
    if canonical(statement) != payload:
        raise BadInput("the event is not in canonical JSON (RFC 8785)")
    if b"null" in payload:
        refuse_nulls(statement)
    predicate = validated(_Statement, statement).predicate
    kind, plain = BY_URI[uri], predicate.body
    check_rules_version(plain)
    body = validated(BODIES[kind], plain)
    if (predicate.ledger is None) != (kind is Type.CREATED):
        raise BadInput("every event but the first must name its ledger")
    if statement["subject"] != _subject(predicate.ledger, plain):
        raise BadInput("the event's subject is not what its body is about")
    return Event(digest_bytes(message), kind, predicate.ledger, signer, body, plain)


def check_rules_version(body: Json) -> None:
    match body:
        case {"policy": {"rules": rules, "ranking": ranking}}:
            if (rules, ranking) != (1, "ranking-v1") or rules is True:
                raise TooNew(f"rules version {str(rules)[:20]} with {str(ranking)[:20]}")


def read_envelope(document: Any) -> Envelope:
    """Any valid spelling of a DSSE envelope, with only its signer's signature, for `open_event`."""
    kind, payload, signatures = dsse.unpack(document)
    if kind != PAYLOAD_TYPE:
        raise BadInput(f"payloadType: expected {PAYLOAD_TYPE}")
    signer = _parse(payload)[1]
    message = dsse.signed_bytes(kind, payload)
    *others, last = signatures
    own = next((signature for signature in others if verifies(signer, message, signature)), last)
    return Envelope(payload, fingerprint(signer), own)


def _parse(payload: bytes) -> tuple[Json, str]:
    if len(payload) > limits.PAYLOAD:
        raise BadInput(f"the event has {len(payload):,} bytes; the limit is {limits.PAYLOAD:,}")
    try:
        statement = orjson.loads(payload)
        if isinstance(signer := statement["predicate"]["signer"], str):
            return statement, signer
    except (ValueError, KeyError, TypeError):
        pass
    raise BadInput("the payload is not a kernel-ledger event")


def _subject(ledger: str | None, body: Json) -> list[Json]:
    """The run, manifest, blob or workload that the event is about; else the ledger itself."""
    about = (
        body.get("run")
        or body.get("digest")
        or body.get("workload")
        or body.get("blob", {}).get("digest")
        or ledger
        or digest_bytes(body["origin"].encode())
    )
    return [{"digest": {"sha256": about.removeprefix("sha256:")}}]
