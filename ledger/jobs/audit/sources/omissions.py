"""Rows that give a run which the ledger lacks."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import closing
from typing import NamedTuple

from ledger.base.sqlite import scratch
from ledger.base.times import DAY, QUARTER_HOUR
from ledger.events.types import Type
from ledger.jobs.audit.sources.judge import was_withdrawn
from ledger.jobs.audit.sources.pairing import RowsRead, Uncited
from ledger.jobs.ingest.histories import Histories
from ledger.jobs.ingest.succession import State, related
from projections.model.view import View
from projections.queries.cited_files import ingests_titled
from projections.tables.columns import Ingest


class MaybeOmitted(NamedTuple):
    """The rows of one file that it may have left out."""

    readings: list[dict[str, list[Uncited]]]  # what each reading found, by place
    with_other_digest: Counter[str]  # how many runs cite each place, though it gave other digests


def maybe_omitted(readings: list[RowsRead], cited: dict[str, set[str]]) -> MaybeOmitted:
    """`cited` has the runs that cite each place. A place with as many runs as results is done."""
    found = [
        {
            place: uncited
            for place, uncited in rows.uncited.items()
            if len(cited.get(place, ())) < rows.results[place]
        }
        for rows in readings
    ]
    # A run whose row gave another digest has its own verdict. It stands for one uncited result.
    with_other_digest = Counter[str]()
    for rows, by_place in zip(readings, found, strict=True):
        for place, uncited in by_place.items():
            given_exactly = rows.results[place] - len(uncited)
            with_other_digest[place] = max(0, len(cited.get(place, ())) - given_exactly)
    return MaybeOmitted(found, with_other_digest)


def omitted_rows(view: View, files: dict[str, MaybeOmitted]) -> dict[str, list[str]]:
    """For each file, the place of each run that was left out. A row is left out only if the
    ledger lacks its run however the file is read."""
    rows = [
        each.row
        for file in files.values()
        for by_place in file.readings
        for uncited in by_place.values()
        for each in uncited
    ]
    omitted: dict[str, list[str]] = defaultdict(list)
    if not rows:
        return omitted
    with closing(scratch()) as db:
        held = _HeldMeasurements(view, Histories(view, db), rows)
        for digest, file in files.items():
            fewest: dict[str, int] = {}
            for by_place in file.readings:
                for place, uncited in by_place.items():
                    not_held = sum(not held.has(each) for each in uncited)
                    lacking = not_held - file.with_other_digest[place]
                    fewest[place] = min(lacking, fewest.get(place, lacking))
            omitted[digest] = [place for place, count in fewest.items() for _ in range(count)]
    return omitted


class _HeldMeasurements:
    """Whether the ledger has a row's measurement in some other way."""

    def __init__(self, view: View, histories: Histories, rows: list[Ingest]) -> None:
        self._view, self._histories = view, histories
        self._alike = defaultdict(list)
        for row in ingests_titled(view, {row.title for row in rows}):
            self._alike[_likeness(row)].append(row)
        self._reruns = {
            (event.body["status"], event.body.get("value"), event.body["observed"])
            for event in view.of_type(Type.RERUN)
        }

    def has(self, uncited: Uncited) -> bool:
        row = uncited.row
        if uncited.is_disqualified:  # keeping the run and dropping this news leaves it out too
            return any(was_withdrawn(self._view, run) for run in self._runs_of(row))
        return any(self._runs_of(row)) or (row.status, row.value, row.observed) in self._reruns

    def _runs_of(self, row: Ingest) -> Iterable[str]:
        if self._view.ingests_of(row.run):
            yield row.run
        # Another file may have brought it with other declarations, definitions or solutions.
        for alike in self._alike.get(_likeness(row), ()):
            if abs(alike.observed - row.observed) < DAY:  # or it is no matter of zones
                yield alike.run
        # An ingest adds no run for a result that only repeats its status, value and score.
        state = State.of(row)
        repeats = self._histories.of(row).by_outcome.get(state.outcome, ())
        yield from (earlier.run for earlier in related(state, repeats))


def _likeness(row: Ingest) -> tuple[object, ...]:
    """What a row gives whatever is declared."""
    return row.title, row.external_id, row.status, row.value, row.observed % QUARTER_HOUR
