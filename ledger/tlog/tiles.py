"""C2SP tiles: where hashes and entries lie as static files, and how they are packed.

A hash tile of level L holds up to 256 roots of subtrees of 256**L leaves. An entry bundle holds
the entries of the level-0 tile with its number.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from ledger.base.errors import BadInput
from ledger.tlog.merkle import Node, node_hash

HEIGHT, WIDTH = 8, 256
ENTRIES = -1  # the level of an entry bundle

_PATH = re.compile(r"tile/(entries|[0-7])/((?:x[0-9]{3}/){0,5}[0-9]{3})(?:\.p/([0-9]{1,3}))?")


class Tile(NamedTuple):
    level: int
    number: int
    width: int

    @classmethod
    def holding(cls, level: int, position: int, size: int) -> "Tile":
        """The tile with the `position`th hash or entry of a level, in a tree of `size` leaves."""
        number = position // WIDTH
        return cls(level, number, min(WIDTH, _count(level, size) - number * WIDTH))

    @classmethod
    def parse(cls, path: str) -> "Tile | None":
        if not (found := _PATH.fullmatch(path)):
            return None
        level = ENTRIES if found[1] == "entries" else int(found[1])
        tile = cls(level, int(re.sub(r"\D", "", found[2])), int(found[3] or WIDTH))
        return tile if 0 < tile.width <= WIDTH and tile.path == path else None

    @property
    def path(self) -> str:
        *upper, last = (f"{int(group):03}" for group in f"{self.number:,}".split(","))
        name = "/".join([*(f"x{group}" for group in upper), last])
        level = "entries" if self.level == ENTRIES else self.level
        return f"tile/{level}/{name}" + (f".p/{self.width}" if self.width < WIDTH else "")

    @property
    def span(self) -> range:
        return range(self.number * WIDTH, self.number * WIDTH + self.width)

    def fits(self, size: int) -> bool:
        return self.span.stop <= _count(self.level, size)

    def nodes(self) -> list[Node]:
        return [(self.level * HEIGHT, n) for n in self.span]


def new_tiles(old_size: int, size: int) -> Iterator[Tile]:
    """What a tree of `size` leaves needs that one of `old_size` did not have."""
    level = ENTRIES
    while (count := _count(level, size)) > (old := _count(level, old_size)):
        for position in range(old - old % WIDTH, count, WIDTH):
            yield Tile.holding(level, position, size)
        level += 1


def hash_of(node: Node, size: int, read: Callable[[Tile], bytes]) -> bytes:
    """A complete subtree's root, from the one tile that holds its base."""
    level, above = divmod(node[0], HEIGHT)
    first = node[1] << above
    data, start = read(Tile.holding(level, first, size)), first % WIDTH
    hashes = [data[32 * n : 32 * n + 32] for n in range(start, start + (1 << above))]
    while len(hashes) > 1:
        hashes = list(map(node_hash, hashes[::2], hashes[1::2]))
    return hashes[0]


def pack(entries: Iterable[bytes]) -> bytes:
    return b"".join(len(entry).to_bytes(2) + entry for entry in entries)


def unpack(bundle: bytes) -> Iterator[bytes]:
    """Raises BadInput on reaching an entry that is cut short."""
    position = 0
    while position < len(bundle):
        end = position + 2 + int.from_bytes(bundle[position : position + 2])
        if end > len(bundle):
            raise BadInput("the entry bundle ends early")
        yield bundle[position + 2 : end]
        position = end


def _count(level: int, size: int) -> int:
    return size >> HEIGHT * max(level, 0)


def blob_path(digest: str) -> str:
    """Where a public blob lies beside the tiles."""
    return f"blobs/{digest[7:9]}/{digest[7:]}"
