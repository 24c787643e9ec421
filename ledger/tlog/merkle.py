"""The RFC 6962 tree, as pure functions over stored hashes.

A node `(level, n)` is the root of the complete subtree over leaves `n << level` up to
`(n + 1) << level`. Complete subtrees never change, so they are all that is stored. Any other hash
is a fold of at most log2(size) of them: the tree of 11 leaves is (3, 0), (1, 4) and (0, 10).
"""

from collections.abc import Callable, Iterator, Sequence
from hashlib import sha256

Node = tuple[int, int]
ReadHashes = Callable[[Sequence[Node]], list[bytes]]
Span = tuple[int, int]

EMPTY_ROOT = sha256().digest()


def leaf_hash(entry: bytes) -> bytes:
    return sha256(b"\x00" + entry).digest()


def node_hash(left: bytes, right: bytes) -> bytes:
    return sha256(b"\x01" + left + right).digest()


def stored_count(size: int) -> int:
    """How many complete subtrees a tree of `size` leaves has."""
    return 2 * size - size.bit_count()


def stored_position(node: Node) -> int:
    """Where a node comes in the order that appending completes them."""
    level, n = node
    return stored_count(((n + 1) << level) - 1) + level


def completed_by(start: int, stop: int) -> Iterator[Node]:
    """The subtrees that appending these leaves completes, in stored order."""
    for index in range(start, stop):
        size = index + 1
        for level in range((size & -size).bit_length()):
            yield level, index >> level


def cover(start: int, stop: int) -> list[Node]:
    """The complete subtrees that tile a span of the tree, left to right."""
    nodes = []
    while start < stop:
        level = (stop - start).bit_length() - 1
        nodes.append((level, start >> level))
        start += 1 << level
    return nodes


def fold(hashes: Sequence[bytes]) -> bytes:
    """The hash of a span, from the hashes of its cover."""
    if not hashes:
        return EMPTY_ROOT
    result = hashes[-1]
    for left in reversed(hashes[:-1]):
        result = node_hash(left, result)
    return result


class Frontier:
    """The right edge of a tree: enough to append to it and to know its root."""

    def __init__(self, size: int = 0, hashes: Sequence[bytes] = ()) -> None:
        self.size = size
        self.hashes = list(hashes)

    @classmethod
    def read(cls, size: int, read: ReadHashes) -> "Frontier":
        return cls(size, read(cover(0, size)))

    def append(self, leaf: bytes) -> list[bytes]:
        """Add a leaf hash. Returns the hashes that it completes, in stored order."""
        completed = [leaf]
        carry = self.size
        while carry & 1:
            completed.append(node_hash(self.hashes.pop(), completed[-1]))
            carry >>= 1
        self.hashes.append(completed[-1])
        self.size += 1
        return completed

    def root(self) -> bytes:
        return fold(self.hashes)

    def copy(self) -> "Frontier":
        return Frontier(self.size, self.hashes)


def root_at(size: int, read: ReadHashes) -> bytes:
    return Frontier.read(size, read).root()


def check_nodes(
    nodes: Sequence[Node], size: int, root: bytes, read: ReadHashes
) -> list[bytes] | None:
    """The hashes of these subtrees, or None unless they are those of the tree with that root.

    It climbs from all of them at once to the tree's right edge, whose fold is the root. Besides
    the edge, only they and the siblings on their ways up are read: for (0, 2) and (0, 3) in a tree
    of 11 leaves, that is (1, 0) and (2, 1).
    """
    if any((n + 1) << level > size for level, n in nodes):
        return None
    edge = cover(0, size)
    parents: set[Node] = set()
    for level, n in nodes:
        while (level, n) not in edge and (level + 1, n >> 1) not in parents:
            level, n = level + 1, n >> 1
            parents.add((level, n))
    children = {(level - 1, 2 * n + side) for level, n in parents for side in (0, 1)}
    stored = list({*edge, *children} - parents)
    hashes = dict(zip(stored, read(stored), strict=True))
    for level, n in sorted(parents):
        hashes[level, n] = node_hash(hashes[level - 1, 2 * n], hashes[level - 1, 2 * n + 1])
    if fold([hashes[node] for node in edge]) != root:
        return None
    return [hashes[node] for node in nodes]


def prove_inclusion(index: int, size: int, read: ReadHashes) -> list[bytes]:
    return _span_hashes(_siblings((index, index + 1), size)[1], read)


def check_inclusion(
    leaf: bytes, index: int, size: int, proof: Sequence[bytes], root: bytes
) -> bool:
    if not 0 <= index < size:
        return False
    roots = _climb(leaf, index, _siblings((index, index + 1), size)[1], proof)
    return roots is not None and len(leaf) == 32 and roots[1] == root


def root_before(index: int, size: int, proof: Sequence[bytes]) -> bytes:
    """The root of the first `index` leaves, which a checked inclusion proof also fixes."""
    spans = _siblings((index, index + 1), size)[1]
    return fold([h for (start, _), h in zip(spans, proof, strict=True) if start < index][::-1])


def prove_consistency(old_size: int, size: int, read: ReadHashes) -> list[bytes]:
    if old_size == size:
        return []
    last, spans = _siblings((0, old_size), size)
    return _span_hashes([last, *spans] if last[0] else spans, read)


def check_consistency(
    old_size: int, old_root: bytes, size: int, root: bytes, proof: Sequence[bytes]
) -> bool:
    if not 0 < old_size <= size:
        return False
    if old_size == size:
        return not proof and old_root == root
    last, spans = _siblings((0, old_size), size)
    hashes = list(proof) if last[0] else [old_root, *proof]
    return bool(hashes) and _climb(hashes[0], last[0], spans, hashes[1:]) == (old_root, root)


def earlier_root(old_size: int, size: int, root: bytes, proof: Sequence[bytes]) -> bytes | None:
    """The root that this tree had at a smaller size, if the consistency proof alone shows it.

    From a power of two it never does, because such a proof leaves the old root out.
    """
    last, spans = _siblings((0, old_size), size)
    roots = _climb(proof[0], last[0], spans, proof[1:]) if proof and last[0] else None
    return roots[0] if roots and roots[1] == root else None


def _siblings(target: Span, size: int) -> tuple[Span, list[Span]]:
    """Descend to the largest subtree that lies in `target` and ends where it does.

    Returns that subtree, and its siblings on the way back up.
    """
    start, stop, spans = 0, size, []
    while start < target[0] or stop != target[1]:
        middle = start + (1 << (stop - start - 1).bit_length() - 1)
        if target[1] <= middle:
            spans.append((middle, stop))
            stop = middle
        else:
            spans.append((start, middle))
            start = middle
    return (start, stop), spans[::-1]


def _climb(
    first: bytes, at: int, spans: Sequence[Span], proof: Sequence[bytes]
) -> tuple[bytes, bytes] | None:
    """The roots of the tree that ends with the subtree `first`, and of the whole tree."""
    if len(proof) != len(spans) or any(len(sibling) != 32 for sibling in proof):
        return None
    prefix = whole = first
    for (start, _), sibling in zip(spans, proof, strict=True):
        if start < at:
            prefix, whole = node_hash(sibling, prefix), node_hash(sibling, whole)
        else:
            whole = node_hash(whole, sibling)
    return prefix, whole


def _span_hashes(spans: Sequence[Span], read: ReadHashes) -> list[bytes]:
    covers = [cover(*span) for span in spans]
    hashes = iter(read([node for nodes in covers for node in nodes]))
    return [fold([next(hashes) for _ in nodes]) for nodes in covers]
