"""How much a ledger holds."""

from collections import Counter
from typing import NamedTuple

import orjson

from projections.model import reach
from projections.model.carried import carried
from projections.model.view import View
from projections.queries.overview import reruns_and_attestations


class Totals(NamedTuple):
    runs: int
    groups: int
    reruns: int
    runs_by_source: Counter[str]  # a run that two sources gave is counted for both


def totals(view: View) -> Totals:
    def forward(earlier: Totals, start: int) -> Totals | None:
        if max(reach.compromises(view), default=-1) >= start:
            return None
        new = _count_from(view, start)
        return Totals(
            runs=earlier.runs + new.runs,
            groups=earlier.groups + new.groups,
            reruns=new.reruns,
            runs_by_source=earlier.runs_by_source + new.runs_by_source,
        )

    return carried(view, "totals", lambda: _count_from(view, 0), forward)


def _count_from(view: View, start: int) -> Totals:
    """The runs and groups that first appear from entry `start` on, and all the reruns.

    Reruns are not added up, since an old one counts again once its voided run is ingested anew.
    """
    void = orjson.dumps(view.void_entries).decode()
    parameters = (start, view.size, view.observed_limit, void)

    def new(*columns: str) -> str:
        """The distinct values of the columns that first appear in a row from `start` on."""
        counts = "+observed < ?3 AND +entry NOT IN (SELECT value FROM json_each(?4))"
        later = (
            f"SELECT DISTINCT {', '.join(columns)} FROM ingests WHERE entry >= ?1 AND entry < ?2"
        )
        indexed, *others = (f"{column} = later.{column}" for column in columns)
        same = " AND +".join([indexed, *others])
        earlier = f"SELECT 1 FROM ingests WHERE {same} AND +entry < ?1 AND {counts}"
        return f"({later} AND {counts}) AS later WHERE ?1 = 0 OR NOT EXISTS ({earlier})"

    [(runs,)] = view.query(f"SELECT count(*) FROM {new('run')}", parameters)
    [(groups,)] = view.query(f"SELECT count(*) FROM {new('grp')}", parameters)
    by_source = f"SELECT source, count(*) FROM {new('run', 'source')} GROUP BY source"
    reruns, _ = reruns_and_attestations(view, void)
    return Totals(runs, groups, reruns, Counter(dict(view.query(by_source, parameters))))
