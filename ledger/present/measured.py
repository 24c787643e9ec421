"""What the runners measured, in words."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ledger.base.units import format_quantity
from ledger.present.words import count, entrant, flagged

if TYPE_CHECKING:
    from projections import answers


def value(run: answers.RunSummary) -> str:
    if not run.measured:
        return ""
    return format_quantity(run.measured.value, run.unit) if run.measured.value else "failed"


def spread(run: answers.RunSummary) -> str:
    """How far the highest measurement lies above the lowest, and how many there are."""
    if not (found := run.measured):
        return ""
    parts = []
    if found.low and found.high:
        width = f"{found.high / found.low - 1:.1%} in " if found.reruns > 1 else ""
        parts.append(width + count(found.reruns, "rerun"))
    if found.failed:
        parts.append(f"{found.failed:,} failed")
    if found.typed:
        parts.append(f"{found.typed:,} typed in")
    return ", ".join(parts)


def lead(found: answers.Lead) -> str:
    """One sentence."""
    margin = f"{found.margin:.1%}" if found.margin >= 0.0005 else f"{found.margin:.3%}"
    leader, second = (flagged(entrant(run), run) for run in (found.leader, found.second))
    subject = f"The {margin} lead of {leader} over {second}"
    reruns = f"{count(found.rerun_passes, 'rerun')} of both by {count(found.runners, 'runner')}"
    if any(run.measured and run.measured.typed for run in (found.leader, found.second)):
        reruns += ", with values that were typed in"
    passes = "both" if found.rerun_passes == 1 else f"all {found.rerun_passes + 1:,}"
    return {
        "holds": f"{subject} holds in {passes} passes: the claims, and {reruns}.",
        "within_spread": f"{subject} lies within the spread of {reruns}.",
        "reversed": f"{subject} is reversed in {reruns}.",
        "leader_failed": f"{subject} is in doubt: the leader failed a rerun.",
        "unmeasured": f"{subject} is untested: no runner has measured both.",
    }[found.verdict]
