"""Runs that a file suggests are wrong, where only a person can say so. Each gets a command."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

from ledger.base.canonical import short
from ledger.base.units import format_quantity
from ledger.sources.items import Result
from projections.model.run import Run
from projections.model.view import View
from projections.queries import rivals
from projections.tables.columns import Ingest

_MOST_SHOWN = 50


class Advice:
    """It is shown one file's rows.

    A row with no id cannot say that it replaces another. If all but its value is as in a run from
    an earlier file, it may be a correction, or one more measurement with the same date. It is the
    latter if the earlier run is in this file too, which is known only at the file's end.
    """

    def __init__(self, view: View) -> None:
        self._view = view
        self._held_at = lru_cache(256)(self._by_solution)
        self._still_there: set[int] = set()  # hashes of digests, which take less memory
        self._suspects: list[tuple[str, Ingest, list[Ingest]]] = []
        self._misread: list[str] = []
        self._maybe_twice: list[tuple[str, str, str]] = []  # a place, its old run and its new one

    def note_run(self, place: str, row: Ingest, *, is_new: bool) -> None:
        if row.external_id is not None or row.serving:
            return
        if not is_new:
            self._still_there.add(hash(row.run))
        elif earlier := self._held_at(row.grp, row.observed).get(_solution(row)):
            self._suspects.append((place, row, earlier))

    def note_former(self, place: str, former: Result) -> None:
        """An earlier release made this run of a row that is no result."""
        if self._stands(run := former.manifest.digest):
            self._misread.append(
                f"{place} is not a result, but was once ingested as run {short(run)}; retract it: "
                f"`kledger retract {short(run)} --reason 'Its row is no result'`"
            )

    def note_maybe_once(self, place: str, old: str, new: str) -> None:
        if self._stands(old):
            self._maybe_twice.append((place, old, new))

    def notices(self, withdrawn: set[str]) -> list[str]:
        """`withdrawn` has the runs that the plan itself corrects."""
        named = withdrawn | {old for _, old, _ in self._maybe_twice}
        found = [*self._misread, *self._twice(withdrawn), *self._corrections(named)]
        more = len(found) - _MOST_SHOWN
        return found[:_MOST_SHOWN] + ([f"and {more:,} more like these"] if more > 0 else [])

    def _twice(self, withdrawn: set[str]) -> Iterator[str]:
        for place, old, new in self._maybe_twice:
            if hash(old) not in self._still_there and old not in withdrawn:
                yield (
                    f"{place} gives run {short(old)} if it is read by the mapping file alone, but "
                    "an option now overrides that file. The ledger keeps both runs. If that run "
                    f"came from this row: `kledger supersede {short(old)} --by {short(new)} "
                    "--reason 'Misread'`"
                )

    def _corrections(self, withdrawn: set[str]) -> Iterator[str]:
        for place, new, earlier in self._suspects:
            while earlier:  # each is looked at once, so no two rows are said to correct one run
                old = earlier.pop(0)
                is_gone = hash(old.run) not in self._still_there and old.run not in withdrawn
                if is_gone and old.value != new.value and self._stands(old.run):
                    yield _may_correct(place, old, new)
                    break

    def _by_solution(self, group: str, observed: int) -> dict[object, list[Ingest]]:
        held = defaultdict(list)
        for row in rivals.observed_at(self._view, group, observed):
            if row.external_id is None:
                held[_solution(row)].append(row)
        return dict(held)

    def _stands(self, digest: str) -> bool:
        run = Run.find(self._view, digest)
        return bool(run and run.stands)


def _solution(row: Ingest) -> object:
    return row.source, row.implementation


def _may_correct(place: str, old: Ingest, new: Ingest) -> str:
    was, now = (format_quantity(row.value, row.unit) for row in (old, new))
    return (
        f"{place} has {now} where run {short(old.run)} has {was}, for the same implementation, "
        "workload and time. It has no id, so the ledger keeps both runs. If it is a correction: "
        f"`kledger supersede {short(old.run)} --by {short(new.run)} --reason 'Corrected value'`"
    )
