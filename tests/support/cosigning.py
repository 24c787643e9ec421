"""Witnesses with no server and no memory, for tests that choose who cosigned what, and when."""

import time

from ledger import Key
from ledger.signing.cosignature import Cosigner, cosign
from ledger.tlog.checkpoint import Checkpoint
from ledger.witnessing.cosigned import Cosigned

HOUR, DAY = 3600, 86_400


class Notary:
    """`write_policy` takes these too."""

    url = None

    def __init__(self, name):
        self.name, self.key = name, Key()
        self.cosigner = Cosigner(name, self.key.public)
        self.vkey = str(self.cosigner)

    def line(self, note, at=None):
        text = Checkpoint.claimed_by(note).text()
        return cosign(text, self.cosigner, self.key.sign, at or now())

    def cosigned(self, note, at=None):
        at = at or now()
        size = Checkpoint.claimed_by(note).size
        return Cosigned(size, self.cosigner, at, note + self.line(note, at))


def now():
    return int(time.time())


def store_of(book):
    return book._opened.store


def cosign_latest(book, notaries, at=None):
    """Have the ledger keep their cosignatures. `at` is one time, or one each. Returns the size."""
    store = store_of(book)
    note = store.signed_checkpoint()
    each = at if isinstance(at, list) else [at] * len(notaries)
    store.cosignatures.keep([n.cosigned(note, t) for n, t in zip(notaries, each, strict=True)])
    return Checkpoint.claimed_by(note).size


def grow(book, name="importer"):
    """Append one entry, and return its index."""
    return book.grant(Key().public, role="importer", name=name).entry
