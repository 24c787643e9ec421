"""The runs whose news is wanted, and the entries about them.

Where the filters choose few runs, a search starts from those. Otherwise every run is watched, and
the search reads the log backwards, where it soon meets the chosen ones.
"""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from heapq import merge

from ledger.events.types import Type
from projections.model.view import View
from projections.queries.news import sql
from projections.queries.scope import Scope
from projections.tables.lists import AMONG, json_list

# For more chosen ingests than this, finding the groups that they led costs more than it saves.
_MOST_TO_NARROW = 1500


class WatchedRuns:
    """The runs of the ingests that meet an SQL condition, or all runs if there is none."""

    def __init__(
        self, view: View, condition: str | None = None, parameters: Sequence[str] = ()
    ) -> None:
        self._view, self._condition, self._parameters = view, condition, parameters

    def latest_ingests(self, limit: int | None) -> list[int]:
        """Their entries, the latest first."""
        query = f"SELECT entry FROM ingests WHERE {self._backwards} LIMIT ?"
        found = self._view.query(query, (*self._parameters, self._view.size, limit or -1))
        return [entry for (entry,) in found]

    def runs_before(
        self, entry: int, condition: str, parameters: Sequence[str]
    ) -> Iterator[tuple[str, str]]:
        """The run and group of each earlier ingest that also meets `condition`, latest first."""
        query = f"SELECT run, grp FROM ingests WHERE +({condition}) AND {self._backwards}"
        return self._view.db.stream(query, (*parameters, *self._parameters, entry))

    def entries(self, kinds: Collection[Type], start: int) -> Iterator[int]:
        """The events of these types that may be about them, from `start` on, the latest first."""
        size = self._view.size
        if self._condition is None:
            stream = self._view.db.stream
            by_type = [stream(sql.ENTRIES_OF_TYPE, (kind, start, size)) for kind in kinds]
            return (entry for (entry,) in merge(*by_type, reverse=True))
        return (entry for entry, kind in self._events if kind in kinds and start <= entry < size)

    @cached_property
    def _events(self) -> list[tuple[int, str]]:
        """The entry and type of every event about them, the latest first."""
        assert self._condition
        query = sql.entries_about(self._condition)
        return sorted(self._view.query(query, (*self._parameters, self._view.size)), reverse=True)

    @property
    def _backwards(self) -> str:
        """The end of a query for their ingests below an entry, which is its last parameter."""
        if self._condition is None:
            return "entry < ? ORDER BY entry DESC"
        # The `+` has SQLite look the few ingests up and sort them, and not walk the table.
        return f"{self._condition} AND +entry < ? ORDER BY +entry DESC"


def chosen_runs(scope: Scope) -> WatchedRuns:
    """Those that the filters choose."""
    if scope.ingests is None:
        return WatchedRuns(scope.view)
    return WatchedRuns(scope.view, f"entry {AMONG}", [json_list(scope.ingests)])


def chosen_runs_and_rivals(scope: Scope) -> WatchedRuns:
    """A chosen run can win or lose a record by what happens to another run of its group."""
    view = scope.view
    if scope.ingests is None:
        return WatchedRuns(view)
    if len(scope.ingests) > _MOST_TO_NARROW:
        return WatchedRuns(view, f"grp {AMONG}", [json_list(scope.groups or ())])
    chosen = json_list(scope.ingests)
    led = view.query(sql.GROUPS_MAYBE_LED, (chosen, *sql.surely_beaten_parameters(view)))
    groups = json_list(group for (group,) in led)
    return WatchedRuns(view, f"(entry {AMONG} OR grp {AMONG})", [chosen, groups])
