"""What a reader requires of witnesses. Audits, proofs and snapshots are all judged here.

The quorum must have cosigned one and the same checkpoint. Callers first show that this checkpoint
is of the log in question. Nothing here does I/O.
"""

from collections.abc import Callable, Iterable, Sequence
from datetime import timedelta
from typing import NamedTuple

from ledger.base import durations, times
from ledger.base.errors import BadInput, VerificationFailed
from ledger.signing.cosignature import cosignatures
from ledger.signing.note import Verifier
from ledger.tlog.checkpoint import Checkpoint
from ledger.witnessing import quorum
from ledger.witnessing.cosigned import Cosigned
from ledger.witnessing.policy import WitnessPolicy
from projections.answers import Witnessed
from projections.queries.witnessed import age, moment, witnessed


class Requirement(NamedTuple):
    policy: WitnessPolicy
    max_age: int | None = None  # seconds

    @classmethod
    def of(
        cls, policy: WitnessPolicy | None, max_age: str | timedelta | None
    ) -> "Requirement | None":
        """Raises BadInput."""
        if max_age is None:
            return cls(policy) if policy else None
        if not policy or not policy.quorum:
            raise BadInput("--max-age needs --witnesses, with a quorum other than `none`")
        return cls(policy, durations.seconds_of(max_age))

    def listed_key(self, origin: str, opens: Callable[[Verifier], object]) -> Verifier | None:
        """The first of the policy's log keys under which `opens` raises nothing.

        None if the policy lists no log. Raises VerificationFailed if it lists only others.
        """
        if not self.policy.logs:
            return None
        failure = VerificationFailed(f"no `log` line of the witness policy is for {origin}")
        for key in self.policy.logs:
            if key.name == origin:
                try:
                    opens(key)
                except VerificationFailed as error:
                    failure = VerificationFailed(f"under the witness policy's log key: {error}")
                else:
                    return key
        raise failure

    def lines_of(self, note: bytes, which: str) -> list[Cosigned]:
        """The cosignatures by the policy's witnesses on one checkpoint.

        Raises VerificationFailed if one is invalid. Lines by others are passed over.
        """
        size = Checkpoint.claimed_by(note).size
        try:
            return [
                Cosigned(size, witness.cosigner, time, note)
                for witness in self.policy.witnesses
                for time in cosignatures(note, witness.cosigner)
            ]
        except VerificationFailed as error:
            raise VerificationFailed(f"{which}: {error}") from None

    def largest_met(self, cosigned: Sequence[Cosigned], lacking: str) -> Witnessed | None:
        """The largest checkpoint that the quorum cosigned. None if the policy asks for no quorum.

        Raises VerificationFailed, starting with `lacking`, if there is no such checkpoint.
        """
        if not self.policy.quorum:
            return None
        checkpoints = quorum.by_size(quorum.counting(cosigned, self.policy))
        for size in sorted(checkpoints, reverse=True):
            if met := quorum.last_seen(checkpoints[size], self.policy):
                return witnessed(met, self.policy)
        known = {witness.cosigner for witness in self.policy.witnesses}
        ahead = any(each.witness in known and quorum.is_ahead(each) for each in cosigned)
        clock = "; cosignatures dated ahead of this host's clock do not count" if ahead else ""
        raise VerificationFailed(f"{lacking}: {self._nearest(checkpoints.values())}{clock}")

    def check_age(self, said: Witnessed | None) -> None:
        if said and self.max_age and age(said) > self.max_age:
            raise VerificationFailed(
                f"stale: the quorum last cosigned {durations.roughly(age(said))} ago, at "
                f"{moment(said)} and tree size {said.size}, which is longer than --max-age allows. "
                "It may have moved on to entries that you are not shown"
            )

    def check_waiting(self, entry: int, recorded_at: int) -> None:
        """Judge the first entry that no quorum has cosigned.

        Without this, a host could keep getting fresh times for an old checkpoint, and show each
        reader different entries after it.
        """
        waited = (times.now() - recorded_at) // 1000
        if self.max_age and waited > self.max_age + times.SKEW // 1000:
            raise VerificationFailed(
                f"stale: entry {entry} was recorded {durations.roughly(waited)} ago, which is "
                "longer than --max-age allows, and the quorum has still not cosigned it"
            )

    def of_proof(self, note: bytes, what: str) -> tuple[Witnessed | None, Witnessed | None]:
        """When the quorum last and first cosigned the checkpoint of a proof or snapshot."""
        cosigned = self.lines_of(note, f"the checkpoint of this {what}")
        lacking = f"the quorum did not cosign the checkpoint of this {what}"
        try:
            said = self.largest_met(cosigned, lacking)
        except VerificationFailed as error:
            again = f"If it has cosigned since, make the {what} again with the same --witnesses"
            raise VerificationFailed(f"{error}. {again}") from None
        self.check_age(said)
        first = quorum.existed_by(cosigned, self.policy)
        return said, witnessed(first, self.policy)

    def _nearest(self, checkpoints: Iterable[list[Cosigned]]) -> str:
        """Who did cosign the checkpoint that came closest."""
        best = max(checkpoints, key=lambda c: (quorum.count_of(c), c[0].size), default=None)
        if not best:
            return "none of the policy's witnesses did"
        signed = {each.witness for each in best}
        names = [witness.name for witness in self.policy.witnesses if witness.cosigner in signed]
        return f"only {', '.join(names)} did, at tree size {best[0].size}"
