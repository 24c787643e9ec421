"""One entrant: where it stands in each source, the records that it holds, and its runs."""

from collections.abc import Iterator
from difflib import get_close_matches
from functools import cached_property
from heapq import nlargest
from itertools import islice

from ledger.base.characters import fold
from projections.answers import RunSummary, Standing
from projections.model import newest, subjects
from projections.model.group import Group
from projections.model.run import Run
from projections.model.scoreboard import HeldRecord, scoreboard
from projections.model.view import View
from projections.queries.standings import Standings, sources

_SUGGESTED = 8
_LONGEST_COMPARED = 100  # characters; comparing two names costs the product of their lengths


class Entrant:
    def __init__(self, view: View, name: str) -> None:
        self._view, self.name = view, name
        self._groups: dict[str, Group] = {}

    @property
    def has_runs(self) -> bool:
        return next(self._runs(), None) is not None

    def standings(self) -> list[Standing]:
        """One for each source in which it has a ranked run."""
        found = (Standings(self._view, source).of(self.name) for source in self._sources)
        return [standing for standing in found if standing]

    @property
    def record_count(self) -> int:
        return len(self._held)

    def records(self, start: int, stop: int) -> list[RunSummary]:
        """The runs that hold their group's record, the latest observed first."""
        held = nlargest(stop, self._held)[start:]
        return [self._summary(Run(self._view, self._view.ingests_of(each.run))) for each in held]

    def runs(self, start: int, stop: int) -> list[RunSummary]:
        """Unranked ones too, the latest recorded first."""
        return [self._summary(run) for run in islice(self._runs(), start, stop)]

    def ranked_beside(self, run: RunSummary) -> int:
        """How many runs are ranked in the group of a run that this entrant listed."""
        return len(self._groups[run.group].ranks)

    @cached_property
    def _held(self) -> set[HeldRecord]:
        boards = (scoreboard(self._view, source) for source in self._sources)
        return {held for board in boards for held in board.records.get(self.name, ())}

    @cached_property
    def _sources(self) -> list[str]:
        """Those that may have one of its runs, even by an ingest that does not name it."""
        named = subjects.of_entrant(self.name)
        sql = (
            f"SELECT 1 FROM (SELECT run FROM ingests WHERE {named.sql}) AS own "
            "CROSS JOIN ingests ON ingests.run = own.run WHERE +source = ? LIMIT 1"
        )
        view = self._view
        return [slug for slug in sources(view) if view.query(sql, (*named.parameters, slug))]

    def _runs(self) -> Iterator[Run]:
        seen = set()
        for row in newest.ingests(self._view, subjects.of_entrant(self.name)):
            if row.run not in seen:
                seen.add(row.run)
                run = Run(self._view, self._view.ingests_of(row.run))
                if run.entrant == self.name:
                    yield run

    def _summary(self, run: Run) -> RunSummary:
        group_id = run.row.grp
        if group_id not in self._groups:
            self._groups[group_id] = Group(self._view, group_id)
        return self._groups[group_id].summary(run)


def similar(view: View, name: str) -> list[str]:
    """The entrants that a mistyped name may mean: those that contain it, then those near it."""
    known = {
        entrant
        for source in sources(view)
        for (_, figure), amounts in scoreboard(view, source).figures.items()
        if figure == "entered"
        for entrant in amounts
    }
    wanted = fold(name)[:_LONGEST_COMPARED]
    by_fold = {fold(entrant)[:_LONGEST_COMPARED]: entrant for entrant in sorted(known)}
    containing = sorted((each for each in by_fold if wanted in each), key=len)
    near = get_close_matches(wanted, by_fold, _SUGGESTED, cutoff=0.7)
    return [by_fold[each] for each in dict.fromkeys([*containing, *near])][:_SUGGESTED]
