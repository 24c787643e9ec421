"""Checking proofs, which need only the log's first key: of one entry, and of an earlier tree.

Each carries the log-key rotations as entries with their inclusion paths. A rotation counts only if
the old key signed it for the very root that the path shows before it.
"""

from collections.abc import Sequence
from typing import Literal

import orjson

from ledger.base.errors import BadInput, VerificationFailed
from ledger.base.strict import b64, unb64
from ledger.events.entry import Entry
from ledger.events.rotation import hands_over
from ledger.events.types import Type
from ledger.reports import Verified
from ledger.rules.form import WellFormed, open_event
from ledger.signing.note import Verifier, open_note
from ledger.tlog import merkle
from ledger.tlog.checkpoint import Checkpoint
from ledger.tlog.proof import ProofFile


def verify_entry(data: bytes, key: Verifier, trust: Literal["given", "ledger"]) -> Verified:
    proof = ProofFile.parse(data)
    entry, *rest = proof.extra.split(b"\n")
    try:
        rotations = [orjson.loads(line) for line in rest]
    except ValueError:
        raise VerificationFailed("the proof's rotations are malformed") from None
    head = _open(proof.note, key, rotations)
    event = _included(entry, proof.position, proof.path, head)
    return Verified(
        kind="proof",
        origin=head.origin,
        size=head.size,
        root=b64(head.root),
        vkey=str(key),
        trust=trust,
        proves=f"entry {proof.position} ({event.proposal.type}) is included in this log",
        does_not_prove="that the run was never retracted, superseded, barred or voided, "
        "or that it is true",
        entry=proof.position,
        run=event.body.get("run"),
        manifest=event.body.get("manifest"),
    )


def verify_tree(proof: object, tree: Checkpoint, key: Verifier) -> bytes:
    """Returns the signed checkpoint that the proof ties the tree to."""
    match proof:
        case {"checkpoint": str(note), "consistency": list(path), "rotations": list(rotations)}:
            head = _open(note.encode(), key, rotations)
            if head.origin == tree.origin and merkle.check_consistency(
                tree.size, tree.root, head.size, head.root, _hashes(path)
            ):
                return note.encode()
    raise VerificationFailed("the proof does not tie the snapshot's root to a signed checkpoint")


def _open(note: bytes, key: Verifier, rotations: Sequence[object]) -> Checkpoint:
    """The checkpoint, if `key` or the last key that it handed over to signed it."""
    try:
        head = Checkpoint.claimed_by(note)
    except BadInput as error:
        raise VerificationFailed(f"the checkpoint: {error}") from None
    for rotation in rotations:
        match rotation:
            case {"index": int(index), "entry": str(data), "path": list(path)}:
                event = _included(data.encode(), index, hashes := _hashes(path), head)
            case _:
                raise VerificationFailed("the proof's rotations are malformed")
        body = event.body
        if event.proposal.type is Type.ROTATED and hands_over(key, body):
            before = b64(merkle.root_before(index, head.size, hashes))
            if (body["size"], body["root"]) != (index, before):
                raise VerificationFailed(f"the rotation in entry {index} was for another history")
            key = Verifier(key.name, body["key"])
    try:
        open_note(note, key)
    except VerificationFailed as error:
        raise VerificationFailed(f"the checkpoint: {error}") from None
    if head.origin != key.name:
        raise VerificationFailed(f"the checkpoint is of {head.origin}, not of {key.name}")
    return head


def _included(data: bytes, index: int, path: Sequence[bytes], head: Checkpoint) -> WellFormed:
    if not merkle.check_inclusion(merkle.leaf_hash(data), index, head.size, path, head.root):
        raise VerificationFailed(f"the entry is not at index {index} of the signed tree")
    try:
        return open_event(Entry.decode(data, index).envelope)
    except BadInput as error:
        raise VerificationFailed(f"entry {index}: {error}") from None


def _hashes(path: Sequence[object]) -> list[bytes]:
    try:
        return [unb64(str(item), 32) for item in path]
    except BadInput:
        raise VerificationFailed("the proof holds a malformed hash") from None
