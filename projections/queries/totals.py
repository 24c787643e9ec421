"""How much a ledger holds."""

from collections import Counter
from typing import NamedTuple

from projections.model import reach
from projections.model.carried import carried
from projections.model.view import View
from projections.queries.overview import count_reruns, hides_runs
from projections.tables.lists import json_list

# Of a row of `ingests`: that it is within the cut-off, and is not void.
_COUNTS = "+observed < ?2 AND +entry NOT IN (SELECT value FROM json_each(?3))"


class Totals(NamedTuple):
    runs: int
    groups: int
    reruns: int
    runs_by_source: Counter[str]  # a run that two sources gave is counted for both


def totals(view: View) -> Totals:
    def forward(earlier: Totals, start: int) -> Totals | None:
        if max(reach.compromises(view), default=-1) >= start:
            return None
        return _with_those_from(view, earlier, start)

    return carried(view, "totals", lambda: afresh(view), forward)


def afresh(view: View) -> Totals:
    """Each query reads an index in its order. To sort all the rows would take ten times as long."""
    void = json_list(view.void_entries)
    bounds = view.size, view.observed_limit, void
    in_view = f"+entry < ?1 AND {_COUNTS}"
    of_groups = f"SELECT count(DISTINCT run) AS runs FROM ingests WHERE {in_view} GROUP BY grp"
    [(groups, runs)] = view.query(f"SELECT count(*), sum(runs) FROM ({of_groups})", bounds)

    # A source's runs are its ingests, less those of a run that it had given already.
    ingests = f"SELECT source, count(*) FROM ingests WHERE {in_view} GROUP BY source"
    repeats = (
        f"SELECT source, count(*) - count(DISTINCT run) FROM ingests WHERE {in_view} "
        "AND run IN (SELECT run FROM ingests GROUP BY run HAVING count(*) > 1) GROUP BY +source"
    )
    by_source = Counter(dict(view.query(ingests, bounds)))
    by_source.subtract(dict(view.query(repeats, bounds)))
    return Totals(runs or 0, groups, count_reruns(view, void), by_source)


def _with_those_from(view: View, earlier: Totals, start: int) -> Totals:
    """Adds the runs and groups that first appear from entry `start` on, and the reruns."""
    void = json_list(view.void_entries)
    parameters = start, view.observed_limit, void, view.size

    def new(*columns: str) -> str:
        """The distinct values of the columns that first appear in a row from `start` on."""
        later = (
            f"SELECT DISTINCT {', '.join(columns)} "
            f"FROM ingests WHERE entry >= ?1 AND entry < ?4 AND {_COUNTS}"
        )
        same = " AND +".join(f"{column} = later.{column}" for column in columns)
        before = f"SELECT 1 FROM ingests WHERE {same} AND +entry < ?1 AND {_COUNTS}"
        return f"({later}) AS later WHERE NOT EXISTS ({before})"

    [(runs,)] = view.query(f"SELECT count(*) FROM {new('run')}", parameters)
    [(groups,)] = view.query(f"SELECT count(*) FROM {new('grp')}", parameters)
    by_source = f"SELECT source, count(*) FROM {new('run', 'source')} GROUP BY source"
    if hides_runs(view):  # an old rerun counts again once its voided run is ingested anew
        reruns = count_reruns(view, void)
    else:
        reruns = earlier.reruns + count_reruns(view, void, start)
    return Totals(
        runs=earlier.runs + runs,
        groups=earlier.groups + groups,
        reruns=reruns,
        runs_by_source=earlier.runs_by_source + Counter(dict(view.query(by_source, parameters))),
    )
