"""Results that come again: which state of one result stands, and which it supersedes. No I/O.

A source may report one result many times: provisionally on a board, finally in a list, and again
after a new evaluation. Each report with its own digest is a run, called here a state of the result.
"""

from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from typing import NamedTuple

from ledger.manifests.identity import NO_METRIC
from ledger.sources.gpumode import naming
from projections.tables.columns import Ingest

Outcome = tuple[str, float | None, float | None]  # status, value and score


class State(NamedTuple):
    run: str
    outcome: Outcome
    observed: int
    provisional: bool
    metric: str
    disqualified: bool = False  # whether its source's retraction of it is in force
    # Only for GPU MODE, whose result can move from a problem of its own to its board's: the board,
    # how much was known of its problem, and the workload.
    board: str | None = None
    known: int = 0
    workload: str = ""

    @classmethod
    def of(cls, row: Ingest) -> "State":
        outcome = row.status, row.value, row.figures().get("sol_score")
        state = cls(row.run, outcome, row.observed, bool(row.provisional), row.metric)
        if named := movable(row):
            return state._replace(board=named.board, known=named.known, workload=row.workload)
        return state


def movable(row: Ingest) -> naming.TitleParts | None:
    """None unless the result may have states under several problems."""
    return naming.named(row.title, row.benchmark)


def result_key(row: Ingest) -> bytes:
    """Equal for every state of one result. It leaves the metric to `related`."""
    terms: tuple[object, ...]
    if named := movable(row):
        # A score's protocol follows from its problem, so it can change too.
        conditions = row.environment, named.case and row.protocol, named.case
        terms = conditions, row.external_id or (row.solution, row.observed, row.value)
    elif row.external_id is None:
        terms = row.grp, row.solution or row.implementation, row.observed, row.value
    elif row.serving:
        terms = row.grp, row.external_id
    else:
        terms = row.workload, row.protocol, row.environment, row.external_id
    return sha256(repr((row.source, terms)).encode()).digest()  # a plan keeps one for each run


def related(new: State, others: Iterable[State]) -> list[State]:
    """Of the states with one key, those that are of the same result."""
    return [old for old in others if _is_same_result(new, old)]


def _is_same_result(one: State, other: State) -> bool:
    if one.known != other.known:
        return one.board == other.board or naming.UNNAMED_BOARD in (one.known, other.known)
    # A state that lost its value has no metric, and so another group, but is the same result.
    same_metric = one.metric == other.metric or NO_METRIC in (one.metric, other.metric)
    return same_metric and one.workload == other.workload


def is_news(new: State, alike: Sequence[State], standing: Sequence[State]) -> bool:
    """Whether a state with a new digest is worth an entry.

    `alike` are the earlier states with the same outcome, and `standing` those not superseded.
    """
    if all(state.known < new.known for state in alike):
        return True
    if any(state.known > new.known for state in alike):
        return False
    alike = [state for state in alike if state.known == new.known]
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
    must any state, to replace one that was disqualified. A state under its board's problem beats
    one under a problem of its own.
    """
    if new.known != old.known and not old.disqualified:
        return new.known > old.known
    if old.disqualified or (new.provisional and not old.provisional):
        return _is_later(new, old)
    if old.provisional and not new.provisional:
        return new.outcome == old.outcome or not _is_later(old, new)
    return new.observed >= old.observed


def _is_later(one: State, other: State) -> bool:
    return one.observed > other.observed
