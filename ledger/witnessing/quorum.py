"""What checked cosignatures show: when entries existed, and when a checkpoint was last seen.

With a policy, its quorum must speak. With none, any one witness will do. That is weak, since
whoever runs the ledger chose those witnesses and may have made them up.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from ledger.base import times
from ledger.signing.cosignature import Cosigner
from ledger.witnessing.cosigned import Cosigned
from ledger.witnessing.policy import WitnessPolicy


class QuorumMet(NamedTuple):
    """The first `size` entries, a time for them, and the cosignatures that this rests on."""

    size: int
    time: int  # seconds since 1970
    cosigned: list[Cosigned]  # one for each witness


def is_ahead(cosigned: Cosigned) -> bool:
    """One that is dated in the future would keep a log looking fresh, so it does not count."""
    return cosigned.time * 1000 > times.latest_believable()


def counting(cosigned: Iterable[Cosigned], policy: WitnessPolicy | None) -> list[Cosigned]:
    """Those that a reader with this policy listens to, the earliest first."""
    known = {witness.cosigner for witness in policy.witnesses} if policy else None
    heard = [each for each in cosigned if known is None or each.witness in known]
    return sorted((c for c in heard if not is_ahead(c)), key=lambda c: (c.time, c.witness))


def existed_by(cosigned: Iterable[Cosigned], policy: WitnessPolicy | None) -> QuorumMet | None:
    """The earliest time by which the quorum had seen an entry that all these checkpoints hold.

    Each witness vouches for the entry on its own, so they need not have cosigned the same size.
    """
    first = one_each(counting(cosigned, policy))
    spoke_at = {witness: each.time for witness, each in first.items()}
    time = policy.met_by(spoke_at) if policy else min(spoke_at.values(), default=None)
    if time is None:
        return None
    in_time = [each for each in first.values() if each.time <= time]
    return QuorumMet(
        min(each.size for each in in_time), time, in_time if policy else [*first.values()]
    )


def last_seen(cosigned: Iterable[Cosigned], policy: WitnessPolicy | None) -> QuorumMet | None:
    """The latest time at which the quorum knew no larger tree. All are of one checkpoint."""
    last = one_each(reversed(counting(cosigned, policy)))
    spoke_at = {witness: each.time for witness, each in last.items()}
    time = policy.met_since(spoke_at) if policy else max(spoke_at.values(), default=None)
    if time is None:
        return None
    speakers = sorted(last.values())
    return QuorumMet(speakers[0].size, time, speakers)


def dated_spans(
    cosigned: Iterable[Cosigned], policy: WitnessPolicy | None
) -> Iterator[tuple[range, QuorumMet]]:
    """The entries that each cosigned checkpoint adds, and when they existed by. The last first."""
    checkpoints = by_size(counting(cosigned, policy))
    sizes = sorted(checkpoints, reverse=True)
    first: list[Cosigned] = []  # each witness's earliest, of this size or a larger one
    for stop, start in pairwise([*sizes, 0]):
        first = [*one_each(counting(first + checkpoints[stop], policy)).values()]
        if met := existed_by(first, policy):
            yield range(start, stop), met


def by_size(cosigned: Iterable[Cosigned]) -> dict[int, list[Cosigned]]:
    checkpoints = defaultdict[int, list[Cosigned]](list)
    for each in cosigned:
        checkpoints[each.size].append(each)
    return checkpoints


def count_of(cosigned: Iterable[Cosigned]) -> int:
    """How many witnesses made these. One key under two names is one witness."""
    return len({each.witness.key for each in cosigned})


def one_each(cosigned: Iterable[Cosigned]) -> dict[Cosigner, Cosigned]:
    """The first of each witness, in the order given."""
    found: dict[Cosigner, Cosigned] = {}
    for each in cosigned:
        found.setdefault(each.witness, each)
    return found
