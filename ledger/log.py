"""The three seams of the ledger: everything reads a `Log` and `Blobs`, and writes to a `Sink`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from ledger.base import limits
from ledger.base.errors import BadEntry, VerificationFailed
from ledger.events.entry import Entry
from ledger.tlog.checkpoint import Checkpoint
from ledger.tlog.merkle import Node

if TYPE_CHECKING:
    from ledger.rules.proposal import Checked
    from ledger.witnessing.buckets import Bucket

Content = bytes | Path
"""A blob on its way in: its bytes, or a file that holds them."""

PAGE = 1024
"""Entries that are read, checked or projected at a time."""


class StoredPage(Protocol):
    """Some entries as their log holds them. It is cheap to hand to a worker, which decodes it."""

    def entries(self) -> Iterator[Entry]:
        """In order. Raises BadEntry on reaching one that is missing or damaged."""


class Log(Protocol):
    def session(self) -> AbstractContextManager[object]:
        """Within it, this thread sees one state of the log."""

    def checkpoint(self) -> bytes:
        """The latest signed checkpoint."""

    def entries(self, start: int, stop: int) -> list[Entry]:
        """Entries `start` up to `stop`. Raises BadEntry for the first missing or damaged one."""

    def page(self, start: int, stop: int) -> StoredPage:
        """The same entries, not yet decoded."""

    def page_for_worker(self, start: int, stop: int) -> StoredPage:
        """The same, but it may leave the reading to the worker too. A second reading could then
        differ from the one that was checked, so a copy must use `page`."""

    def checkpoints(self, after: int, upto: int) -> dict[int, bytes]:
        """The signed checkpoints that the log keeps of sizes in this range."""

    def stored_hashes(self, start: int, stop: int) -> Sequence[bytes | None]:
        """The hashes that these entries complete, in that order; None for one that is not kept."""

    def hashes(self, nodes: Sequence[Node]) -> list[bytes]:
        """The stored hash of each complete subtree."""

    def cosigned(self) -> "list[Bucket]":
        """Its cosignatures, in buckets that are read on demand, the largest sizes first.

        They are unchecked: see `ledger.witnessing.cosigned.checker`. Raises VerificationFailed or
        Unavailable if a host has a list of them that cannot be read.
        """


class Blobs(Protocol):
    def chunks(self, digest: str) -> Iterator[bytes] | None:
        """A blob's bytes, unchecked, or None if it is not here."""

    def withholds(self, digest: str) -> bool:
        """Whether this is a copy that was never given the blob, should it be private."""


class LogWithBlobs(Log, Blobs, Protocol):
    """A whole ledger, as a database or as published files."""


class Refused(NamedTuple):
    """An entry that is valid, and that admission would refuse today."""

    entry: int
    cause: str


@dataclass(frozen=True, slots=True)
class Receipt:
    """What became of one event."""

    event_id: str
    outcome: Literal["appended", "known", "unchanged"]
    index: int | None
    note: str | None = None


class Sink(Protocol):
    def append(
        self,
        events: "Sequence[Checked]",
        blobs: Mapping[str, Content],
        planned_at: int | None = None,
    ) -> list[Receipt]:
        """Commit the events together, durably, or raise and commit none.

        `planned_at` is the tree size from which the events were worked out. Raises Outdated if an
        entry has come since then that could change them.
        """


def pages(start: int, stop: int) -> Iterator[tuple[int, int]]:
    """Spans that cover `start` up to `stop`, cut at multiples of PAGE."""
    while start < stop:
        end = min(start - start % PAGE + PAGE, stop)
        yield start, end
        start = end


def entries_of(log: Log, start: int, stop: int) -> Iterator[Entry]:
    for span in pages(start, stop):
        yield from log.entries(*span)


def leaves(log: Log, start: int, stop: int) -> list[bytes]:
    return log.hashes([(0, index) for index in range(start, stop)])


def head_of(log: Log) -> Checkpoint:
    """What the latest checkpoint says, with no check of who signed it."""
    return Checkpoint.claimed_by(log.checkpoint())


def proven_entries(log: Log, head: Checkpoint, start: int, stop: int) -> list[Entry]:
    """Entries to hand out. Raises VerificationFailed unless the tree of `head` holds them."""
    entries = log.entries(start, stop)
    held = head.proven(log.hashes)([(0, index) for index in range(start, stop)])
    for entry, leaf in zip(entries, held, strict=True):
        if entry.leaf() != leaf:
            raise BadEntry(entry.position, "it is not the entry that the tree holds; run an audit")
    return entries


def ledger_id(log: Log) -> str:
    return "sha256:" + leaves(log, 0, 1)[0].hex()


def read_blob(blobs: Blobs, digest: str) -> bytes | None:
    """A whole blob, checked against its digest."""
    if (chunks := blobs.chunks(digest)) is None:
        return None
    data = b"".join(chunks)
    return b"".join(checked_chunks(digest, len(data), [data]))


def checked_chunks(digest: str, size: int, chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The chunks, ending in VerificationFailed unless they were the blob."""
    hashed, missing = sha256(), size
    for chunk in chunks:
        missing -= len(chunk)
        if missing < 0:
            break
        hashed.update(chunk)
        yield chunk
    if missing or f"sha256:{hashed.hexdigest()}" != digest:
        raise VerificationFailed(f"blob {digest} does not match its digest")


def content_size(content: Content) -> int:
    return len(content) if isinstance(content, bytes) else content.stat().st_size


def content_chunks(content: Content) -> Iterator[bytes]:
    size = limits.MIB
    if isinstance(content, bytes):
        yield from (content[start : start + size] for start in range(0, len(content), size))
        return
    with content.open("rb") as file:
        yield from iter(lambda: file.read(size), b"")
