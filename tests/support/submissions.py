"""Submissions as `submit` makes them, and as someone with a tool of their own might."""

import json
from base64 import b64decode
from pathlib import Path

from ledger import Key, Outbox
from ledger.base.canonical import digest_bytes
from ledger.base.strict import b64
from ledger.events.submission import PAYLOAD_TYPE
from ledger.signing.dsse import signed_bytes

AUTHOR = Key(b"a" * 32)


def submit(ledger, paths, out="mine.json", key=AUTHOR, **options):
    return Outbox(out, key=key, ledger=ledger).submit(paths, **options)


def payload_of(path="mine.json"):
    return json.loads(b64decode(json.loads(Path(path).read_text())["payload"]))


def signed_as_is(payload, out="crafted.json", key=AUTHOR):
    """A good signature, whatever the payload holds."""
    data = json.dumps(payload).encode()
    signature = {"keyid": key.fingerprint, "sig": b64(key.sign(signed_bytes(PAYLOAD_TYPE, data)))}
    envelope = {"payloadType": PAYLOAD_TYPE, "signatures": [signature], "payload": b64(data)}
    Path(out).write_text(json.dumps(envelope, indent=2) + "\n")
    return out


def with_file(payload, name, data):
    """The same payload with one more results file."""
    digest = digest_bytes(data)
    return payload | {
        "files": [*payload["files"], {"name": name, "digest": digest, "companions": []}],
        "contents": payload["contents"] | {digest: b64(data)},
    }
