"""The runs that go into a snapshot, a group at a time."""

from collections.abc import Iterator

from ledger.base.progress import Progress
from projections.answers import Source
from projections.model.group import Group
from projections.model.run import Run
from projections.model.view import View
from projections.queries.search import Filters, select


class Selection:
    """The runs that the filters pass. It notes, as they are read, what the README says of them."""

    def __init__(self, view: View, filters: Filters, progress: Progress) -> None:
        self.view, self._filters, self._progress = view, filters, progress
        self.sources: dict[str, Source] = {}
        self.runs = 0
        self.doubted: dict[str, str] = {}  # the level of each run that has something said beside it

    @property
    def is_whole(self) -> bool:
        return not self._filters.as_texts() and self.view.before is None

    def groups(self) -> Iterator[tuple[Group, list[Run], list[Source]]]:
        """Each group, its chosen runs by rank, and those of their sources that are new."""
        for group, matching in select(self.view, self._filters):
            if runs := list(matching):
                slugs = {row.source for run in runs for row in run.ingests} - self.sources.keys()
                new = {slug: Source(**self.view.source(slug)) for slug in sorted(slugs)}
                self.sources |= new
                yield group, runs, list(new.values())
                self.runs += len(runs)
                self._progress("exporting runs", self.runs, None)
