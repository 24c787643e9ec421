"""What the rules remember of earlier entries: typed values, stored as JSON under short keys."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import orjson

from ledger.base.canonical import Json, digest
from ledger.base.errors import VerificationFailed
from ledger.rules.fact_values import BarFact, BlobFact, KeyFact, LedgerFact, RemarkFact, SignedEntry
from ledger.rules.marks import Mark, is_void

T = TypeVar("T")
Changes = dict[bytes, Any]
StoredFacts = list[tuple[bytes, bytes]]
ReadFacts = Callable[[Sequence[bytes]], Mapping[bytes, bytes]]

LEDGER, POLICY, MAINTAINERS = b"ledger", b"policy", b"maintainers"
_UNKNOWN_KEY = KeyFact()


class DamagedFact(VerificationFailed):
    def __init__(self, key: bytes) -> None:
        name = f"{key[:1].decode(errors='replace')}:{key[1:].hex()}"
        super().__init__(
            f"the stored fact {name} is not what the log gives; `kledger clone` makes a sound copy"
        )


def of_event(event_id: str) -> bytes:
    return b"e" + bytes.fromhex(event_id[7:])


def of_run(run: str) -> bytes:
    return b"r" + bytes.fromhex(run[7:])


def of_manifest(manifest: str) -> bytes:
    return b"m" + bytes.fromhex(manifest[7:])


def of_blob(blob: str) -> bytes:
    return b"b" + bytes.fromhex(blob[7:])


def of_bound(body: Json) -> bytes:
    return b"l" + bytes.fromhex(digest(body)[7:])


def of_bars(protocol: str) -> bytes:
    return b"x" + bytes.fromhex(protocol[7:])


def of_key(key: str) -> bytes:
    return b"k" + key.encode()


def of_source(source: str) -> bytes:
    return b"s" + source.encode()


def of_remark(entry: int) -> bytes:
    return b"a" + entry.to_bytes(8)


class Facts:
    """Stored facts with pending changes laid over them. Values are never changed in place."""

    def __init__(self, read: ReadFacts) -> None:
        self._read = read
        self._fetched: dict[bytes, bytes | None] = {}
        self._loaded: Changes = {}
        self.changes: Changes = {}

    def copy(self) -> "Facts":
        """The same stored facts, under changes that can be dropped."""
        other = Facts(self._read)
        other._fetched, other._loaded = self._fetched, self._loaded
        other.changes = dict(self.changes)
        return other

    def prefetch(self, keys: Iterable[bytes]) -> None:
        """Read many facts in one round trip. It changes no answer."""
        if wanted := list(set(keys).difference(self._fetched)):
            self._fetched.update(dict.fromkeys(wanted))
            self._fetched.update(self._read(wanted))

    def expect(self, runs: Iterable[str], manifests: Iterable[str]) -> None:
        self.prefetch([*map(of_run, runs), *map(of_manifest, manifests)])

    def encoded(self) -> StoredFacts:
        """The changes as they are stored. Half of all facts are an entry's index."""
        return [
            (key, b"%d" % value if type(value) is int else _encoded(value))
            for key, value in self.changes.items()
        ]

    def agree_with(self, replayed: "Facts") -> bool:
        """Whether all that a replay changed is stored just so."""
        expected = dict(replayed.encoded())
        return self._read(list(expected)) == expected

    @property
    def ledger(self) -> LedgerFact:
        if not (found := self._get(LEDGER, LedgerFact.load)):
            raise DamagedFact(LEDGER)
        return found

    @property
    def policy(self) -> Json:
        return self._get(POLICY, dict) or {}

    @property
    def maintainers(self) -> int:
        """How many are not revoked."""
        return self._get(MAINTAINERS, int) or 0

    def entry_of(self, event_id: str) -> int | None:
        """Where an event already is. Ask before `decide`, so that a retry is always safe."""
        return self._get(of_event(event_id), int)

    def key(self, key: str) -> KeyFact:
        return self._get(of_key(key), KeyFact.load) or _UNKNOWN_KEY

    def blob(self, blob: str) -> BlobFact | None:
        return self._get(of_blob(blob), BlobFact.load)

    def source(self, source: str) -> Json | None:
        """Its latest description."""
        return self._get(of_source(source), dict)

    def names(self, manifest: str) -> list[str] | None:
        """The names of a manifest, sorted; None unless it is registered."""
        return self._get(of_manifest(manifest), list)

    def bound(self, body: Json) -> SignedEntry | None:
        return self._get(of_bound(body), SignedEntry._make)

    def remark(self, entry: int) -> RemarkFact | None:
        return self._get(of_remark(entry), RemarkFact.load)

    def bars(self, protocol: str) -> Sequence[BarFact]:
        """Every bar that the protocol ever had, in log order."""
        return self._get(of_bars(protocol), _load_bars) or ()

    def voided(self, signer: str, entry: int) -> bool:
        return is_void(entry, compromised_since=self.key(signer).since)

    def marks(self, run: str) -> list[Mark]:
        """The unvoided marks of a run, or of a rerun's measurement."""
        return [mark for mark in self._all_marks(run) if not self.voided(mark.signer, mark.entry)]

    def marked(self, run: str, mark: Mark) -> Changes:
        return {of_run(run): [*self._all_marks(run), mark]}

    def _all_marks(self, run: str) -> Sequence[Mark]:
        return self._get(of_run(run), _load_marks) or ()

    def _get(self, key: bytes, load: Callable[[Any], T]) -> T | None:
        value: T | None = self.changes.get(key)
        if value is None:
            value = self._loaded.get(key)
        if value is None:
            if key not in self._fetched:
                self.prefetch((key,))
            if (stored := self._fetched[key]) is not None:
                value = self._loaded[key] = _decoded(key, stored, load)
        return value


def blob_facts(after: Callable[[bytes, int], StoredFacts]) -> Iterator[tuple[str, BlobFact]]:
    """Each blob's digest and fact, from a function that pages through facts in key order."""
    key = b"b"
    while page := [fact for fact in after(key, 4096) if fact[0].startswith(b"b")]:
        for key, stored in page:
            yield f"sha256:{key[1:].hex()}", _decoded(key, stored, BlobFact.load)


def _load_marks(stored: list[Any]) -> list[Mark]:
    return [Mark.load(mark) for mark in stored]


def _load_bars(stored: list[Any]) -> list[BarFact]:
    return [BarFact.load(bar) for bar in stored]


def _decoded(key: bytes, stored: bytes, load: Callable[[Any], T]) -> T:
    try:
        return load(orjson.loads(stored))
    except (ValueError, TypeError, LookupError):
        raise DamagedFact(key) from None


def _encoded(value: Any) -> bytes:
    text = orjson.dumps(value, default=_stored, option=orjson.OPT_SORT_KEYS)
    return bytes(memoryview(text))  # a copy, since orjson leaves each result in a buffer of 4 KB


def _stored(fact: Any) -> Any:
    return fact.stored()
