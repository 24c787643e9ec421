"""C2SP cosignatures: one more line of a signed checkpoint, in which a witness also signs a time.

The line says that at that time this was the largest tree that the witness had seen of the log.
We sign with Ed25519, and verify ML-DSA-44 too.
"""

from collections.abc import Callable
from typing import NamedTuple

from ledger.base.errors import BadInput, Unavailable, VerificationFailed
from ledger.base.strict import unb64
from ledger.signing import note as notes
from ledger.signing.public import key_bytes, verifies

_ED25519 = b"\x04"
_ML_DSA_44 = b"\x06"
_KEY_BYTES = {_ED25519: 32, _ML_DSA_44: 1312}
_TIME = 8  # bytes, big-endian, of seconds since 1970


class Cosigner(NamedTuple):
    """A witness's named public key. Its text form is a vkey of type 0x04 or 0x06."""

    name: str
    key: str
    kind: bytes = _ED25519

    @property
    def key_id(self) -> bytes:
        return notes.key_id(self.name, self.kind, self.key)

    def __str__(self) -> str:
        return notes.vkey_text(self.name, self.kind, self.key)

    @classmethod
    def parse(cls, vkey: str) -> "Cosigner":
        name, kind, key = notes.vkey_parts(
            vkey, "not a witness's verifier key, which is written NAME+ID+KEY"
        )
        if kind == notes.ED25519:
            raise BadInput(
                "this key has type 0x01, which is for logs, and no cosignature will match it. "
                f"As a witness's key, of type 0x04, it would be {cls(name, key)}"
            )
        if kind not in _KEY_BYTES:
            raise BadInput(
                "a witness's key must have type 0x04 (Ed25519) or 0x06 (ML-DSA-44), "
                f"not 0x{kind.hex()}"
            )
        if (size := len(unb64(key))) != _KEY_BYTES[kind]:
            raise BadInput(f"a key of type 0x{kind.hex()} has {_KEY_BYTES[kind]} bytes, not {size}")
        if kind == _ED25519:
            key_bytes(key)
        return cls(name, key, kind)


def cosign(text: str, witness: Cosigner, sign: Callable[[bytes], bytes], time: int) -> bytes:
    """The line that cosigns a checkpoint's text."""
    signature = time.to_bytes(_TIME) + sign(_message(text, witness, time))
    return notes.signature_line(witness.name, witness.key_id + signature)


def cosignatures(note: bytes, witness: Cosigner) -> dict[int, bytes]:
    """Each line of the note that is this witness's, by its time.

    A time of 0 stands for no time at all, so such a line is left out, and dates nothing to 1970.
    Raises VerificationFailed if a line bears the witness's name and key id, and is not valid.
    """
    text, signatures = notes.signatures_by(note, witness.name, witness.key_id)
    lines = {}
    for signature in signatures:
        time = int.from_bytes(signature[:_TIME])
        if time >= 2**63 or not _is_valid(text, witness, time, signature[_TIME:]):
            raise VerificationFailed(f"its cosignature by {witness.name} is invalid")
        if time:
            lines[time] = notes.signature_line(witness.name, witness.key_id + signature)
    return lines


def _is_valid(text: str, witness: Cosigner, time: int, signature: bytes) -> bool:
    try:
        message = _message(text, witness, time)
    except (BadInput, ValueError, OverflowError):  # the text is nothing that this type can sign
        return False
    check = verifies if witness.kind == _ED25519 else _ml_dsa_verifies
    return check(witness.key, message, signature)


def _message(text: str, witness: Cosigner, time: int) -> bytes:
    if witness.kind == _ED25519:
        return f"cosignature/v1\ntime {time}\n{text}".encode()
    # ML-DSA signs a range of leaves, here from 0 to the size, and no extension lines.
    origin, size, root = text.split("\n")[:3]
    return b"".join(
        [
            b"subtree/v1\n\0",
            _with_length(witness.name),
            time.to_bytes(_TIME),
            _with_length(origin),
            (0).to_bytes(8),
            int(size).to_bytes(8),
            unb64(root, 32),
        ]
    )


def _with_length(text: str) -> bytes:
    data = text.encode()
    return len(data).to_bytes(1) + data


def _ml_dsa_verifies(key: str, message: bytes, signature: bytes) -> bool:
    from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
    from cryptography.hazmat.primitives.asymmetric.mldsa import MLDSA44PublicKey

    try:
        MLDSA44PublicKey.from_public_bytes(unb64(key)).verify(signature, message)
    except InvalidSignature:
        return False
    except UnsupportedAlgorithm:
        raise Unavailable(
            "this build of `cryptography` has no ML-DSA; use its official wheel"
        ) from None
    return True
