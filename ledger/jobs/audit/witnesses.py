"""The audit's steps that concern witnesses, in the order in which they run."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from ledger.base import times
from ledger.base.errors import BadInput
from ledger.jobs.audit import cosignatures
from ledger.jobs.audit.cosignatures import Replayed
from ledger.jobs.audit.request import AuditRequest
from ledger.log import Log, head_of
from ledger.remote.tiles import TileLog
from ledger.signing.note import is_signed_by
from ledger.tlog.checkpoint import Checkpoint
from ledger.witnessing import quorum
from ledger.witnessing.cosigned import Cosigned
from ledger.witnessing.policy import ListedWitness
from projections.answers import Finding, Witnessed
from projections.queries.witnessed import existed_by, witnessed

RecordedAt = Callable[[int], int]
"""An entry's time, by its index."""


class WitnessCheck:
    def __init__(self, request: AuditRequest, remark: Callable[[str], None]) -> None:
        self._request, self._requirement, self._remark = request, request.requirement, remark
        self._policy = self._requirement.policy if self._requirement else None
        self._answers: dict[ListedWitness, bytes] = {}
        self._cosigned: list[Cosigned] = []

    def ask(self, log: Log) -> None:
        """Before the log is read. An honest log then holds all that a witness told of."""
        if self._policy and self._request.ask_witnesses:
            with suppress(BadInput):  # the replay says what is wrong with the checkpoint
                self._answers = cosignatures.ask(self._policy, head_of(log).origin, self._remark)
            if isinstance(log, TileLog):
                log.expect(self._answers.values())

    def gather(self, replayed: Replayed, note: bytes) -> int:
        """Check every cosignature, once the log is known to extend the checkpoints that were given.

        Returns how many the log stores. Raises VerificationFailed, and Conflict where it has proof.
        """
        found = [*cosignatures.stored(replayed)]
        stored = len(found)
        if self._requirement:
            found += self._requirement.lines_of(note, "the latest checkpoint")
            for given in self._request.checkpoints:
                found += self._requirement.lines_of(given, "the checkpoint that was given")
            excuse = partial(self._excuse, replayed, [*found])
            found += cosignatures.answered(replayed, self._answers, excuse, self._remark)
        self._cosigned = found
        for name in sorted({each.witness.name for each in found if quorum.is_ahead(each)}):
            self._remark(f"a cosignature by {name} is dated in the future, and does not count")
        return stored

    def _excuse(
        self, replayed: Replayed, found: list[Cosigned], witness: ListedWitness, note: bytes
    ) -> str | None:
        """Why a witness's checkpoint that this log does not extend is no fault of the log's."""
        head, keys = replayed.head, replayed.keys
        given = [self._request.key, *self._request.listed_keys]
        trusted_from = next((n for n, key in enumerate(keys) if key in given), 0)
        if not any(is_signed_by(note, key) for key in keys[trusted_from:]):
            return (
                f"the witness {witness.name} holds another tree, signed only by a log key from "
                "before the one that you trust. That key may have been stolen"
            )
        # A witness that cosigned this very tree has since seen only trees that extend it.
        size = Checkpoint.claimed_by(note).size
        saw_it = any((each.witness, each.size) == (witness.cosigner, head.size) for each in found)
        if size > head.size and saw_it and self._requirement and self._requirement.max_age:
            return f"this copy is behind the witness {witness.name}, which has {size:,} entries"
        return None

    def witnessed(self) -> Witnessed | None:
        """Raises VerificationFailed unless the quorum cosigned a checkpoint of this log."""
        if not self._requirement:
            return None
        lacking = "the quorum has cosigned no checkpoint of this log"
        said = self._requirement.largest_met(self._cosigned, lacking)
        if not said:
            self._remark("the policy says `quorum none`, so every entry is only the host's word")
        return said

    def check_age(self, said: Witnessed | None, size: int, recorded_at: RecordedAt) -> None:
        if self._requirement and self._requirement.max_age and said:
            self._requirement.check_age(said)
            if said.size < size:
                self._requirement.check_waiting(said.size, recorded_at(said.size))

    def findings(self, recorded_at: RecordedAt) -> Iterator[Finding]:
        """The entries that the host dates later than the time by which they were witnessed."""
        late: list[int] = []
        text = ""
        for entries, met in quorum.dated_spans(self._cosigned, self._policy):
            latest = met.time * 1000 + times.SKEW
            if recorded_at(entries[-1]) > latest and (said := witnessed(met, self._policy)):
                # Recorded times never fall, so the late entries are the last of their span.
                tail = entries[bisect_right(entries, latest, key=recorded_at) :]
                late += tail
                text = (  # the spans come last first, so this ends up being about the earliest
                    f"entry {tail[0]} is recorded at {times.iso(recorded_at(tail[0]))}, but "
                    f"existed by {existed_by(said)}. The host's clock or theirs was wrong"
                )
        if late:
            yield Finding(kind="recorded_after_witnessed", entries=sorted(late), text=text)
