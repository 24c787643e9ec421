"""Results that come again: which state of one result stands, and which it supersedes. No I/O.

A source may report one result many times: provisionally on a board, finally in a list, and again
after a new evaluation. Each report with its own digest is a run, called here a state of the result.
"""

from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from typing import NamedTuple

from projections.tables.columns import Ingest

Outcome = tuple[str, float | None, float | None]  # status, value and score


class State(NamedTuple):
    run: str
    outcome: Outcome
    observed: int
    provisional: bool
    metric: str
    disqualified: bool = False  # whether its source's retraction of it is in force

    @classmethod
    def of(cls, row: Ingest) -> "State":
        outcome = row.status, row.value, row.figures().get("sol_score")
        return cls(row.run, outcome, row.observed, bool(row.provisional), row.metric)


def result_key(row: Ingest) -> bytes:
    """Equal for every state of one result. It leaves the metric to `related`."""
    terms: tuple[object, ...]
    if row.external_id is None:
        terms = row.grp, row.solution or row.implementation, row.observed, row.value
    elif row.serving:
        terms = row.grp, row.external_id
    else:
        terms = row.workload, row.protocol, row.environment, row.external_id
    return sha256(repr((row.source, terms)).encode()).digest()  # a plan keeps one for each run


def related(new: State, others: Iterable[State]) -> list[State]:
    """A state that lost its value has no metric, and so another group, but is the same result."""
    return [old for old in others if new.metric == old.metric or "none" in (new.metric, old.metric)]


def is_news(new: State, alike: Sequence[State], standing: Sequence[State]) -> bool:
    """Whether a state with a new digest is worth an entry.

    `alike` are the earlier states with the same outcome, and `standing` those not superseded.
    """
    if not alike:
        return True
    is_first_final = not new.provisional and all(state.provisional for state in alike)
    # The source changed the result, and has now changed it back.
    has_come_back = bool(standing) and all(
        state.outcome != new.outcome and _is_later(new, state) for state in standing
    )
    return is_first_final or has_come_back


def supersessions(standing: Iterable[State]) -> Iterator[tuple[str, str]]:
    """Each run that must give way, and to which. The states come in the order that they arrived."""
    winners: list[State] = []
    for new in standing:
        rivals = related(new, winners)
        if stronger := next((old for old in rivals if not _beats(new, old)), None):
            yield new.run, stronger.run
        else:
            yield from ((old.run, new.run) for old in rivals)
            winners = [*(old for old in winners if old not in rivals), new]


def falls_with(disqualified: State, other: State) -> bool:
    """A disqualification spares only a state that is known to have been evaluated after it."""
    return disqualified.provisional or not _is_later(other, disqualified)


def _beats(new: State, old: State) -> bool:
    """The later observation stands, and of two at one time the later ingested.

    A provisional state knows less about its own time, so it must be strictly later to win. So
    must any state, to replace one that was disqualified.
    """
    if old.disqualified or (new.provisional and not old.provisional):
        return _is_later(new, old)
    if old.provisional and not new.provisional:
        return new.outcome == old.outcome or not _is_later(old, new)
    return new.observed >= old.observed


def _is_later(one: State, other: State) -> bool:
    return one.observed > other.observed
