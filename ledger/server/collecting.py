"""Asking the witnesses on a timer, beside the server and never in a request's way."""

from collections.abc import Iterator
from contextlib import contextmanager

from ledger.base.background import repeating
from ledger.base.errors import LedgerError, NotAllowed
from ledger.base.warn import warn
from ledger.jobs.collect import SECONDS, collect, require_writer, urls_of
from ledger.opened.ledger import OpenLedger
from ledger.store.witness_turns import Turns
from ledger.witnessing.policy import WitnessPolicy

_FIRST_ROUND_SECONDS = 5
_DUE = 0.9  # of the interval, so that a server's own timer is never just too early


@contextmanager
def collecting(opened: OpenLedger, policy: WitnessPolicy, every: float) -> Iterator[None]:
    """The first round ends before the block begins, whoever's turn it is, so that a ledger that
    was restored from an old backup is found out before it takes a write."""
    rounds = _Rounds(opened, policy)
    rounds.run(_FIRST_ROUND_SECONDS, unless_within=0)
    with repeating(
        lambda: rounds.run(SECONDS, unless_within=every * _DUE), every=every, patience=1
    ):
        yield


class _Rounds:
    def __init__(self, opened: OpenLedger, policy: WitnessPolicy) -> None:
        self._opened, self._policy = opened, policy
        self._turns = Turns(opened.store.recorder, urls_of(policy))
        self._troubles: list[str] = []

    def run(self, seconds: float, *, unless_within: float) -> None:
        try:
            require_writer(self._opened)  # or this server would use up the turns of one that can
            if self._turns.take(unless_within=unless_within):
                self._tell(self._troubles_of_a_round(seconds))
        except NotAllowed as error:
            self._tell([f"this server asks no witness: {error}"])
        except (LedgerError, OSError) as error:
            self._tell([f"the witnesses could not be asked: {error}"])

    def _troubles_of_a_round(self, seconds: float) -> list[str]:
        collected = collect(self._opened, self._policy, seconds)
        troubles = [
            f"the witness {each.name}: {each.cause}"
            for each in collected.witnesses
            if each.outcome in ("refused", "failed")
        ]
        if not collected.quorum_met:
            troubles.append("too few witnesses cosigned to meet the quorum")
        return [*troubles, collected.alarm] if collected.alarm else troubles

    def _tell(self, troubles: list[str]) -> None:
        """Each goes to the log when it begins, and not again while it lasts."""
        for trouble in troubles:
            if trouble not in self._troubles:
                warn(trouble)
        self._troubles = troubles
