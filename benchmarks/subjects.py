"""What to ask a generated ledger about: an operation, group and entrant of the usual size.

They are chosen by their shape, so that ledgers of two sizes are asked for answers of one size.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from projections.model import newest, subjects
from projections.model.group import Group
from projections.model.subjects import Condition
from projections.model.view import View
from projections.tables.columns import Ingest

_CANDIDATES = 300  # operations
_GROUPS, _RUNS = 5, 15  # of the operation that is wanted


class Subjects(NamedTuple):
    operation: str
    operation_digest: str
    ingest: Ingest  # in the operation's largest group
    comparison_key: str
    batch: int  # the size of its workload
    entrant: str
    crowded: Ingest  # in the ledger's largest group

    @classmethod
    def of(cls, view: View) -> "Subjects":
        operations = islice(_later_operations(view), _CANDIDATES)
        rows = min(operations, key=_distance_from_usual)
        groups = [row.grp for row in rows]
        row = max(rows, key=lambda row: groups.count(row.grp))
        operation = subjects.operation(view, row)
        key = Group(view, row.grp).comparison_key
        # The generator registers the largest group's workload before any other.
        sql = "SELECT digest FROM manifests WHERE operation IS NOT NULL ORDER BY entry LIMIT 1"
        crowded = newest.latest(view, Condition("workload = ?", view.query(sql)[0]))
        assert operation and key and crowded
        return cls(
            operation=operation.title,
            operation_digest=operation.digest,
            ingest=row,
            comparison_key=key,
            batch=subjects.axes(view, row)["batch"],
            entrant=subjects.entrant([row]),
            crowded=crowded,
        )


def _later_operations(view: View) -> Iterator[list[Ingest]]:
    """The ingests of each from the middle of the log on, where no name is the start of another."""
    sql = "SELECT title FROM manifests WHERE kind = 'OperationSpec' AND entry > ? ORDER BY entry"
    for (name,) in view.query(sql, (view.size // 2,)):
        yield view.ingests(*subjects.of_operation(name))


def _distance_from_usual(rows: list[Ingest]) -> tuple[int, int]:
    return abs(len({row.grp for row in rows}) - _GROUPS), abs(len(rows) - _RUNS)
