"""Gathering the cosignatures of a replayed log: those that it stores, and those of its witnesses.

A host answers for what it serves, so a bad cosignature there fails the audit. A witness that says
nothing useful is only noted, or any one of them could fail an honest log.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from ledger.base.background import all_at_once
from ledger.base.errors import LedgerError, VerificationFailed
from ledger.log import Log
from ledger.replay.trust import Conflict, require_extension
from ledger.signing.cosignature import cosignatures
from ledger.signing.note import Verifier, is_signed_by
from ledger.store.store import Store
from ledger.tlog.checkpoint import Checkpoint
from ledger.witnessing.buckets import SIZES, BucketContents, bucket_path
from ledger.witnessing.cosigned import Cosigned, checker
from ledger.witnessing.policy import ListedWitness, WitnessPolicy

PATIENCE = 10.0  # seconds, for one witness's whole answer


class Replayed(NamedTuple):
    """A log that has been replayed up to `head`, and the log keys that it has had."""

    log: Log
    head: Checkpoint
    keys: Sequence[Verifier]

    def binds(self, note: bytes, which: str) -> bool:
        """Whether a log key signed the note. Raises Conflict if so, and the log contradicts it."""
        if not any(is_signed_by(note, key) for key in self.keys):
            return False
        require_extension(self.head, note, which, self.log.hashes)
        return True


def stored(replayed: Replayed) -> Iterator[Cosigned]:
    """All that the log keeps, without their notes. Raises VerificationFailed for a bad one."""
    log, head, keys = replayed
    check = checker(keys, head, log.hashes)
    for claim in _claims(log, head):
        try:
            yield check(claim)._replace(note=b"")
        except VerificationFailed as error:
            replayed.binds(claim.note, f"that is stored as cosigned by {claim.witness.name}")
            raise VerificationFailed(
                f"the stored cosignature of size {claim.size} by {claim.witness.name}: {error}"
            ) from None


def _claims(log: Log, head: Checkpoint) -> Iterator[Cosigned]:
    if isinstance(log, Store):
        # Its list of buckets could leave one out, so every row is read. It is read in the same
        # session as `head`, so a larger size is a sign that entries were removed.
        kept = log.cosignatures
        if kept.witnesses():
            yield from kept.between(-(2**63), 0)
            for start in range(0, head.size + 1, SIZES):
                yield from kept.between(start, min(start + SIZES, head.size + 1))
            yield from kept.between(head.size + 1, 2**63 - 1)
        return
    for bucket in log.cosigned():
        # A published log may have grown since `head` was read.
        yield from (c for c in _read(bucket.number, bucket.read).cosigned if c.size <= head.size)


def _read(number: int, read: Callable[[], BucketContents]) -> BucketContents:
    try:
        contents = read()
    except VerificationFailed as error:
        raise VerificationFailed(f"{bucket_path(number)}: {error}") from None
    if contents.malformed:
        raise VerificationFailed(f"{bucket_path(number)} holds a malformed cosignature")
    return contents


def ask(
    policy: WitnessPolicy, origin: str, remark: Callable[[str], None]
) -> dict[ListedWitness, bytes]:
    """Each witness's latest checkpoint of the log, unchecked."""
    from ledger.remote.witness import latest_cosigned  # it loads the HTTP client

    def checkpoint_at(url: str) -> bytes | LedgerError:
        try:
            note = latest_cosigned(url, origin, PATIENCE)
            Checkpoint.claimed_by(note)
        except LedgerError as error:
            return error
        return note

    asking = {w: partial(checkpoint_at, w.url) for w in policy.witnesses if w.url}
    heard = dict(all_at_once(asking, PATIENCE))
    answers = {}
    for witness in policy.witnesses:
        answer = heard.get(witness, "it gave no answer in time")
        if witness not in asking:
            remark(f"the witness {witness.name} was not asked: the policy gives no URL for it")
        elif isinstance(answer, bytes):
            answers[witness] = answer
        else:
            remark(f"the witness {witness.name} gave no checkpoint: {answer}")
    return answers


def answered(
    replayed: Replayed,
    answers: dict[ListedWitness, bytes],
    excuse: Callable[[ListedWitness, bytes], str | None],
    remark: Callable[[str], None],
) -> Iterator[Cosigned]:
    """The witnesses' own lines on their answers.

    Raises Conflict if the log contradicts one, unless `excuse` has a reason why that is no fault.
    """
    for witness, note in answers.items():
        try:
            is_ours = replayed.binds(note, f"that the witness {witness.name} holds")
        except Conflict:
            if not (reason := excuse(witness, note)):
                raise
            remark(reason)
            continue
        if not is_ours:
            remark(f"the witness {witness.name} gave a checkpoint that no key of this log signed")
            continue
        times: dict[int, bytes] = {}
        with suppress(VerificationFailed):
            times = cosignatures(note, witness.cosigner)
        if not times:
            remark(f"the witness {witness.name} gave a checkpoint without a valid cosignature")
        size = Checkpoint.claimed_by(note).size
        yield from (Cosigned(size, witness.cosigner, time, note) for time in times)
