"""A log that signs and appends whatever it is given, with fixed keys, nonces and times."""

from base64 import b64decode, b64encode
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from hashlib import sha256

import rfc8785
from nacl.signing import SigningKey

ORIGIN = "example.org/corpus"
PAYLOAD_TYPE = "application/vnd.in-toto+json"


def b64(data):
    return b64encode(data).decode()


def digest(data):
    """Of bytes, or of the canonical form of anything else."""
    return "sha256:" + sha256(data if isinstance(data, bytes) else rfc8785.dumps(data)).hexdigest()


def merged(members, changes):
    """A copy with `changes` made. A change to `...` removes the member."""
    return {name: value for name, value in (members | changes).items() if value is not ...}


def tree_root(entries):
    if len(entries) == 1:
        return sha256(b"\0" + entries[0]).digest()
    left = 1 << (len(entries) - 1).bit_length() - 1
    return sha256(b"\1" + tree_root(entries[:left]) + tree_root(entries[left:])).digest()


class Key:
    """Its secret is the SHA-256 of its name."""

    def __init__(self, name):
        self.name = name
        self._secret = SigningKey(sha256(name.encode()).digest())
        self.raw = bytes(self._secret.verify_key)
        self.public = b64(self.raw)
        openssh = b"\0\0\0\x0bssh-ed25519\0\0\0\x20" + self.raw
        self.fingerprint = "SHA256:" + b64(sha256(openssh).digest()).rstrip("=")

    def sign(self, message):
        return self._secret.sign(message).signature

    def vkey(self, origin):
        return f"{origin}+{self._note_id(origin).hex()}+" + b64(b"\1" + self.raw)

    def note_line(self, origin, text):
        return f"— {origin} {b64(self._note_id(origin) + self.sign(text.encode()))}\n"

    def _note_id(self, origin):
        return sha256(origin.encode() + b"\n\1" + self.raw).digest()[:4]


@dataclass(frozen=True)
class Event:
    """An event to append. The members after `body` each spoil one step of its making."""

    type: str
    key: Key
    body: dict | Callable  # or a function of the log, for a body that depends on its place
    predicate: dict = field(default_factory=dict)
    statement: dict = field(default_factory=dict)
    in_payload: tuple[bytes, bytes] = (b"", b"")  # replaced before signing
    signature: dict = field(default_factory=dict)
    entry: dict = field(default_factory=dict)
    in_entry: tuple[bytes, bytes] = (b"", b"")
    step: int = 1  # milliseconds since the entry before; 0 shares its commit

    def but(self, **changes):
        return replace(self, **changes)

    def saying(self, **members):
        return replace(self, body=merged(self.body, members))


class Log:
    def __init__(self, events=()):
        self.entries, self.clock = [], 0
        for event in events:
            self.append(event)

    def append(self, event):
        self.clock += event.step
        payload = self.payload(event)
        signed = b"DSSEv1 28 %b %d %b" % (PAYLOAD_TYPE.encode(), len(payload), payload)
        signature = {"keyid": event.key.fingerprint, "sig": b64(event.key.sign(signed))}
        entry = {
            "envelope": {
                "payload": b64(payload),
                "payloadType": PAYLOAD_TYPE,
                "signatures": [merged(signature, event.signature)],
            },
            "index": len(self.entries),
            "recordedAt": f"2026-01-01T00:00:00.{self.clock:03}Z",
        }
        self.entries.append(_replaced(rfc8785.dumps(merged(entry, event.entry)), *event.in_entry))

    def payload(self, event):
        body = event.body(self) if callable(event.body) else event.body
        ledger = "sha256:" + tree_root(self.entries[:1]).hex() if self.entries else ...
        nonce = f"{len(self.entries):032x}"
        predicate = {"ledger": ledger, "signer": event.key.public, "nonce": nonce, "body": body}
        statement = {
            "_type": "https://in-toto.io/Statement/v1",
            "subject": [{"digest": {"sha256": _subject(body, ledger)[7:]}}],
            "predicateType": f"urn:kernel-ledger:{event.type}:v1",
            "predicate": merged(predicate, event.predicate),
        }
        return _replaced(rfc8785.dumps(merged(statement, event.statement)), *event.in_payload)

    def checkpoint_text(self, origin):
        return f"{origin}\n{len(self.entries)}\n{b64(tree_root(self.entries))}\n"


def flipped(text):
    """The base64 of the same bytes, with one bit changed."""
    first, *rest = b64decode(text)
    return b64(bytes([first ^ 1, *rest]))


def _subject(body, ledger):
    named = [body.get(member) for member in ("run", "digest", "workload", "protocol")]
    for subject in (*named, body.get("blob", {}).get("digest"), ledger):
        if isinstance(subject, str):
            return subject
    return digest(body.get("origin", "").encode())


def _replaced(data, old, new):
    assert old in data, old
    return data.replace(old, new, 1)
