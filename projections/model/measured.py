"""What the runners measured of a run, and whether a lead holds in that. No rank depends on it.

A level asks only for each runner's latest word. Here every rerun that counts is used, since the
tries that a runner did not end on are part of its spread.
"""

from math import inf
from statistics import median
from typing import Literal, NamedTuple

from ledger.base.units import convert, exact
from projections.model import ranking
from projections.model.evidence import Runner
from projections.model.run import Run

LeadVerdict = Literal["holds", "within_spread", "reversed", "leader_failed", "unmeasured"]


class Measurements(NamedTuple):
    by_runner: dict[Runner, list[float]]  # in the run's own unit
    failed: int  # reruns that did not pass, and so have no value
    typed: int  # reruns that were typed in

    @classmethod
    def of(cls, run: Run) -> "Measurements":
        by_runner: dict[Runner, list[float]] = {}
        counted = [rerun for _, rerun in run.reruns if rerun.counts and run.passed]
        failed = sum(rerun.judgement.verdict == "fails" for rerun in counted)
        for rerun in counted:
            if rerun.judgement.verdict == "fails":
                continue
            value = convert(rerun.measured["value"], rerun.measured["unit"], run.row.unit or "")
            if value and 0 < float(value) < inf:  # an old entry can hold what no float does
                by_runner.setdefault(rerun.runner, []).append(float(value))
        return cls(by_runner, failed, sum(rerun.measured["how"] == "typed" for rerun in counted))

    @property
    def values(self) -> list[float]:
        return [value for values in self.by_runner.values() for value in values]

    @property
    def typical(self) -> float | None:
        """The median of the runners' medians, so that no runner outvotes another by repeating."""
        medians = [median(map(exact, values)) for values in self.by_runner.values()]
        return float(median(medians)) if medians else None


class Contest(NamedTuple):
    verdict: LeadVerdict
    passes: int  # how often a runner measured both runs
    runners: int  # how many did


def contest(leader: Run, second: Run) -> Contest:
    """Whether the leader's lead over another run of its group holds.

    Two machines can differ by more than the lead, so each runner is compared only with itself. The
    lead holds if, for every runner, the leader's worst measurement beats the other's best. That is
    stricter than pairing the measurements of each pass, and needs no guess at which those are.
    """
    ours, theirs = Measurements.of(leader), Measurements.of(second)
    sign = ranking.sign(leader.row)
    verdicts: set[LeadVerdict] = set()
    passes = 0
    for runner in (shared := ours.by_runner.keys() & theirs.by_runner.keys()):
        our_costs = [sign * value for value in ours.by_runner[runner]]
        their_costs = [sign * value for value in theirs.by_runner[runner]]
        verdicts.add(_compared(our_costs, their_costs))
        passes += min(len(our_costs), len(their_costs))
    verdict: LeadVerdict
    if ours.failed:
        verdict = "leader_failed"
    elif not verdicts:
        verdict = "unmeasured"
    else:
        verdict = verdicts.pop() if len(verdicts) == 1 else "within_spread"
    return Contest(verdict, passes, len(shared))


def _compared(ours: list[float], theirs: list[float]) -> LeadVerdict:
    if max(ours) < min(theirs):
        return "holds"
    return "reversed" if max(theirs) < min(ours) else "within_spread"
