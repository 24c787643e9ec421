"""The runs that a source lists: now, as its ingest finds them, and before, as the log has it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import orjson

from ledger.base.canonical import Json
from ledger.events.synced import Listing
from ledger.jobs.ingest.plan import PlannedResult
from ledger.jobs.ingest.succession import State
from ledger.jobs.sync.row_fields import RowFields, fields_of
from ledger.sources.inputs import Input
from ledger.sources.items import Result
from projections.model import listings
from projections.model.view import View
from projections.tables.columns import Ingest


class ListedRun(NamedTuple):
    row: Ingest
    part: str
    is_new: bool  # to the ledger
    is_disqualified: bool
    packed: dict[bytes, None]  # each different reading of its rows, as JSON to save memory

    def readings(self) -> list[RowFields]:
        return [orjson.loads(each) for each in self.packed]


class ListedNow:
    """Listens to an ingest. A row that only repeats an earlier run is listed as that run."""

    def __init__(self, parts: Mapping[Input, str]) -> None:
        self._parts = parts
        self.runs: dict[str, ListedRun] = {}

    def __call__(self, file: Input, result: Result, planned: PlannedResult) -> None:
        if not (run := planned.held_as):
            return
        if run not in self.runs:
            row, part = planned.row._replace(run=run), self._parts[file]
            self.runs[run] = ListedRun(row, part, planned.is_new, False, {})
        if result.disqualified:
            self.runs[run] = self.runs[run]._replace(is_disqualified=True)
        self.runs[run].packed[orjson.dumps(_reading(result, planned.row))] = None


def _reading(result: Result, row: Ingest) -> RowFields:
    specs = {part.manifest.digest: part.manifest.spec for part in result.parts}
    known = State.of(row).known
    return fields_of(row, result.manifest.spec, result.parser, known, lambda d: specs.get(d, {}))


@dataclass
class ListedBefore:
    """It comes from the log alone, so every host that syncs the ledger finds the same."""

    parts: dict[str, str] = field(default_factory=dict)  # by run
    absent: dict[str, listings.Absence] = field(default_factory=dict)  # by run
    rows: dict[str, list[Json]] = field(default_factory=dict)  # by run
    disqualified: dict[str, bool] = field(default_factory=dict)  # by run, if it ever was
    bounds: dict[str, int] = field(default_factory=dict)  # those that have ever changed
    last: Listing | None = None

    @classmethod
    def of(cls, view: View, name: str) -> "ListedBefore":
        before = cls()
        for before.last in listings.listings(view, name):
            for run in before.last.dropped:
                before.parts.pop(run, None)
            for part, runs in before.last.added.items():
                before.parts.update(dict.fromkeys(runs, part))
            before.bounds |= before.last.bounds
            before.rows |= before.last.rows
            before.disqualified |= before.last.disqualified
        before.absent = {run: by[name] for run, by in view.absences.items() if name in by}
        return before
