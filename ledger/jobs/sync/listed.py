"""The runs that a source lists: now, as its ingest finds them, and before, as the log has it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ledger.events.synced import Listing
from ledger.jobs.ingest.plan import PlannedResult
from ledger.sources.inputs import Input
from ledger.sources.items import Result
from projections.model import listings
from projections.model.view import View
from projections.tables.columns import Ingest


class Listed(NamedTuple):
    row: Ingest
    part: str
    is_new: bool  # to the ledger
    is_disqualified: bool


class ListedNow:
    """Listens to an ingest. A row that only repeats an earlier run is listed as that run."""

    def __init__(self, parts: Mapping[Input, str]) -> None:
        self._parts = parts
        self.runs: dict[str, Listed] = {}

    def __call__(self, file: Input, result: Result, planned: PlannedResult) -> None:
        if (run := planned.held_as) and run not in self.runs:
            row, part = planned.row._replace(run=run), self._parts[file]
            self.runs[run] = Listed(row, part, planned.is_new, bool(result.disqualified))
        elif run and result.disqualified:
            self.runs[run] = self.runs[run]._replace(is_disqualified=True)


@dataclass
class ListedBefore:
    """It comes from the log alone, so every host that syncs the ledger finds the same."""

    parts: dict[str, str] = field(default_factory=dict)  # by run
    absent: dict[str, listings.Absence] = field(default_factory=dict)  # by run
    last: Listing | None = None

    @classmethod
    def of(cls, view: View, name: str) -> "ListedBefore":
        before = cls()
        for before.last in listings.listings(view, name):
            for run in before.last.dropped:
                before.parts.pop(run, None)
            for part, runs in before.last.added.items():
                before.parts.update(dict.fromkeys(runs, part))
        before.absent = {run: by[name] for run, by in view.absences.items() if name in by}
        return before
