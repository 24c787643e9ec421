"""The facts that have more than one part. Their stored JSON is format 1, and audits compare it."""

from typing import Any, NamedTuple

from ledger.base.canonical import Json, present
from ledger.signing.note import Verifier


class LedgerFact(NamedTuple):
    id: str
    origin: str
    log_keys: tuple[str, ...]  # the first to the current

    @property
    def verifiers(self) -> list[Verifier]:
        return [Verifier(self.origin, key) for key in self.log_keys]

    def stored(self) -> Json:
        return {"id": self.id, "origin": self.origin, "logKeys": self.log_keys}

    @classmethod
    def load(cls, stored: Json) -> "LedgerFact":
        return cls(stored["id"], stored["origin"], tuple(stored["logKeys"]))


class KeyFact(NamedTuple):
    """A key's grant and revocation. A key that the ledger has never named has no part set."""

    role: str | None = None  # a Role, or "log"
    name: str | None = None
    operator: str | None = None
    machine: str | None = None
    revoked: int | None = None  # the entry that first revoked it
    since: int | None = None  # the first entry that is void, if it was compromised

    @property
    def is_known(self) -> bool:
        return self != KeyFact()

    def stored(self) -> Json:
        return present(**self._asdict())

    @classmethod
    def load(cls, stored: Json) -> "KeyFact":
        return cls(**stored)


class BlobFact(NamedTuple):
    size: int
    public: bool
    author: str | None = None  # of a text, the key that first named it
    erased: int | None = None  # the entry that erased it

    @property
    def is_published(self) -> bool:
        return self.public and not self.erased

    def stored(self) -> Json:
        return present(**self._asdict())

    @classmethod
    def load(cls, stored: Json) -> "BlobFact":
        return cls(**stored)


class SignedEntry(NamedTuple):
    """Who signed which entry: all that is needed to tell whether it is void."""

    signer: str
    entry: int

    def stored(self) -> list[Any]:
        return list(self)


class RemarkFact(NamedTuple):
    """An attestation or dispute, and each entry that closed it."""

    type: str
    author: str
    run: str
    closings: tuple[SignedEntry, ...] = ()

    def stored(self) -> list[Any]:
        return [self.type, self.author, self.run, *self.closings]

    @classmethod
    def load(cls, stored: list[Any]) -> "RemarkFact":
        kind, author, run, *closings = stored
        return cls(kind, author, run, tuple(map(SignedEntry._make, closings)))


class BarFact(NamedTuple):
    """A bar on a protocol, and each entry that lifted it."""

    signer: str
    entry: int
    start: str | None
    until: str | None
    liftings: tuple[SignedEntry, ...] = ()

    def stored(self) -> list[Any]:
        return [self.signer, self.entry, self.start, self.until, *self.liftings]

    @classmethod
    def load(cls, stored: list[Any]) -> "BarFact":
        signer, entry, start, until, *liftings = stored
        return cls(signer, entry, start, until, tuple(map(SignedEntry._make, liftings)))
