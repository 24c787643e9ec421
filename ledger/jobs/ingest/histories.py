"""The states that each result has had: those in the ledger, then those that the plan adds."""

import marshal
import sqlite3
from itertools import count

from cachetools import LRUCache

from ledger.jobs.ingest.succession import Outcome, State, movable, result_key
from ledger.rules import marks
from ledger.rules.facts import Facts
from ledger.store.buffered import BufferedTable
from projections.model.view import View
from projections.queries.results import (
    ingests_in_any_group,
    serving_twins,
    similar_ingests,
    unused_ids,
)
from projections.tables.columns import Ingest


class History:
    """One result's states. It is indexed, so that a long one costs no more for each new state."""

    def __init__(self, key: bytes) -> None:
        self.key = key
        self.runs: set[str] = set()
        self.by_outcome: dict[Outcome, list[State]] = {}
        self.metrics: dict[str, State] = {}  # one state of each metric
        self.planned = 0  # how many of them the plan adds
        self._standing: list[State] = []

    def add(self, state: State) -> None:
        if state.run not in self.runs:
            self.runs.add(state.run)
            self.by_outcome.setdefault(state.outcome, []).append(state)
            self.metrics[state.metric] = state
            self._standing.append(state)

    def standing(self, facts: Facts) -> list[State]:
        """Those not superseded, as they arrived. A plan never reinstates, so the others can go."""
        self._standing = [s for s in self._standing if not marks.supersession(s.run, facts.marks)]
        return [s._replace(disqualified=_is_disqualified(s.run, facts)) for s in self._standing]


class Histories:
    def __init__(self, view: View, scratch: sqlite3.Connection) -> None:
        self._view, self._planned = view, BufferedTable(scratch, "states", buffered=50_000)
        self._recent: LRUCache[bytes, History] = LRUCache(256)
        self._similar: LRUCache[object, dict[bytes, list[State]]] = LRUCache(256)
        self._unused: set[str] = set()

    def expect(self, external_ids: list[str]) -> None:
        """One query finds the ids that are new to the ledger, which then need no other."""
        self._unused = unused_ids(self._view, external_ids)

    def of(self, row: Ingest) -> History:
        key = result_key(row)
        if (history := self._recent.get(key)) is None:
            history = self._recent[key] = self._read(key, row)
        return history

    def add(self, history: History, state: State) -> None:
        history.add(state)
        self._planned.write(
            [(b"%b %d" % (history.key, history.planned), marshal.dumps(tuple(state)))]
        )
        history.planned += 1

    def note_passed_over(self, history: History) -> None:
        self._planned.write([(history.key, b"passed over")])

    def was_passed_over(self, history: History) -> bool:
        return self._planned.get(history.key) is not None

    def _read(self, key: bytes, row: Ingest) -> History:
        history = History(key)
        if row.external_id not in self._unused:
            twins = serving_twins(self._view, row) if row.serving else []
            for state in (*map(State.of, twins), *self._held(row).get(key, ())):
                history.add(state)
        for history.planned in count():
            if not (stored := self._planned.get(b"%b %d" % (key, history.planned))):
                break
            history.add(State(*marshal.loads(stored)))
        return history

    def _held(self, row: Ingest) -> dict[bytes, list[State]]:
        """The ledger's states of this result and of similar ones. Thousands of results without an
        id may share a group and a time, so those are read once and not once for each."""
        similar = similar_ingests
        asked: object = row.grp, row.observed, row.external_id
        if movable(row):
            similar, asked = ingests_in_any_group, row.external_id or (row.observed, row.value)
        if (by_result := self._similar.get(asked)) is None:
            by_result = self._similar[asked] = {}
            for held in similar(self._view, row):
                by_result.setdefault(result_key(held), []).append(State.of(held))
        return by_result


def _is_disqualified(run: str, facts: Facts) -> bool:
    # Only a run's own retraction names a source, so without one its ancestors need no look.
    if not any(mark.kind == "retract" for mark in facts.marks(run)):
        return False
    retraction = marks.retraction(run, facts.marks)
    return bool(retraction and retraction.source)
