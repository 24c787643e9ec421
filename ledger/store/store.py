"""A ledger's database, read as a `Log` and as `Blobs`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, NamedTuple

from ledger.base import limits
from ledger.base.errors import BadEntry, TooNew, VerificationFailed
from ledger.base.warn import warn
from ledger.events.entry import Entry
from ledger.rules.facts import Facts
from ledger.signing.note import is_intact, only_lines_by, with_lines
from ledger.store.alarms import Alarm, Alarms
from ledger.store.application import (
    STREAM,
    ZSTANDARD,
    LogApplication,
    Recorded,
    StoredRows,
    without_gaps,
)
from ledger.store.cosignatures import Cosignatures
from ledger.store.recorder import EVENTS, FORMAT, WITHHELD, Commit, LedgerTables
from ledger.tlog.checkpoint import Checkpoint
from ledger.tlog.merkle import Node, stored_count, stored_position
from ledger.witnessing.buckets import Bucket
from ledger.witnessing.cosigned import checker


class Store:
    def __init__(self, recorder: LedgerTables) -> None:
        self.recorder = recorder
        self.cosignatures = Cosignatures(recorder)
        self.alarms = Alarms(recorder)
        self._application = LogApplication(recorder)

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker gets connections of its own. They are outside this thread's session, so they
        are only for what never changes: entries and their hashes."""
        return _opened_in_worker, self.recorder.opener()

    def session(self, *, write: bool = False) -> AbstractContextManager[Any]:
        return self.recorder.session(write=write)

    def close(self) -> None:
        self.recorder.close()

    def record(self, entries: Sequence[Entry], commit: Commit) -> None:
        """Write without judging. Only the appender and a verified copy call this."""
        self._application.events.put([Recorded(entry) for entry in entries], commit=commit)

    def check_format(self) -> None:
        match self.recorder.query("SELECT format FROM about"):
            case [(int(found),)] if found > FORMAT:
                raise TooNew(f"the ledger's storage format {found}")
            case rows if rows != [(FORMAT,)]:
                raise VerificationFailed("the ledger is damaged: it names no storage format")

    def checkpoint(self) -> bytes:
        """Every read and commit starts here, so here a later release's storage is refused."""
        with self.session():
            self.check_format()
            latest = self.recorder.query("SELECT note FROM checkpoints ORDER BY size DESC LIMIT 1")
        if not latest:
            raise VerificationFailed("the ledger has no checkpoint")
        return _bytes(latest[0][0])

    def checkpoint_covering(self, size: int) -> bytes:
        sql = "SELECT note FROM checkpoints WHERE size >= ? ORDER BY size LIMIT 1"
        return _bytes(self.recorder.query(sql, (size,))[0][0])

    def signed_checkpoint(self, covering: int | None = None) -> bytes:
        """A checkpoint to hand out: the latest, or the first of at least that size."""
        with self.session():
            note = self.checkpoint() if covering is None else self.checkpoint_covering(covering)
            keys = self.facts().ledger.verifiers
        if not is_intact(note, keys):
            raise VerificationFailed(
                "a stored checkpoint is not signed by the log key; run an audit"
            )
        return note

    def cosigned_checkpoint(self, covering: int | None = None) -> bytes:
        """The same, with each witness's latest cosignature of it as one more line."""
        with self.session():
            note, keys = self.signed_checkpoint(covering), self.facts().ledger.verifiers
            head = Checkpoint.claimed_by(note)
            try:
                found = self.cosignatures.between(head.size, head.size + 1)
                latest = [*{each.witness: each for each in found}.values()]
                check = checker(keys, head, self.hashes)
                others = [check(each).note for each in latest[: limits.WITNESSES_OF_A_CHECKPOINT]]
            except VerificationFailed as error:
                warn(f"the checkpoint is given without its stored cosignatures: {error}")
                return note
        # A copy that release 1.0 made holds a note with whatever lines its host had added.
        return with_lines(only_lines_by(note, keys), others) if others else note

    def cosigned(self) -> list[Bucket]:
        return self.cosignatures.buckets()

    def alarm(self) -> Alarm | None:
        """Why a witness has stopped writes, if one has. As text, it also says what to do."""
        return next(iter(self.alarms.standing()), None)

    def checkpoints(self, after: int, upto: int) -> dict[int, bytes]:
        sql = "SELECT size, note FROM checkpoints WHERE size > ? AND size <= ?"
        return {size: _bytes(note) for size, note in self.recorder.query(sql, (after, upto))}

    def entries(self, start: int, stop: int) -> list[Entry]:
        with self.recorder.errors():
            events: Iterator[Any] = self._application.events.get(STREAM, gt=start - 1, lte=stop - 1)
            return list(without_gaps((event.entry for event in events), start, stop))

    def page(self, start: int, stop: int) -> StoredRows:
        sql = (
            f"SELECT originator_version, topic, state FROM {EVENTS} WHERE originator_id = ? "
            "AND originator_version >= ? AND originator_version < ? ORDER BY originator_version"
        )
        return StoredRows(start, stop, self.recorder.query(sql, (STREAM, start, stop)))

    def page_for_worker(self, start: int, stop: int) -> "UnreadPage":
        return UnreadPage(self, start, stop)

    def hashes(self, nodes: Sequence[Node]) -> list[bytes]:
        positions = [stored_position(node) for node in nodes]
        found = self.recorder.lookup("hashes", "position", "hash", positions)
        for (level, n), position in zip(nodes, positions, strict=True):
            if position not in found:
                raise BadEntry(((n + 1) << level) - 1, "a tree hash that it completes is missing")
        return [_bytes(found[position]) for position in positions]

    def stored_hashes(self, start: int, stop: int) -> Sequence[bytes | None]:
        """A missing row shifts those after it, so the first difference is still at its place."""
        first, end = stored_count(start), stored_count(stop)
        sql = "SELECT hash FROM hashes WHERE position >= ? AND position < ? ORDER BY position"
        found = [value or b"" for (value,) in self.recorder.query(sql, (first, end))]
        return found + [b""] * (end - first - len(found))

    def row_counts(self) -> tuple[int, int]:
        """How many entries and hashes there are, under a checkpoint or not."""
        sql = f"SELECT (SELECT count(*) FROM {EVENTS}), (SELECT count(*) FROM hashes)"
        [(entries, hashes)] = self.recorder.query(sql)
        return entries, hashes

    def facts(self) -> Facts:
        return Facts(self.read_facts)

    def read_facts(self, keys: Sequence[bytes]) -> Mapping[bytes, bytes]:
        return self.recorder.lookup("facts", "key", "value", keys)

    def facts_after(self, key: bytes, limit: int) -> list[tuple[bytes, bytes]]:
        sql = "SELECT key, value FROM facts WHERE key > ? ORDER BY key LIMIT ?"
        return self.recorder.query(sql, (key, limit))

    def chunks(self, digest: str) -> Iterator[bytes] | None:
        sql = "SELECT part, data FROM blobs WHERE digest = ? AND part >= ? ORDER BY part LIMIT 2"
        key = raw_digest(digest)

        def rest(rows: list[Any]) -> Iterator[bytes]:
            while rows:
                try:
                    yield from (ZSTANDARD.decompress(data) for _, data in rows)
                except ValueError:
                    raise VerificationFailed(f"blob {digest} is damaged") from None
                rows = self.recorder.query(sql, (key, rows[-1][0] + 1)) if len(rows) == 2 else []

        first = self.recorder.query(sql, (key, 0))
        return rest(first) if first else None

    def withholds(self, digest: str) -> bool:
        sql = "SELECT 1 FROM blobs WHERE digest = ? AND part = ?"
        return bool(self.recorder.query(sql, (raw_digest(digest), WITHHELD)))

    def withheld(self) -> list[str]:
        sql = "SELECT digest FROM blobs GROUP BY digest HAVING max(part) = ?"
        return [f"sha256:{digest.hex()}" for (digest,) in self.recorder.query(sql, (WITHHELD,))]


class UnreadPage(NamedTuple):
    """A `StoredPage` that a worker reads from the database for itself."""

    store: Store
    start: int
    stop: int

    def entries(self) -> Iterator[Entry]:
        return self.store.page(self.start, self.stop).entries()


@cache
def _opened_in_worker(recorder: Callable[..., LedgerTables], *arguments: Any) -> Store:
    return Store(recorder(*arguments))


def raw_digest(digest: str) -> bytes:
    return bytes.fromhex(digest.removeprefix("sha256:"))


def blob_parts(digest: str, chunks: Iterable[bytes]) -> Iterator[tuple[bytes, int, bytes]]:
    """The rows of a blob, from chunks of at most 1 MiB. An empty blob has one."""
    part = -1
    for part, chunk in enumerate(chunks):
        yield raw_digest(digest), part, ZSTANDARD.compress(chunk)
    if part < 0:
        yield raw_digest(digest), 0, ZSTANDARD.compress(b"")


def _bytes(value: Any) -> bytes:
    """SQLite lets a column hold any type; a wrong one must fail its check, not crash it."""
    return value if isinstance(value, bytes) else str(value).encode()
