"""C2SP signed notes, with Ed25519 keys.

A note is text, a blank line, and signature lines. Lines by unknown keys are ignored; a bad line by
the known key sinks the note.
"""

import re
from collections.abc import Callable, Iterable
from hashlib import sha256
from typing import NamedTuple

from ledger.base import limits
from ledger.base.characters import WHITESPACE, trim
from ledger.base.errors import BadInput, VerificationFailed
from ledger.base.strict import b64, unb64
from ledger.signing.public import key_bytes, verifies

ED25519 = b"\x01"
_NAME = rf"[^{WHITESPACE}+\ud800-\udfff]+"
_SIGNATURE_LINE = re.compile(f"— ({_NAME}) ([A-Za-z0-9+/=]+)")
_VKEY = re.compile(rf"({_NAME})\+([0-9a-f]{{8}})\+([A-Za-z0-9+/=]+)")


class Verifier(NamedTuple):
    """A named public key. Its text form is a vkey: `name+id+key`."""

    name: str
    key: str

    @property
    def key_id(self) -> bytes:
        return key_id(self.name, ED25519, self.key)

    def __str__(self) -> str:
        return vkey_text(self.name, ED25519, self.key)

    @classmethod
    def parse(cls, vkey: str) -> "Verifier":
        name, kind, key = vkey_parts(
            vkey, "not an Ed25519 verifier key; `kledger status` prints one as `vkey`"
        )
        if kind != ED25519:
            raise BadInput(
                f"a log's key has type 0x01, not 0x{kind.hex()}; `kledger status` prints its `vkey`"
            )
        key_bytes(key)
        return cls(name, key)


def is_key_name(name: str) -> bool:
    return bool(re.fullmatch(_NAME, name)) and name.isprintable()


def key_id(name: str, kind: bytes, key: str) -> bytes:
    return sha256(name.encode() + b"\n" + kind + unb64(key)).digest()[:4]


def vkey_text(name: str, kind: bytes, key: str) -> str:
    return f"{name}+{key_id(name, kind, key).hex()}+{b64(kind + unb64(key))}"


def vkey_parts(vkey: str, malformed: str) -> tuple[str, bytes, str]:
    """A vkey's name, its type, and its key in base64.

    Raises BadInput, with the message `malformed` if the text does not look like a vkey at all.
    """
    if not (parts := _VKEY.fullmatch(trim(vkey))):
        raise BadInput(malformed)
    try:
        name, raw = parts[1], unb64(parts[3])
    except BadInput:
        raise BadInput("the verifier key is damaged or cut short: its key is not base64") from None
    kind, key = raw[:1], b64(raw[1:])
    if key_id(name, kind, key).hex() != parts[2]:
        raise BadInput("the verifier key is damaged: its id does not match its name and key")
    return name, kind, key


def signature_line(name: str, signature: bytes) -> bytes:
    """`signature` starts with its key's id."""
    return f"— {name} {b64(signature)}\n".encode()


def sign_note(text: str, verifier: Verifier, sign: Callable[[bytes], bytes]) -> bytes:
    signature = verifier.key_id + sign(text.encode())
    return f"{text}\n".encode() + signature_line(verifier.name, signature)


def with_lines(note: bytes, others: Iterable[bytes]) -> bytes:
    """The note, with the signature lines that it lacks of other notes of the same text."""
    text = note.rpartition(b"\n\n")[0]
    blocks = (each.rpartition(b"\n\n")[2] for each in (note, *others))
    lines = dict.fromkeys(line for block in blocks for line in block.splitlines(keepends=True))
    return text + b"\n\n" + b"".join(lines)


def only_lines_by(note: bytes, verifiers: Iterable[Verifier]) -> bytes:
    """The note with one valid line of each of these keys that signed it, the last key's first.

    Raises VerificationFailed if none did.
    """
    lines = []
    for verifier in verifiers:
        if is_signed_by(note, verifier):
            signature = signatures_by(note, verifier.name, verifier.key_id)[1][0]
            lines.append(signature_line(verifier.name, verifier.key_id + signature))
    if not lines:
        raise VerificationFailed("it is not signed by the log key")
    return note.rpartition(b"\n\n")[0] + b"\n\n" + b"".join(reversed(lines))


def signatures_by(note: bytes, name: str, key_id: bytes) -> tuple[str, list[bytes]]:
    """A note's text, and its unchecked signatures under one name and key id."""
    try:
        text, signatures = _split(note)
    except BadInput as error:
        raise VerificationFailed(f"malformed signed note: {error}") from None
    return text, [each[4:] for signer, each in signatures if (signer, each[:4]) == (name, key_id)]


def open_note(note: bytes, verifier: Verifier) -> str:
    """The text, if `verifier` signed it. Raises VerificationFailed."""
    text, known = signatures_by(note, verifier.name, verifier.key_id)
    if not known:
        raise VerificationFailed(f"it is not signed by {verifier}")
    if not all(verifies(verifier.key, text.encode(), signature) for signature in known):
        raise VerificationFailed(f"its signature by {verifier} is invalid")
    return text


def check_form(note: bytes) -> None:
    """Raises BadInput unless it is a signed note, whoever signed it."""
    _split(note)


def is_signed_by(note: bytes, verifier: Verifier) -> bool:
    try:
        open_note(note, verifier)
    except VerificationFailed:
        return False
    return True


def is_intact(note: bytes, verifiers: Iterable[Verifier]) -> bool:
    """Whether some of these keys signed the note, and no line of theirs is invalid.

    After a rotation a checkpoint has two lines, and one sound line must not hide a damaged one.
    """
    try:
        named = [each for each in verifiers if signatures_by(note, each.name, each.key_id)[1]]
    except VerificationFailed:
        return False
    return bool(named) and all(is_signed_by(note, each) for each in named)


def _split(note: bytes) -> tuple[str, list[tuple[str, bytes]]]:
    if len(note) > limits.NOTE:
        raise BadInput("it is too long")
    try:
        whole = note.decode()
    except UnicodeDecodeError:
        raise BadInput("it is not UTF-8") from None
    if re.search(r"[\x00-\x09\x0b-\x1f]", whole):
        raise BadInput("it holds a control character; were its line endings converted?")
    text, blank, block = whole.rpartition("\n\n")
    lines = block.split("\n")
    if not blank or lines.pop() or not 0 < len(lines) <= limits.NOTE_SIGNATURES:
        raise BadInput("it does not end in a blank line and signature lines")
    signatures = []
    for line in lines:
        parts = _SIGNATURE_LINE.fullmatch(line)
        if not parts or len(signature := unb64(parts[2])) < 5:
            raise BadInput("a signature line is malformed: it must be `—`, a name and base64")
        signatures.append((parts[1], signature))
    return text + "\n", signatures
