"""What is worth a first look: the most contested rankings, and the newest records.

Both are chosen among the ledger's latest results, so that they cost the same however much it holds.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from projections.answers import Record, RunSummary
from projections.model import subjects
from projections.model.carried import carried
from projections.model.group import Group
from projections.model.view import View
from projections.queries.examples import examples
from projections.tables.columns import ENTRANT, Ingest

WINDOW = 10_000  # ingests

_SHOWN = 6
_TRIED = 120  # groups for each list; many are put off, as another has the same operation


class ContestedGroup(NamedTuple):
    leader: RunSummary
    entrants: int  # that have a ranked run among the latest results


class Highlights(NamedTuple):
    contests: list[ContestedGroup]
    records: list[Record]
    examples: list[str]
    is_whole: bool  # whether the latest results are all that there are


class _Activity(NamedTuple):
    """A group's part in the latest results. It is only a guide, since it knows no corrections."""

    group: str
    entrants: int
    runs: int
    observed: int  # the latest
    entry: int  # of one of its ingests


def highlights(view: View) -> Highlights:
    return carried(view, "highlights", lambda: _choose(view))


def _choose(view: View) -> Highlights:
    start = _start_of_window(view)
    sql = (
        f"SELECT grp, count(DISTINCT {ENTRANT}), count(*), max(observed), min(entry) FROM ingests "
        "WHERE entry >= ? AND entry < ? AND +observed < ? AND value > 0 GROUP BY +grp"
    )
    active = list(map(_Activity._make, view.query(sql, (start, view.size, view.observed_limit))))
    contests, records = _contests(view, active, start), _records(view, active)
    shown = [*(contest.leader.digest for contest in contests), *(each.run for each in records)]
    return Highlights(contests, records, examples(view, shown), is_whole=not start)


def _start_of_window(view: View) -> int:
    """0 if it holds every ingest."""
    sql = (
        "SELECT entry + 1 FROM ingests WHERE entry < ? AND +observed < ? "
        "ORDER BY entry DESC LIMIT 1 OFFSET ?"
    )
    found = view.query(sql, (view.size, view.observed_limit, WINDOW))
    return int(found[0][0]) if found else 0


def _contests(view: View, active: list[_Activity], start: int) -> list[ContestedGroup]:
    rivalled = (each for each in active if each.entrants > 1)
    found = []
    for group in _varied(view, sorted(rivalled, key=lambda each: -each.entrants)):
        ingests: dict[str, list[Ingest]] = {}
        for row in view.ingests("grp = ? AND +entry >= ?", (group.id, start)):
            if row.run in group.ranks:
                ingests.setdefault(row.run, []).append(row)
        entrants = len(set(map(subjects.entrant, ingests.values())))
        if group.holder and entrants > 1:
            found.append(ContestedGroup(group.summary(group.run(group.holder.run)), entrants))
        if len(found) == _SHOWN:
            break
    return sorted(found, key=lambda contest: -contest.entrants)


def _records(view: View, active: list[_Activity]) -> list[Record]:
    """The standing records of the groups that were measured last.

    A group's only run is a record too, but it is shown only where none has beaten another run.
    """
    several = [each for each in active if each.runs > 1]
    newest_first = sorted(several or active, key=lambda each: -each.observed)
    groups = islice(_varied(view, newest_first), 3 * _SHOWN)
    standing = [record for group in groups for record in group.records()[-1:]]
    taken = [record for record in standing if record.previous] or standing
    return sorted(taken, key=lambda record: record.observed_at, reverse=True)[:_SHOWN]


def _varied(view: View, active: list[_Activity]) -> Iterator[Group]:
    """The groups that have a ranked run: the first of each operation, and then the others.

    The cases of one operation have the same entrants, and would fill a list by themselves.
    """
    seen, put_off = set(), []
    for each in active[:_TRIED]:
        # Its operation is all that is read of this row, so it does not matter if it is void.
        [row] = view.query("SELECT * FROM ingests WHERE entry = ?", (each.entry,))
        name = subjects.operation_name(view, Ingest._make(row)) or each.group
        if name in seen:
            put_off.append(each.group)
        elif (group := Group(view, each.group)).holder:
            seen.add(name)
            yield group
    yield from (group for group_id in put_off if (group := Group(view, group_id)).holder)
