"""One witness's cosignature of one checkpoint, as ledgers keep it and hand it on."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from ledger.base import limits
from ledger.base.errors import BadInput, VerificationFailed
from ledger.signing.cosignature import Cosigner, cosignatures
from ledger.signing.note import Verifier, only_lines_by, with_lines
from ledger.tlog.checkpoint import Checkpoint
from ledger.tlog.merkle import ReadHashes


class Cosigned(NamedTuple):
    """It names its witness's whole key, so that a copy can check it without a policy. Whether that
    key deserves belief is for each reader's policy to say."""

    size: int
    witness: Cosigner
    time: int  # seconds since 1970, by the witness's clock
    note: bytes  # the checkpoint, with the log's lines and this one cosignature


def cosigned_in(answer: bytes, signed: bytes, size: int, witness: Cosigner) -> Iterator[Cosigned]:
    """This witness's valid lines among `answer`, each on the log's checkpoint `signed` alone.

    Lines are judged one at a time. Together, a blank one could pass off other text as the note's.
    """
    for line in answer.split(b"\n")[: limits.NOTE_SIGNATURES]:
        with suppress(VerificationFailed):
            for time, valid in cosignatures(signed + line + b"\n", witness).items():
                yield Cosigned(size, witness, time, signed + valid)


def joined(cosigned: Iterable[Cosigned]) -> bytes:
    """One note, from one or more cosignatures of the same checkpoint."""
    first, *others = (each.note for each in cosigned)
    return with_lines(first, others)


def checker(
    keys: Sequence[Verifier], head: Checkpoint, read: ReadHashes
) -> Callable[[Cosigned], Cosigned]:
    """A function that holds cosignatures to a verified log, which has had these log keys.

    It returns the cosignature with every other line taken off its note, or raises
    VerificationFailed. `read` need not be trusted. Whether the time is believable is not judged.
    """

    @lru_cache(maxsize=64)  # the witnesses of one size share the answer
    def is_in_log(tree: Checkpoint) -> bool:
        return tree.origin == head.origin and tree.size > 0 and head.extends(tree, proven)

    def check(claim: Cosigned) -> Cosigned:
        try:
            tree = Checkpoint.claimed_by(claim.note)
        except BadInput as error:
            raise VerificationFailed(str(error)) from None
        signed = only_lines_by(claim.note, keys)
        if tree.size != claim.size or not signed.startswith(f"{tree.text()}\n".encode()):
            raise VerificationFailed(f"its note is not a plain checkpoint of size {claim.size}")
        if not is_in_log(tree):
            raise VerificationFailed(f"this log does not start with its tree of size {tree.size}")
        line = cosignatures(claim.note, claim.witness).get(claim.time)
        if not line:
            raise VerificationFailed(f"{claim.witness.name} did not cosign it at that time")
        return claim._replace(note=signed + line)

    proven = head.proven(read)
    return check
