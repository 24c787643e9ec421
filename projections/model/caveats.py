"""What a run's level needs beyond the default: a looser tolerance, or reruns that are not traced.

A leniency is needed if the level falls without it. A level can also survive the loss of either
but not of both, as when one runner typed its result in and another is 20% off. Then both are named.
A tolerance is also needed where it alone keeps the run from being contested.
"""

from typing import TYPE_CHECKING, NamedTuple

from projections.model.evidence import LEVELS, Caveat, contesting
from projections.model.evidence_standard import DEFAULT_TOLERANCE

if TYPE_CHECKING:
    from projections.model.run import Run


class Stricter(NamedTuple):
    """One run, as a reader would see it who refuses one leniency or both."""

    tight: "Run"
    traced: "Run"
    both: "Run"

    @classmethod
    def of(cls, run: "Run") -> "Stricter":
        standard = run.view.standard
        tight = standard.with_default_tolerance()
        return cls(*map(run.under, (tight, standard.without_typed(), tight.without_typed())))


def kinds(run: "Run") -> list[Caveat]:
    if _is_plainly_earned(run):
        return []
    tight, traced, both = (
        LEVELS.index(stricter.level) < LEVELS.index(run.level) for stricter in run.stricter
    )
    if both and not (tight or traced):
        tight = traced = True
    tight = tight or hides_a_contest(run)
    needed: dict[Caveat, bool] = {"loose_tolerance": tight, "typed_or_named": traced}
    return [kind for kind in needed if needed[kind]]


def hides_a_contest(run: "Run") -> bool:
    return _is_contested(run.stricter.tight) and not _is_contested(run)


def entries(run: "Run", kind: Caveat) -> list[int]:
    """The agreeing reruns that need the leniency, and for a tolerance the policy in force."""
    stricter = run.stricter.tight if kind == "loose_tolerance" else run.stricter.traced
    found = set(run.tally.agreeing) - set(stricter.tally.agreeing)
    if kind == "loose_tolerance":
        found.add(run.view.policy_entry.entry)
    return sorted(found)


def _is_plainly_earned(run: "Run") -> bool:
    """True of nearly every run, which is then not judged three more times."""
    _, reruns = run.support
    if not reruns:
        return True
    are_traced = all(rerun.measured["how"] == "source" for rerun in reruns)
    return are_traced and run.view.tolerance(run.row) <= DEFAULT_TOLERANCE


def _is_contested(run: "Run") -> bool:
    return bool(contesting(run.passed, run.latest_reruns))
