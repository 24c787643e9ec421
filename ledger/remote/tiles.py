"""A `Log` and `Blobs` over C2SP tiles. Nothing read here is trusted until it has been replayed."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple, Protocol

from ledger.base import limits
from ledger.base.errors import BadEntry, BadInput, Unavailable, VerificationFailed
from ledger.events.entry import Entry
from ledger.log import Log, content_chunks, proven_entries
from ledger.signing.saved import conversion
from ledger.tlog import tiles
from ledger.tlog.checkpoint import Checkpoint
from ledger.tlog.merkle import Node, completed_by
from ledger.tlog.tiles import ENTRIES, WIDTH, Tile, blob_path
from ledger.witnessing import buckets


class FileHost(Protocol):
    is_cached: bool  # whether an answer may be an old one, or a file be on its way

    def chunks(self, path: str, *, fresh: bool = False) -> Iterator[bytes] | None:
        """A file in pieces of at most 1 MiB, or None if there is none.

        `fresh` asks the caches on the way not to answer in the host's place.
        """

    def close(self) -> None: ...


class FolderHost:
    is_cached = False

    def __init__(self, root: Path) -> None:
        self._root = root

    def chunks(self, path: str, *, fresh: bool = False) -> Iterator[bytes] | None:
        return content_chunks(self._root / path) if (self._root / path).is_file() else None

    def close(self) -> None:
        """A folder holds nothing open."""


class BundledEntries(NamedTuple):
    """A `StoredPage`: the bytes of each entry that could be read, and why the rest could not."""

    start: int
    data: list[bytes]
    fault: BadEntry | None

    def entries(self) -> Iterator[Entry]:
        for position, data in enumerate(self.data, self.start):
            yield Entry.decode(data, position)
        if self.fault:
            raise self.fault


class TileLog:
    def __init__(self, files: FileHost, label: str) -> None:
        self.files, self._label, self._size = files, label, 0
        self._largest_seen = 0
        self._tile = lru_cache(maxsize=16)(self._read_tile)

    def checkpoint(self, *, fresh: bool = False) -> bytes:
        """Also fixes the size at which tiles are read.

        `fresh` asks past any cache. So does a second request, if the log seems to have shrunk.
        """
        if (note := self._read("checkpoint", limits.NOTE, fresh=fresh)) is None:
            raise Unavailable(f"there is no ledger at {self._label}: it has no checkpoint")
        if cause := conversion(note):
            raise VerificationFailed(f"{self._label}/checkpoint is not as it was signed: {cause}")
        try:
            self._size = Checkpoint.claimed_by(note).size
        except BadInput as error:
            raise VerificationFailed(f"{self._label}/checkpoint: {error}") from None
        if self._size < self._largest_seen and self.files.is_cached and not fresh:
            return self.checkpoint(fresh=True)
        self._tile.cache_clear()
        self.expect([note])
        return note

    def expect(self, seen: Iterable[bytes | None]) -> None:
        """Name checkpoints that were seen here before."""
        sizes = [Checkpoint.claimed_by(note).size for note in seen if note]
        self._largest_seen = max([self._largest_seen, *sizes])

    def session(self) -> AbstractContextManager[None]:
        """Tiles never change, and `checkpoint` fixes the size."""
        return nullcontext()

    def entries(self, start: int, stop: int) -> list[Entry]:
        return list(self.page(start, stop).entries())

    def page(self, start: int, stop: int) -> BundledEntries:
        found: list[bytes] = []
        try:
            found.extend(self._leaf_data(start, stop))
        except BadEntry as fault:
            return BundledEntries(start, found, fault)
        return BundledEntries(start, found, None)

    page_for_worker = page  # a worker cannot fetch tiles

    def checkpoints(self, after: int, upto: int) -> dict[int, bytes]:
        """Only the latest is published."""
        return {}

    def stored_hashes(self, start: int, stop: int) -> list[bytes | None]:
        """Tiles hold every eighth level of the tree."""
        return [
            None if level % tiles.HEIGHT else tiles.hash_of((level, n), self._size, self._tile)
            for level, n in completed_by(start, stop)
        ]

    def _leaf_data(self, start: int, stop: int) -> Iterator[bytes]:
        for first in range(start - start % WIDTH, stop, WIDTH):
            tile = Tile.holding(ENTRIES, first, self._size)
            bundle = tiles.unpack(self._tile(tile))
            for position in range(first, min(stop, tile.span.stop)):
                try:
                    data = next(bundle)
                except (StopIteration, BadInput):
                    raise BadEntry(
                        max(position, start), f"it is missing from {tile.path}"
                    ) from None
                if position >= start:
                    yield data
            if stop >= tile.span.stop and _has_more(bundle):
                raise BadEntry(tile.span.stop - 1, f"{tile.path} goes on after it")

    def hashes(self, nodes: Sequence[Node]) -> list[bytes]:
        return [tiles.hash_of(node, self._size, self._tile) for node in nodes]

    def cosigned(self) -> list[buckets.Bucket]:
        """A host with no index has none. Buckets past the last `checkpoint` are left out."""
        stamps = buckets.parse_index(self._read(buckets.INDEX, limits.COSIGNED_INDEX) or b"")
        return [
            buckets.Bucket(number, stamp, partial(self._read_bucket, number, stamp))
            for number, stamp in sorted(stamps.items(), reverse=True)
            if number * buckets.SIZES <= self._size
        ]

    def _read_bucket(self, number: int, stamp: str) -> buckets.BucketContents:
        path = buckets.bucket_path(number)
        data = self._read(path, limits.COSIGNED_BUCKET)
        if self.files.is_cached and (data is None or buckets.stamp_of(data) != stamp):
            data = self._read(path, limits.COSIGNED_BUCKET, fresh=True)
        if data is None:
            raise VerificationFailed(f"{self._label} lists it, and does not serve it")
        return buckets.parse_bucket(data)

    def chunks(self, digest: str) -> Iterator[bytes] | None:
        return self.files.chunks(blob_path(digest))

    def withholds(self, digest: str) -> bool:
        return True

    def close(self) -> None:
        self.files.close()

    def _read_tile(self, tile: Tile) -> bytes:
        data = self._find(tile, fresh=False)
        if data is None and self.files.is_cached:  # a cache may remember that it was missing
            data = self._find(tile, fresh=True)
            if data is None:
                raise Unavailable(
                    f"{self._label} does not serve {tile.path}, which its checkpoint needs; "
                    "an upload may be unfinished, or the file may not be public"
                )
        if data is None or (tile.level != ENTRIES and len(data) != 32 * tile.width):
            first = tile.span.start << tiles.HEIGHT * max(tile.level, 0)
            raise BadEntry(first, f"{tile.path} is missing or has the wrong length")
        return data

    def _find(self, tile: Tile, *, fresh: bool) -> bytes | None:
        """A host may drop a partial tile once the full one exists."""
        limit = WIDTH * (limits.ENTRY + 2 if tile.level == ENTRIES else 32)
        data = self._read(tile.path, limit, fresh=fresh)
        if data is not None or tile.width == WIDTH:
            return data
        full = self._read(tile._replace(width=WIDTH).path, limit, fresh=fresh)
        return full and _cut(full, tile)

    def _read(self, path: str, limit: int, *, fresh: bool = False) -> bytes | None:
        if (chunks := self.files.chunks(path, fresh=fresh)) is None:
            return None
        data = bytearray()
        for chunk in chunks:
            data += chunk
            if len(data) > limit:
                raise VerificationFailed(f"{self._label}/{path} is longer than it can be")
        return bytes(data)


def tile_data(log: Log, head: Checkpoint, tile: Tile) -> bytes:
    """A tile's bytes, from any log. What the tree of `head` does not hold is never handed on."""
    if tile.level != ENTRIES:
        return b"".join(head.proven(log.hashes)(tile.nodes()))
    entries = proven_entries(log, head, tile.span.start, tile.span.stop)
    return tiles.pack(entry.encode() for entry in entries)


def _cut(full: bytes, tile: Tile) -> bytes:
    if tile.level != ENTRIES:
        return full[: 32 * tile.width]
    try:
        return tiles.pack(list(tiles.unpack(full))[: tile.width])
    except BadInput:
        return b""  # in which every entry is found to be missing


def _has_more(bundle: Iterator[bytes]) -> bool:
    try:
        return next(bundle, None) is not None
    except BadInput:
        return True
