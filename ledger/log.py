"""The three seams of the ledger: everything reads a `Log` and `Blobs`, and writes to a `Sink`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

from ledger.base.canonical import digest_bytes
from ledger.base.errors import VerificationFailed
from ledger.events.entry import Entry
from ledger.tlog.checkpoint import Checkpoint
from ledger.tlog.merkle import Node

if TYPE_CHECKING:
    from ledger.rules.proposal import Checked

Content = bytes | Path
"""A blob on its way in: its bytes, or a file that holds them."""

PAGE = 1024
"""Entries that are read, checked or projected at a time."""


class Log(Protocol):
    def checkpoint(self) -> bytes:
        """The latest signed checkpoint."""

    def entries(self, start: int, stop: int) -> list[Entry]:
        """Entries `start` up to `stop`. Raises BadEntry for the first missing or damaged one."""

    def hashes(self, nodes: Sequence[Node]) -> list[bytes]:
        """The stored hash of each complete subtree."""


class Blobs(Protocol):
    def chunks(self, digest: str) -> Iterator[bytes] | None:
        """A blob's bytes, unchecked, or None if it is not here."""

    def withholds(self, digest: str) -> bool:
        """Whether this is a copy that was never given the blob, should it be private."""


@dataclass(frozen=True, slots=True)
class Receipt:
    """What became of one event."""

    event_id: str
    outcome: Literal["appended", "known", "unchanged"]
    index: int | None
    note: str | None = None


class Sink(Protocol):
    def append(self, events: "Sequence[Checked]", blobs: Mapping[str, Content]) -> list[Receipt]:
        """Commit the events together, durably, or raise and commit none."""


def pages(start: int, stop: int) -> Iterator[tuple[int, int]]:
    """Spans that cover `start` up to `stop`, cut at multiples of PAGE."""
    while start < stop:
        end = min(start - start % PAGE + PAGE, stop)
        yield start, end
        start = end


def leaves(log: Log, start: int, stop: int) -> list[bytes]:
    return log.hashes([(0, index) for index in range(start, stop)])


def head_of(log: Log) -> Checkpoint:
    """What the latest checkpoint says, with no check of who signed it."""
    return Checkpoint.claimed_by(log.checkpoint())


def ledger_id(log: Log) -> str:
    return "sha256:" + leaves(log, 0, 1)[0].hex()


def read_blob(blobs: Blobs, digest: str) -> bytes | None:
    """A whole blob, checked against its digest."""
    if (chunks := blobs.chunks(digest)) is None:
        return None
    data = b"".join(chunks)
    if digest_bytes(data) != digest:
        raise VerificationFailed(f"blob {digest} does not match its digest")
    return data


def content_chunks(content: Content, size: int = 1 << 20) -> Iterator[bytes]:
    if isinstance(content, bytes):
        yield from (content[start : start + size] for start in range(0, len(content), size))
        return
    with content.open("rb") as file:
        yield from iter(lambda: file.read(size), b"")
