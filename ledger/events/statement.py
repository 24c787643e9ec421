"""The frame of every event: an in-toto Statement, signed in a DSSE envelope."""

import os
from collections.abc import Callable
from typing import Annotated, Any, Literal, NamedTuple, Protocol

import orjson
from pydantic import Field

from ledger.base import limits
from ledger.base.canonical import Json, canonical, present
from ledger.base.errors import BadInput, VerificationFailed
from ledger.base.model import Digest, Strict, refuse_nulls
from ledger.base.plain import normalised
from ledger.events.entry import PAYLOAD_TYPE, Envelope
from ledger.signing import dsse
from ledger.signing.public import fingerprint, verifies

STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
_FRAME = 500  # bytes, at most, that a statement adds to its body


class SigningKey(Protocol):
    public: str

    @property
    def sign(self) -> Callable[[bytes], bytes]: ...


class Predicate(Strict):
    ledger: Digest | None = None
    signer: str
    nonce: Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
    body: dict[str, Any]


class Statement(Strict):
    type: Literal["https://in-toto.io/Statement/v1"] = Field(alias="_type")
    subject: list[Any]
    predicate_type: str
    predicate: Predicate


class Unsigned(NamedTuple):
    """All of a statement that does not depend on who signs it."""

    uri: str
    about: str  # the digest that becomes its subject
    body: bytes  # in canonical JSON


def sign_statement(key: SigningKey, ledger: str | None, event: Unsigned) -> Envelope:
    """The members are in canonical order, so a large body need not be serialised again."""
    predicate = present(
        body=orjson.Fragment(event.body),
        ledger=ledger,
        nonce=os.urandom(16).hex(),
        signer=key.public,
    )
    statement = {
        "_type": STATEMENT_TYPE,
        "predicate": predicate,
        "predicateType": event.uri,
        "subject": subject_of(event.about),
    }
    payload = orjson.dumps(statement)
    signature = key.sign(dsse.signed_bytes(PAYLOAD_TYPE, payload))
    return Envelope(payload, fingerprint(key.public), signature)


def subject_of(digest: str) -> list[Json]:
    return [{"digest": {"sha256": digest.removeprefix("sha256:")}}]


def check_size(body_size: int) -> None:
    if body_size > limits.PAYLOAD - _FRAME:
        raise BadInput(
            f"it takes {body_size:,} bytes; one event holds at most {limits.PAYLOAD - _FRAME:,}"
        )


def check_signature(envelope: Envelope, signer: str) -> None:
    """`signer` is the key that its statement names. Raises VerificationFailed or BadInput."""
    message = dsse.signed_bytes(PAYLOAD_TYPE, envelope.payload)
    if not verifies(signer, message, envelope.signature) or envelope.key_id != fingerprint(signer):
        raise VerificationFailed("the event's signature is invalid")


def check_frame(statement: Json, payload: bytes) -> None:
    """Raises BadInput unless all but the body is well formed, and spelled in the one way."""
    # Requiring the one spelling rules out repeated keys and every other parser disagreement.
    if canonical(statement) != payload:
        raise BadInput("the event is not in canonical JSON (RFC 8785)")
    normalised(Statement, statement)
    if b"null" in payload:  # in the body, which the frame takes as it is
        refuse_nulls(statement)


def read_envelope(document: Any) -> Envelope:
    """Any valid spelling of a DSSE envelope, cut down to its signer's signature, unchecked."""
    kind, payload, signatures = dsse.unpack(document)
    if kind != PAYLOAD_TYPE:
        raise BadInput(f"payloadType: expected {PAYLOAD_TYPE}")
    signer = parse_statement(payload)[1]
    message = dsse.signed_bytes(kind, payload)
    *others, last = signatures
    own = next((signature for signature in others if verifies(signer, message, signature)), last)
    return Envelope(payload, fingerprint(signer), own)


def parse_statement(payload: bytes) -> tuple[Json, str]:
    """The statement and the key that it names, neither of them checked."""
    if len(payload) > limits.PAYLOAD:
        raise BadInput(f"the event has {len(payload):,} bytes; the limit is {limits.PAYLOAD:,}")
    try:
        statement = orjson.loads(payload)
        if isinstance(signer := statement["predicate"]["signer"], str):
            return statement, signer
    except (ValueError, KeyError, TypeError):
        pass
    raise BadInput("the payload is not a kernel-ledger event")
