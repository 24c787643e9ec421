"""Whether a witness may cosign a checkpoint, given the last one that it cosigned of that log."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Literal, NamedTuple

from ledger.base.errors import BadInput, VerificationFailed
from ledger.signing.note import Verifier, open_note, signature_line, signatures_by
from ledger.tlog.checkpoint import Checkpoint
from ledger.tlog.merkle import EMPTY_ROOT, check_consistency, earlier_root
from ledger.witnessing.protocol import AddCheckpoint

Conflict = Literal["fork", "unproven"]
"""A fork shows that the log's key signed two histories. An unproven checkpoint came with a proof
that fails, which is also what anyone gets by sending an honest checkpoint with a wrong proof."""


class OfferedCheckpoint(NamedTuple):
    """A request whose checkpoint a known log signed."""

    request: AddCheckpoint  # its note has the log's own lines only
    checkpoint: Checkpoint
    text: str  # of the checkpoint, with any extension lines


class WitnessRefusal(NamedTuple):
    status: HTTPStatus
    reason: str


def read_offer(
    body: bytes, logs: Mapping[str, Sequence[Verifier]]
) -> OfferedCheckpoint | WitnessRefusal:
    """`logs` has the keys that the witness holds for each origin."""
    try:
        request = AddCheckpoint.parse(body)
        checkpoint = Checkpoint.claimed_by(request.note)
        if checkpoint.origin not in logs:
            return WitnessRefusal(
                HTTPStatus.NOT_FOUND, "this witness does not know that log's origin"
            )
        signatures = {
            key: signatures_by(request.note, key.name, key.key_id)[1]
            for key in logs[checkpoint.origin]
        }
    except (BadInput, VerificationFailed) as error:
        return WitnessRefusal(HTTPStatus.BAD_REQUEST, str(error))

    signers = [key for key, found in signatures.items() if found]
    if not signers:
        return WitnessRefusal(
            HTTPStatus.FORBIDDEN, "no key that this witness holds for the log signed it"
        )
    try:
        for key in signers:
            text = open_note(request.note, key)
    except VerificationFailed as error:
        return WitnessRefusal(HTTPStatus.FORBIDDEN, str(error))
    lines = (signature_line(key.name, key.key_id + signatures[key][0]) for key in signers)
    note = f"{text}\n".encode() + b"".join(lines)
    return OfferedCheckpoint(request._replace(note=note), checkpoint, text)


def refusal_of(offer: OfferedCheckpoint, latest: Checkpoint | None) -> WitnessRefusal | None:
    """None means that the offered tree extends `latest`. The order of checks is tlog-witness's."""
    old, proof, new = offer.request.old, offer.request.proof, offer.checkpoint
    held = latest.size if latest else 0
    if old > new.size:
        return WitnessRefusal(
            HTTPStatus.BAD_REQUEST, "the old size is larger than the checkpoint's"
        )
    if old != held:
        return WitnessRefusal(HTTPStatus.CONFLICT, str(held))

    if new.size == 0 and new.root != EMPTY_ROOT:
        reason = "a tree of size 0 must have the empty root"
    elif proof and old in (0, new.size):
        reason = "the proof must be empty if the old size is 0 or the checkpoint's"
    elif not latest or old == 0 or check_consistency(old, latest.root, new.size, new.root, proof):
        return None
    elif old == new.size:
        reason = f"this witness has cosigned another root at size {old}"
    else:
        reason = f"the proof does not show that this tree extends the one cosigned at size {old}"
    return WitnessRefusal(HTTPStatus.UNPROCESSABLE_ENTITY, reason)


def conflict_of(offer: OfferedCheckpoint, latest: Checkpoint) -> Conflict | None:
    """What the offer says against the log, whichever status it is refused with."""
    old, proof, new = offer.request.old, offer.request.proof, offer.checkpoint
    if new.size == latest.size:
        return None if new.root == latest.root else "fork"
    if not 0 < old == latest.size < new.size:
        return None
    if check_consistency(old, latest.root, new.size, new.root, proof):
        return None
    return "fork" if earlier_root(old, new.size, new.root, proof) else "unproven"
