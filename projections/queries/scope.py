"""What the shared filters choose, for the questions that are about entries and not about groups."""

from functools import cached_property

from projections.model.run import Run
from projections.model.view import View
from projections.queries.filters import Filters
from projections.queries.search import understand
from projections.tables.lists import AMONG, json_list

_FEW = 12_000  # ingests


class Scope:
    def __init__(self, view: View, filters: Filters, *, whole_operation: bool = False) -> None:
        self.view = view
        search = understand(view, filters)
        self._search = search.with_whole_operation() if whole_operation else search
        self.is_everything = not self._search.terms

    def holds(self, *versions: Run | None) -> bool:
        """Whether any of these is chosen. Each is judged in its own view, so give a run as it was
        before a change and after it."""
        return self.is_everything or any(self._search.matches(run) for run in versions if run)

    @cached_property
    def ingests(self) -> set[int] | None:
        """At least the ingests of every run that is chosen or ever was, voided or not.

        None if they are many. They are then soon met by reading the log backwards.
        """
        return self._search.entries(_FEW)

    @cached_property
    def groups(self) -> set[str] | None:
        """Those of `ingests`."""
        if self.ingests is None:
            return None
        sql = f"SELECT DISTINCT +grp FROM ingests WHERE entry {AMONG}"
        return {group for (group,) in self.view.query(sql, [json_list(self.ingests)])}
