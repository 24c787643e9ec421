"""Taking another log's cosignatures into a verified copy. A fault in them never fails the copy."""

from collections import defaultdict
from contextlib import suppress

from ledger.base import limits
from ledger.base.errors import LedgerError, Unavailable, VerificationFailed
from ledger.log import Log, head_of
from ledger.signing.cosignature import Cosigner
from ledger.store.store import Store
from ledger.witnessing.buckets import SIZES, Bucket, bucket_path
from ledger.witnessing.cosigned import Cosigned, checker
from ledger.witnessing.quorum import is_ahead


def take_cosigned(source: Log, store: Store) -> str | None:
    """Add those that `store` lacks and that hold for its tree. Returns a warning, if one is due.

    It takes no lock while it waits for the source.
    """
    faults: list[str] = []
    try:
        if buckets := source.cosigned():
            _Intake(store, faults).take(buckets)
    except (LedgerError, OSError) as error:
        faults.append(str(error))
    if not faults:
        return None
    more = f" (and {len(faults) - 1:,} more)" if len(faults) > 1 else ""
    return f"some cosignatures were left out: {faults[0]}{more}"


class _Intake:
    """A host can make up witnesses at will, so their number is limited."""

    def __init__(self, store: Store, faults: list[str]) -> None:
        self._kept, self._faults, self._head = store.cosignatures, faults, head_of(store)
        self._check = checker(store.facts().ledger.verifiers, self._head, store.hashes)
        self._witnesses: set[str] = set()

    def take(self, buckets: list[Bucket]) -> None:
        known = {*self._kept.stamps().items(), *self._kept.taken().items()}
        for bucket in buckets:
            is_in_tree = bucket.number * SIZES <= self._head.size
            if is_in_tree and (bucket.number, bucket.stamp) not in known:
                try:
                    self._take_bucket(bucket)
                except VerificationFailed as error:
                    self._faults.append(f"{bucket_path(bucket.number)}: {error}")

    def _take_bucket(self, bucket: Bucket) -> None:
        path, offered = bucket_path(bucket.number), bucket.read()
        self._faults += [f"{path}: a line is malformed"] * offered.malformed
        self._witnesses.update(self._kept.witnesses())
        held = defaultdict[int, dict[Cosigner, list[int]]](dict)  # times, by size and witness
        for each in self._kept.bucket(bucket.number).cosigned:
            held[each.size].setdefault(each.witness, []).append(each.time)
        passed, is_complete = [], True
        for each in offered.cosigned:
            if each.size // SIZES != bucket.number:
                self._faults.append(f"{path}: a line belongs in another file")
            elif each.size > self._head.size:  # the source has grown since its tree was copied
                is_complete = False
            elif is_ahead(each):  # or this host's clock is behind
                is_complete = False
                self._faults.append(f"{path}: a cosignature is dated in the future")
            elif _adds_to(held[each.size].get(each.witness), each.time):
                try:
                    passed.append(self._admitted(each, held[each.size]))
                except VerificationFailed as error:
                    self._faults.append(f"{path}: {error}")
        self._kept.keep(passed)
        if is_complete:
            with suppress(Unavailable):  # in a read-only copy; the mark only saves a request
                self._kept.mark_taken(bucket.number, offered.stamp)

    def _admitted(self, claim: Cosigned, of_its_size: dict[Cosigner, list[int]]) -> Cosigned:
        vkey = str(claim.witness)
        if vkey not in self._witnesses and len(self._witnesses) >= limits.WITNESSES_OF_A_LOG:
            raise VerificationFailed(f"the log has over {limits.WITNESSES_OF_A_LOG} witnesses")
        most = limits.WITNESSES_OF_A_CHECKPOINT
        if claim.witness not in of_its_size and len(of_its_size) >= most:
            raise VerificationFailed(f"size {claim.size} has over {most} witnesses")
        cosigned = self._check(claim)
        self._witnesses.add(vkey)
        of_its_size.setdefault(claim.witness, []).append(claim.time)
        return cosigned


def _adds_to(held: list[int] | None, time: int) -> bool:
    """Only a new first or last time would be kept."""
    return not held or not min(held) <= time <= max(held)
