"""What a source did between two syncs.

A run's digest covers its value, so an edited row is one run that left and another that came. The
work here is to pair those up. What is left over has vanished, or is new.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ledger.events.types import Type
from ledger.jobs.ingest.succession import State, related, result_key
from ledger.jobs.sync.listed import Listed, ListedBefore
from ledger.jobs.sync.rows import Rows
from ledger.reports import SyncEdit
from projections.model.view import View
from projections.queries.results import similar_ingests
from projections.tables.columns import Ingest

Pair = tuple[Ingest, Ingest]  # the old run and the new
DISQUALIFIED = "disqualified"  # in a report it stands in for the run's status


class Change(NamedTuple):
    old: Ingest
    new: Ingest
    edits: list[SyncEdit]


@dataclass
class Differences:
    new: list[Ingest] = field(default_factory=list)
    changed: list[Change] = field(default_factory=list)
    vanished: list[Ingest] = field(default_factory=list)
    returned: list[Ingest] = field(default_factory=list)
    joined: bool = False  # whether it lists a result that it did not before, new or not
    # For the record, as digests: the runs to take off the listing, and those no longer absent.
    dropped: list[str] = field(default_factory=list)
    present_again: list[str] = field(default_factory=list)
    disqualified: dict[str, bool] = field(default_factory=dict)  # where that has changed

    @property
    def is_news(self) -> bool:
        listing_moved = self.joined or self.vanished or self.present_again
        return bool(listing_moved or self.changed or self.disqualified)


def differences(
    view: View,
    before: ListedBefore,
    now: dict[str, Listed],
    rows: Rows,
    is_whole: Callable[[str], bool],
) -> Differences:
    """`view` is the ledger before the ingest. `is_whole` says if a part was seen to its end."""
    found = Differences()
    left = _rows(view, (run for run in before.parts if run not in now))
    came = {run: each.row for run, each in now.items() if run not in before.parts}
    gone = _rows(view, (run for run, how in before.absent.items() if not how.replaced_by))

    def settle(pairs: Iterable[Pair]) -> None:
        for old, new in list(pairs):
            del left[old.run]
            came.pop(new.run, None)
            found.dropped.append(old.run)
            if change := _change(old, new, rows):
                found.changed.append(change)
            elif now[new.run].is_new:
                found.new.append(new)

    def unseen() -> list[Ingest]:
        return [row for row in left.values() if is_whole(before.parts[row.run])]

    for key in (result_key, _measurement, _row_at_its_time):
        settle(_pairs(left.values(), came.values(), key))
    # These are looser, so the old row must be known to have left.
    for loose_key in (_row_at_any_time, _entry_to_a_problem):
        settle(_pairs(unseen(), came.values(), loose_key))
    found.dropped += [row.run for row in unseen()]
    found.vanished = _with_no_other_report(unseen(), now)

    found.joined = bool(came)
    found.present_again = [run for run in before.absent if run in now]
    for old, new in list(_pairs(gone.values(), came.values(), result_key)):
        found.returned.append(came.pop(new.run))
        if old.run != new.run and (change := _change(old, new, rows)):
            found.changed.append(change)
        if old.run not in now:
            found.present_again.append(old.run)
    for row in came.values():
        if row.run in before.absent:
            found.returned.append(row)
        elif now[row.run].is_new and (earlier := _earlier_state(view, row, now)):
            found.changed.append(Change(earlier, row, rows.between(earlier.run, row.run)))
            if earlier.run in left and earlier.run not in found.dropped:
                found.dropped.append(earlier.run)
        elif now[row.run].is_new:
            found.new.append(row)
    found.disqualified = _newly_judged(before, now, is_whole)
    found.changed += _changes_in_place(view, before, now, rows, found)
    return found


def _change(old: Ingest, new: Ingest, rows: Rows) -> Change | None:
    """None if the two runs are one row, which is only read differently or more fully."""
    edits = rows.between(old.run, new.run)
    is_redated = old.external_id is None and old.observed != new.observed
    is_fuller = old.provisional and not new.provisional and old.environment == new.environment
    is_changed = is_redated or _outcome(old) != _outcome(new) or (edits and not is_fuller)
    return Change(old, new, edits) if is_changed else None


def _rows(view: View, runs: Iterable[str]) -> dict[str, Ingest]:
    """A run whose ingests are all void is no longer in the ledger, and has nothing to report."""
    return {run: rows[-1] for run in runs if (rows := view.ingests_of(run))}


def _pairs(
    old: Iterable[Ingest], new: Iterable[Ingest], key: Callable[[Ingest], Hashable]
) -> Iterator[Pair]:
    """Those that alone have their key on each side. Any other pairing would be a guess."""
    sides: dict[Hashable, tuple[list[Ingest], list[Ingest]]] = defaultdict(lambda: ([], []))
    for row in old:
        sides[key(row)][0].append(row)
    for row in new if sides else ():
        sides[key(row)][1].append(row)
    for olds, news in sides.values():
        if len(olds) == len(news) == 1:
            yield olds[0], news[0]


def _with_no_other_report(rows: list[Ingest], now: dict[str, Listed]) -> list[Ingest]:
    """A result may be reported twice, as on a board and in a list. One report is enough."""
    states = defaultdict(list)
    for each in now.values() if rows else ():
        states[result_key(each.row)].append(State.of(each.row))
    return [row for row in rows if not related(State.of(row), states[result_key(row)])]


def _outcome(row: Ingest) -> Hashable:
    return State.of(row).outcome


def _measurement(row: Ingest) -> Hashable:
    """What stays when a row is only read differently: by a later parser, or once its problem is
    known."""
    return row.external_id or row.title, row.benchmark, row.observed, _outcome(row)


def _row_at_any_time(row: Ingest) -> Hashable:
    """With no id, a row is known by what it measured. Its version of the software may change."""
    unit = row.unit or "ns"  # a row that lost its value is taken to have been a time
    who = row.solution or row.implementation
    return row.source, row.external_id, row.workload, row.protocol, row.environment, who, unit


def _row_at_its_time(row: Ingest) -> Hashable:
    return _row_at_any_time(row), row.observed


def _entry_to_a_problem(row: Ingest) -> Hashable:
    """What stays when a board changes its problem, and measures its entries again."""
    if row.serving or not (row.external_id and row.benchmark):
        return row.run
    return row.source, row.external_id, row.benchmark, row.protocol, row.environment


def _earlier_state(view: View, row: Ingest, now: dict[str, Listed]) -> Ingest | None:
    """The result may have come by another way, such as an ingest before the first sync."""
    states = [each for each in similar_ingests(view, row) if each.run not in now]
    alike = [each for each in states if _row_at_any_time(each) == _row_at_any_time(row)]
    is_certain = row.external_id is not None or len(alike) == 1
    return alike[-1] if alike and is_certain and _outcome(alike[-1]) != _outcome(row) else None


def _newly_judged(
    before: ListedBefore, now: dict[str, Listed], is_whole: Callable[[str], bool]
) -> dict[str, bool]:
    """Whether each run is disqualified, where the last sync found otherwise."""
    return {
        run: each.is_disqualified
        for run, each in now.items()
        if each.is_disqualified != before.disqualified.get(run, False)
        # A board's row does not lift what an unseen page of the list may still say.
        and (each.is_disqualified or not each.row.provisional or is_whole(each.part))
    }


def _changes_in_place(
    view: View, before: ListedBefore, now: dict[str, Listed], rows: Rows, found: Differences
) -> list[Change]:
    """Those that leave the source listing the same run."""
    changes = []
    successors = {new.run for _, new, _ in found.changed}
    for run, each in now.items():
        old = new = each.row
        is_disqualified = found.disqualified.get(run)
        if is_disqualified is False:
            old = old._replace(status=DISQUALIFIED)
        elif is_disqualified and not each.is_new and _is_news_to_the_ledger(view, before, run):
            new = new._replace(status=DISQUALIFIED)
        edits = [] if run in successors else rows.edited.get(run, [])
        if edits or old != new:
            changes.append(Change(old, new, edits))
    return changes


def _is_news_to_the_ledger(view: View, before: ListedBefore, run: str) -> bool:
    """A disqualification may have come by an ingest, before any sync saw it."""
    passed_on = (e for e in view.events(run) if e.type is Type.RETRACTED and "source" in e.body)
    return run in before.disqualified or not any(passed_on)
