"""What a source did between two syncs.

A run's digest covers its value, so an edited row is one run that left and another that came. The
work here is to pair those up, by the keys in `same_row`. What is left over has vanished, or is new.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ledger.events.types import Type
from ledger.jobs.ingest.succession import State, related, result_key
from ledger.jobs.sync import same_row
from ledger.jobs.sync.listed import ListedBefore, ListedRun
from ledger.jobs.sync.row_edits import RowEdits
from ledger.reports import SyncEdit
from projections.model.view import View
from projections.queries.results import similar_ingests
from projections.tables.columns import Ingest

DISQUALIFIED = "disqualified"  # in a report it stands in for the run's status


class ChangedRow(NamedTuple):
    old: Ingest
    new: Ingest
    edits: list[SyncEdit]


@dataclass
class Differences:
    new: list[Ingest] = field(default_factory=list)
    changed: list[ChangedRow] = field(default_factory=list)
    vanished: list[Ingest] = field(default_factory=list)
    returned: list[Ingest] = field(default_factory=list)  # after an earlier sync missed them
    lists_more: bool = False  # whether it lists a result that it did not, new to the ledger or not
    # For the record, as digests: the runs to take off the listing, and those no longer absent.
    dropped: list[str] = field(default_factory=list)
    present_again: list[str] = field(default_factory=list)
    disqualified: dict[str, bool] = field(default_factory=dict)  # where that has changed

    @property
    def is_news(self) -> bool:
        listing_moved = self.lists_more or self.vanished or self.present_again
        return bool(listing_moved or self.changed or self.disqualified)


class ListingComparison:
    def __init__(
        self,
        view: View,
        before: ListedBefore,
        now: dict[str, ListedRun],
        rows: RowEdits,
        is_whole: Callable[[str], bool],
    ) -> None:
        """`view` is the ledger before the ingest. `is_whole` says if a part was seen to its end."""
        self._view, self._before, self._now = view, before, now
        self._rows, self._is_whole = rows, is_whole
        self._found = Differences()
        # The runs that only the last listing has, and those that only this one has. A run is
        # taken out when it is paired.
        self._unseen = _latest_ingests(view, (run for run in before.parts if run not in now))
        self._came = {run: each.row for run, each in now.items() if run not in before.parts}

    def differences(self) -> Differences:
        """Each step works on the runs that the steps before it left unpaired."""
        for key in same_row.STRICT_KEYS:
            self._find_edited(key, self._unseen.values())
        for key in same_row.LOOSE_KEYS:
            self._find_edited(key, self._known_to_have_left())
        self._find_vanished()
        self._found.lists_more = bool(self._came)
        self._find_returned()
        self._find_new()
        self._find_disqualified()
        self._find_changed_in_place()
        return self._found

    def _known_to_have_left(self) -> list[Ingest]:
        """An unseen run of a part that was not seen whole may still be there."""
        return [row for run, row in self._unseen.items() if self._is_whole(self._before.parts[run])]

    def _find_edited(self, key: same_row.RowKey, olds: Iterable[Ingest]) -> None:
        for old, new in same_row.pairs_by(key, olds, self._came.values()):
            del self._unseen[old.run], self._came[new.run]
            self._found.dropped.append(old.run)
            if change := self._change(old, new):
                self._found.changed.append(change)
            elif self._now[new.run].is_new:
                self._found.new.append(new)

    def _find_vanished(self) -> None:
        """A result may be reported twice, as on a board and in a list. One report is enough."""
        left = self._known_to_have_left()
        if not left:
            return
        still_listed = defaultdict(list)
        for each in self._now.values():
            still_listed[result_key(each.row)].append(State.of(each.row))
        for row in left:
            self._found.dropped.append(row.run)
            if not related(State.of(row), still_listed[result_key(row)]):
                self._found.vanished.append(row)

    def _find_returned(self) -> None:
        """The results that vanished in an earlier sync and are back, perhaps edited."""
        found, absent = self._found, self._before.absent
        found.present_again = [run for run in absent if run in self._now]
        vanished = _latest_ingests(
            self._view, (run for run in absent if not absent[run].replaced_by)
        )
        for old, new in same_row.pairs_by(result_key, vanished.values(), self._came.values()):
            found.returned.append(self._came.pop(new.run))
            if old.run != new.run and (change := self._change(old, new)):
                found.changed.append(change)
            if old.run not in self._now:
                found.present_again.append(old.run)
        # The source may also have gone back to a run that an edit had replaced.
        for run in [run for run in self._came if run in absent]:
            found.returned.append(self._came.pop(run))

    def _find_new(self) -> None:
        found = self._found
        for run, row in self._came.items():
            if not self._now[run].is_new:
                continue
            if earlier := self._earlier_state(row):
                found.changed.append(ChangedRow(earlier, row, self._rows.between(earlier.run, run)))
                if earlier.run in self._unseen and earlier.run not in found.dropped:
                    found.dropped.append(earlier.run)
            else:
                found.new.append(row)

    def _find_disqualified(self) -> None:
        """The runs that the source disqualifies and did not at the last sync, and the reverse."""
        for run, each in self._now.items():
            if each.is_disqualified == self._before.disqualified.get(run, False):
                continue
            # A board's row does not lift what an unseen page of the list may still say.
            if each.is_disqualified or not each.row.provisional or self._is_whole(each.part):
                self._found.disqualified[run] = each.is_disqualified

    def _find_changed_in_place(self) -> None:
        """The edits and disqualifications that leave the source listing the same run."""
        already_reported = {change.new.run for change in self._found.changed}
        for run, each in self._now.items():
            old = new = each.row
            is_disqualified = self._found.disqualified.get(run)  # None if that has not changed
            if is_disqualified is False:
                old = old._replace(status=DISQUALIFIED)
            elif is_disqualified and not each.is_new and self._is_new_disqualification(run):
                new = new._replace(status=DISQUALIFIED)
            edits = [] if run in already_reported else self._rows.edited.get(run, [])
            if edits or old != new:
                self._found.changed.append(ChangedRow(old, new, edits))

    def _change(self, old: Ingest, new: Ingest) -> ChangedRow | None:
        """None if the two runs are one row, which is only read differently or more fully."""
        edits = self._rows.between(old.run, new.run)
        is_redated = old.external_id is None and old.observed != new.observed
        has_other_outcome = same_row.outcome(old) != same_row.outcome(new)
        is_fuller = old.provisional and not new.provisional and old.environment == new.environment
        is_changed = is_redated or has_other_outcome or (edits and not is_fuller)
        return ChangedRow(old, new, edits) if is_changed else None

    def _earlier_state(self, row: Ingest) -> Ingest | None:
        """The result may have come by another way, such as an ingest before the first sync."""
        alike = [
            each
            for each in similar_ingests(self._view, row)
            if each.run not in self._now and same_row.subject(each) == same_row.subject(row)
        ]
        if not alike or (row.external_id is None and len(alike) > 1):  # it could be any of them
            return None
        return alike[-1] if same_row.outcome(alike[-1]) != same_row.outcome(row) else None

    def _is_new_disqualification(self, run: str) -> bool:
        """A disqualification may have come by an ingest, before any sync saw it."""
        if run in self._before.disqualified:
            return True
        events = self._view.events(run)
        return not any(each.type is Type.RETRACTED and "source" in each.body for each in events)


def _latest_ingests(view: View, runs: Iterable[str]) -> dict[str, Ingest]:
    """A run whose ingests are all void is no longer in the ledger, and has nothing to report."""
    return {run: rows[-1] for run in runs if (rows := view.ingests_of(run))}
