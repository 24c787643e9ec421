"""Making proofs of one entry, and of an earlier tree. `ledger.replay.proofs` checks them."""

from typing import NamedTuple

from ledger.base.canonical import Json, canonical
from ledger.base.strict import b64
from ledger.jobs.anchor import Anchor, anchor_for
from ledger.log import Log, proven_entries
from ledger.opened.ledger import OpenLedger
from ledger.opened.witnessing import Witnessing
from ledger.tlog import merkle
from ledger.tlog.checkpoint import Checkpoint
from ledger.tlog.proof import ProofFile
from projections.answers import Witnessed


class EntryProof(NamedTuple):
    data: bytes
    existed_by: Witnessed | None  # as its cosignatures show


def prove_entry(opened: OpenLedger, witnessing: Witnessing, index: int, size: int) -> EntryProof:
    """With no cosignature of the entry, its checkpoint is the first of at least `size`.

    `extra` holds the entry's bytes, then a line of JSON for each rotation.
    """
    anchor = anchor_for(opened, witnessing, index + 1, unwitnessed=size)
    entry, path = _included(opened.store, anchor.head, index)
    extra = b"\n".join([entry, *map(canonical, _rotations(opened.store, anchor))])
    return EntryProof(ProofFile(extra, index, path, anchor.note).encode(), anchor.existed_by)


def prove_tree(
    opened: OpenLedger, witnessing: Witnessing, size: int
) -> tuple[Json, Witnessed | None]:
    """The proof, and the time by which its cosignatures show that the tree existed."""
    anchor = anchor_for(opened, witnessing, size, unwitnessed=size)
    head = anchor.head
    path = merkle.prove_consistency(size, head.size, head.proven(opened.store.hashes))
    proof = {
        "checkpoint": anchor.note.decode(),
        "consistency": [*map(b64, path)],
        "rotations": _rotations(opened.store, anchor),
    }
    return proof, anchor.existed_by


def _rotations(log: Log, anchor: Anchor) -> list[Json]:
    rotations: list[Json] = []
    for index in anchor.rotations:
        entry, path = _included(log, anchor.head, index)
        rotations.append({"index": index, "entry": entry.decode(), "path": [*map(b64, path)]})
    return rotations


def _included(log: Log, head: Checkpoint, index: int) -> tuple[bytes, list[bytes]]:
    """An entry's bytes and its inclusion path, both checked against `head`."""
    [entry] = proven_entries(log, head, index, index + 1)
    return entry.encode(), merkle.prove_inclusion(index, head.size, head.proven(log.hashes))
