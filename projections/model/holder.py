"""Who holds a group's record, found without ranking the whole group. It is `Group.holder`."""

from typing import NamedTuple

from projections.model import ranking
from projections.model.run import Run
from projections.model.view import View
from projections.tables.columns import Ingest

_BEST_FIRST = """
    SELECT run FROM ingests WHERE grp = ? AND +entry < ? AND +observed < ? AND value > 0
    ORDER BY value * ?, observed, run LIMIT ? OFFSET ?
"""


class Front(NamedTuple):
    """A group's runs from the best value down, as far as the first that can be ranked."""

    holder: Run | None
    passed_over: list[str]  # the runs that would hold the record, if only they could be ranked


def front_of(view: View, group_id: str) -> Front:
    [any_row] = view.query("SELECT * FROM ingests WHERE grp = ? LIMIT 1", (group_id,))
    bounds = group_id, view.size, view.observed_limit, ranking.sign(Ingest._make(any_row))
    passed_over: list[str] = []
    while True:
        wanted = 8 * (len(passed_over) + 1)  # the very first is nearly always the holder
        found = view.query(_BEST_FIRST, (*bounds, wanted, len(passed_over)))
        for (digest,) in found:
            if (run := Run.find(view, digest)) and not run.reasons:
                return Front(run, passed_over)
            passed_over.append(digest)
        if len(found) < wanted:
            return Front(None, passed_over)
