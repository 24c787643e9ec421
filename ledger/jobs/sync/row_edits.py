"""What each listed run's rows say now, held against what they said at the last sync.

A run may have several rows, as on a board and in a list. The listing keeps each row's departures
from the run's first ingest. Most rows have none, and then it keeps nothing.
"""

from functools import lru_cache

from ledger.base.canonical import Json
from ledger.jobs.ingest.succession import State
from ledger.jobs.sync.listed import ListedBefore, ListedRun
from ledger.jobs.sync.row_fields import RowFields, departures, edits, fields_of, with_code_of
from ledger.reports import SyncEdit
from projections.model.view import View

_AS_INGESTED: list[Json] = [{}]


class RowEdits:
    def __init__(
        self,
        view: View,
        before: ListedBefore,
        now: dict[str, ListedRun],
        code_cut: set[str],
        *,
        is_read_anew: bool,
    ) -> None:
        """`code_cut` has external ids. With `is_read_anew` the settings explain any difference."""
        self._view, self._before, self._now = view, before, now
        self._code_cut, self._is_read_anew = code_cut, is_read_anew
        self._ingested = lru_cache(16)(self._as_ingested)
        self._spec_of = lru_cache(256)(lambda part: (view.manifest(part) or {}).get("spec", {}))
        self.to_record: dict[str, list[Json]] = {}
        self.says_more = False  # whether a row says what none of its run's rows said before
        self.edited: dict[str, list[SyncEdit]] = {}  # of the runs that were listed before
        for run in now:
            self._compare(run)

    def between(self, old: str, new: str) -> list[SyncEdit]:
        """The edits that made one run of another."""
        earlier = self._earlier(old)
        return self._nearest(earlier, self._current(new, earlier))

    def _compare(self, run: str) -> None:
        earlier = self._earlier(run)
        current = self._current(run, earlier)
        came, left = _without(current, earlier), _without(earlier, current)
        if came or left:
            self.to_record[run] = [departures(self._ingested(run), each) for each in current]
        self.says_more |= bool(came)
        was_listed = run in self._before.parts or run in self._before.absent
        if was_listed and (found := self._nearest(left, came)):
            self.edited[run] = found

    def _nearest(self, olds: list[RowFields], news: list[RowFields]) -> list[SyncEdit]:
        if self._is_read_anew:
            return []
        return min((edits(old, new) for old in olds for new in news), key=len, default=[])

    def _earlier(self, run: str) -> list[RowFields]:
        return [self._ingested(run) | each for each in self._before.rows.get(run, _AS_INGESTED)]

    def _current(self, run: str, earlier: list[RowFields]) -> list[RowFields]:
        listed = self._now[run]
        if listed.row.external_id in self._code_cut:
            return [with_code_of(earlier[0], each) for each in listed.readings()]
        return listed.readings()

    def _as_ingested(self, run: str) -> RowFields:
        if not (rows := self._view.ingests_of(run)):
            return self._now[run].readings()[0]  # this sync's ingest adds the run from that row
        body = self._view.body(rows[0].entry)
        parser, known = body.get("provenance", {}).get("parser"), State.of(rows[0]).known
        return fields_of(rows[0], body["manifest"]["spec"], parser, known, self._spec_of)


def _without(readings: list[RowFields], others: list[RowFields]) -> list[RowFields]:
    return [each for each in readings if all(departures(other, each) for other in others)]
