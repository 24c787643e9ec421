"""One witness's cosignature of one checkpoint, as ledgers keep it and hand it on."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ledger.signing.cosignature import Cosigner, cosignatures
from ledger.signing.note import with_lines


class Cosigned(NamedTuple):
    """It names its witness's whole key, so that a copy can check it without a policy. Whether that
    key deserves belief is for each reader's policy to say."""

    size: int
    witness: Cosigner
    time: int  # seconds since 1970, by the witness's clock
    note: bytes  # the checkpoint, with the log's lines and this one cosignature


def cosigned_in(answer: bytes, signed: bytes, size: int, witness: Cosigner) -> Iterator[Cosigned]:
    """This witness's valid lines among `answer`, each on the log's checkpoint `signed` alone.

    Raises VerificationFailed if a line of the witness's is invalid, or `answer` is malformed.
    """
    for time, line in cosignatures(signed + answer, witness).items():
        yield Cosigned(size, witness, time, signed + line)


def joined(cosigned: Iterable[Cosigned]) -> bytes:
    """One note, from one or more cosignatures of the same checkpoint."""
    first, *others = (each.note for each in cosigned)
    return with_lines(first, others)
