"""Choosing the checkpoint that a proof is tied to.

An early cosigned one shows priority, but a proof is of use only if its reader accepts that
checkpoint's log key and witnesses.
"""

from itertools import islice
from typing import NamedTuple

from ledger.base import limits
from ledger.events.types import Type
from ledger.opened.ledger import OpenLedger
from ledger.opened.witnessing import Witnessing
from ledger.signing.note import is_signed_by
from ledger.tlog.checkpoint import Checkpoint
from ledger.witnessing import quorum
from ledger.witnessing.cosigned import Cosigned, joined
from ledger.witnessing.policy import WitnessPolicy
from projections.answers import Witnessed
from projections.queries.overview import log_keys
from projections.queries.witnessed import witnessed

_CANDIDATES = 12  # cosigned checkpoints that are compared, where no policy is given
_WORTH_A_WITNESS = 3600  # seconds of priority


class Anchor(NamedTuple):
    note: bytes
    head: Checkpoint
    rotations: list[int]  # the entries in it that rotate the log key
    existed_by: Witnessed | None


def anchor_for(opened: OpenLedger, witnessing: Witnessing, size: int, unwitnessed: int) -> Anchor:
    """A cosigned checkpoint of at least `size`, or else the first one of at least `unwitnessed`.

    It is one of the current key's, since a newcomer is given only that key. A policy that lists an
    earlier key allows an earlier checkpoint. If its quorum is not met yet, the proof is made as
    without a policy, and claims no time.
    """
    view, policy = opened.held_view(), witnessing.policy
    keys, rotations = log_keys(view), [act.entry for act in view.of_type(Type.ROTATED)]
    signs_from = dict(zip(keys, [1, *(entry + 1 for entry in rotations)], strict=True))
    current_from = signs_from[keys[-1]]
    cosigned: list[Cosigned] = []
    if policy:
        listed = [signs_from[key] for key in policy.logs if key in signs_from]
        cosigned = _first_met(witnessing, policy, max(size, min(listed, default=current_from)))
    cosigned = cosigned or _widely_cosigned(Witnessing(opened.store), max(size, current_from))
    if cosigned:
        held = [entry for entry in rotations if entry < cosigned[0].size]
        cosigned = _fitting_a_note(cosigned)
        # A verifier follows the rotations, and then wants the key that was in force at that size.
        if is_signed_by(note := joined(cosigned), keys[len(held)]):
            said = witnessed(quorum.existed_by(cosigned, policy), policy)
            return Anchor(note, Checkpoint.claimed_by(note), held, said)
    note = opened.store.signed_checkpoint(max(unwitnessed, current_from))
    return Anchor(note, Checkpoint.claimed_by(note), rotations, None)


def _first_met(witnessing: Witnessing, policy: WitnessPolicy, size: int) -> list[Cosigned]:
    """The cosignatures of the first checkpoint of at least that size that meets the quorum."""
    # No smaller one can: by this size, enough witnesses had each reached `size`.
    start = policy.met_by({each.witness: each.size for each in witnessing.first_covering(size - 1)})
    checkpoints = witnessing.checkpoints_from(start) if start else ()
    return next((cosigned for cosigned in checkpoints if quorum.existed_by(cosigned, policy)), [])


def _widely_cosigned(witnessing: Witnessing, size: int) -> list[Cosigned]:
    """The cosignatures of an early checkpoint that an unknown reader is likely to accept.

    A quorum that rules out forks is more than half of its witnesses, such as three of four. So the
    search starts where more than half had reached `size`. From there it takes the checkpoint with
    the most witnesses, but with over half in hand it gives up at most an hour for another.
    """
    reached = sorted(each.size for each in witnessing.first_covering(size - 1))
    if not reached:
        return []
    half = len(reached) // 2
    best: list[Cosigned] = []
    for cosigned in islice(witnessing.checkpoints_from(reached[half]), _CANDIDATES):
        if quorum.count_of(best) > half and cosigned[0].time > best[0].time + _WORTH_A_WITNESS:
            break
        best = max(best, cosigned, key=quorum.count_of)
        if quorum.count_of(best) == len(reached):
            break
    return best


def _fitting_a_note(cosigned: list[Cosigned]) -> list[Cosigned]:
    """Each witness's first, which dates the entries, and then its last while there is room."""
    first = quorum.one_each(cosigned).values()
    last = quorum.one_each(reversed(cosigned)).values()
    return [*dict.fromkeys([*first, *last])][: limits.WITNESSES_OF_A_CHECKPOINT]
