"""Results that come again: which state of one result stands, and which it supersedes."""

from collections.abc import Sequence
from typing import NamedTuple

from projections.rows import Ingest


class State(NamedTuple):
    run: str
    outcome: tuple[str, float | None, float | None]  # status, value and score
    observed: int
    provisional: bool
    superseded: bool = False

    @classmethod
    def of(cls, row: Ingest, *, superseded: bool = False) -> "State":
        outcome = row.status, row.value, row.figures().get("sol_score")
        return cls(row.run, outcome, row.observed, bool(row.provisional), superseded)


def result_key(row: Ingest) -> str:
    """Equal for every state of one result."""
    if row.external_id is not None:
        return repr((row.source, row.grp, row.external_id))
    return repr((row.source, row.grp, row.solution or row.implementation, row.observed, row.value))


def is_known(new: State, earlier: Sequence[State]) -> bool:
    """A state that was seen before adds nothing, unless it is final at last or has come back."""
    same = [state for state in earlier if state.outcome == new.outcome]
    if not same or (not new.provisional and all(state.provisional for state in same)):
        return False
    standing = [state for state in earlier if not state.superseded]
    return any(state in same or not _is_later(new, state) for state in standing) or not standing


def supersedes(new: State, old: State) -> bool:
    """The later observation stands, and of two at one time the later ingested.

    A provisional state knows less about its own time, so it must be strictly later to win.
    """
    if new.provisional and not old.provisional:
        return _is_later(new, old)
    if old.provisional and not new.provisional:
        return new.outcome == old.outcome or not _is_later(old, new)
    return new.observed >= old.observed


def _is_later(one: State, other: State) -> bool:
    return one.observed > other.observed
