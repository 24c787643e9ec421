"""C2SP cosignatures: one more line of a signed checkpoint, in which a witness also signs a time.

The line says that at that time this was the largest tree that the witness had seen of the log.
"""

from collections.abc import Callable
from typing import NamedTuple

from ledger.base.errors import BadInput, VerificationFailed
from ledger.signing import note as notes
from ledger.signing.public import key_bytes, verifies

_ED25519 = b"\x04"
_TIME = 8  # bytes, big-endian, of seconds since 1970


class Cosigner(NamedTuple):
    """A witness's named public key. Its text form is a vkey of type 0x04."""

    name: str
    key: str

    @property
    def key_id(self) -> bytes:
        return notes.key_id(self.name, _ED25519, self.key)

    def __str__(self) -> str:
        return notes.vkey_text(self.name, _ED25519, self.key)

    @classmethod
    def parse(cls, vkey: str) -> "Cosigner":
        name, kind, key = notes.vkey_parts(vkey)
        if kind == notes.ED25519:
            raise BadInput(
                "this key has type 0x01, which is for logs, and no cosignature will match it. "
                f"As a witness's key, of type 0x04, it would be {cls(name, key)}"
            )
        if kind != _ED25519:
            raise BadInput(f"a witness's key must have type 0x04 (Ed25519), not 0x{kind.hex()}")
        key_bytes(key)
        return cls(name, key)


def cosign(text: str, witness: Cosigner, sign: Callable[[bytes], bytes], time: int) -> bytes:
    """The line that cosigns a checkpoint's text."""
    signature = time.to_bytes(_TIME) + sign(_message(text, time))
    return notes.signature_line(witness.name, witness.key_id + signature)


def cosignatures(note: bytes, witness: Cosigner) -> dict[int, bytes]:
    """Each line of the note that is this witness's, by its time.

    Raises VerificationFailed if one bears its name and key id, and is not valid.
    """
    text, signatures = notes.signatures_by(note, witness.name, witness.key_id)
    lines = {}
    for signature in signatures:
        time = int.from_bytes(signature[:_TIME])
        if time >= 2**63 or not verifies(witness.key, _message(text, time), signature[_TIME:]):
            raise VerificationFailed(f"its cosignature by {witness.name} is invalid")
        lines[time] = notes.signature_line(witness.name, witness.key_id + signature)
    return lines


def _message(text: str, time: int) -> bytes:
    return f"cosignature/v1\ntime {time}\n{text}".encode()
