"""DSSE envelopes: the bytes that are signed, and the JSON that carries them."""

from typing import Any

from ledger.base.errors import BadInput
from ledger.base.strict import unb64


def signed_bytes(payload_type: str, payload: bytes) -> bytes:
    """DSSE's pre-authentication encoding."""
    kind = payload_type.encode()
    return b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload)


def unpack(document: Any) -> tuple[str, bytes, list[bytes]]:
    """The payload type, payload and signatures. Unknown members are skipped, as DSSE requires."""
    match document:
        case {"payloadType": str(kind), "payload": str(payload), "signatures": [*signatures]}:
            if 0 < len(signatures) <= 16 and all(
                isinstance(item, dict) and isinstance(item.get("sig"), str) for item in signatures
            ):
                return kind, _decode(payload), [_decode(item["sig"]) for item in signatures]
    raise BadInput("not a DSSE envelope: it needs payloadType, payload and 1 to 16 signatures")


def _decode(text: str) -> bytes:
    standard = text.replace("-", "+").replace("_", "/")
    return unb64(standard + "=" * (-len(standard) % 4))
