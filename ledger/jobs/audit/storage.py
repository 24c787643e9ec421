"""Checking what lies beside the log against a replay of it: blobs and facts."""

from collections.abc import Iterable
from typing import NamedTuple

from ledger.base.errors import BadEntry, BadInput, VerificationFailed
from ledger.events.text import unseal
from ledger.log import Blobs, checked_chunks
from ledger.rules import admission
from ledger.rules.fact_values import BlobFact
from ledger.rules.facts import DamagedFact
from ledger.store.replay_cache import ReplayCache
from ledger.store.store import Store
from ledger.tlog.merkle import stored_count


class CheckedBlobs(NamedTuple):
    counts: dict[str, int]  # how many were checked, erased and withheld
    refused: dict[str, str]  # each text that admission would refuse today, and why


def check_blobs(held: Blobs, blobs: Iterable[tuple[str, BlobFact]]) -> CheckedBlobs:
    counts, refused = {"checked": 0, "erased": 0, "withheld": 0}, {}
    for digest, known in blobs:
        chunks = held.chunks(digest)
        if known.erased:
            if chunks is not None:
                raise BadEntry(known.erased, f"blob {digest}, which it erased, is still here")
            counts["erased"] += 1
        elif chunks is not None:
            if cause := _check_blob(digest, known, chunks):
                refused[digest] = cause
            counts["checked"] += 1
        elif not known.public and held.withholds(digest):
            counts["withheld"] += 1
        else:
            raise VerificationFailed(f"blob {digest} is missing, and no entry erased it")
    return CheckedBlobs(counts, refused)


def check_store(store: Store, cache: ReplayCache, size: int) -> None:
    if store.row_counts() != (size, stored_count(size)):
        raise BadEntry(size, "the store holds entries or hashes that no checkpoint covers")
    key = b""
    while True:
        replayed, stored = cache.facts.after(key, 4096), store.facts_after(key, 4096)
        if replayed != stored:
            differing = {*replayed} ^ {*stored}
            first = min((name for name, _ in differing if isinstance(name, bytes)), default=key)
            raise VerificationFailed(str(DamagedFact(first)))
        if not replayed:
            return
        key = replayed[-1][0]


def _check_blob(digest: str, known: BlobFact, chunks: Iterable[bytes]) -> str | None:
    """Returns why admission would refuse it today, if it would."""
    checked = checked_chunks(digest, known.size, chunks)
    if not known.author:
        for _ in checked:  # a file may be large, and only its digest matters
            pass
        return None
    try:
        text = unseal(b"".join(checked))
    except BadInput as error:
        raise VerificationFailed(f"blob {digest} is not text within the limits: {error}") from None
    try:
        admission.check_text(text)
    except BadInput as error:
        return str(error)
    return None
