"""The ingests that a new measurement may repeat."""

from collections.abc import Sequence

from projections.model.view import View
from projections.tables.columns import Ingest


def observed_at(view: View, group: str, instant: int) -> list[Ingest]:
    return view.ingests("grp = ? AND observed = ?", (group, instant))


def of_benchmark(view: View, name: str) -> list[Ingest]:
    return view.ingests("benchmark = ?", (name,))


def of_workload(view: View, workload: str) -> list[Ingest]:
    return view.ingests("workload = ? AND NOT serving", (workload,))


def of_solution(
    view: View, groups: Sequence[str], implementation: str, solution: str | None
) -> list[Ingest]:
    """Those in the groups that have this implementation's digest, or this solution's name."""
    where = f"grp IN ({', '.join('?' * len(groups))}) AND (implementation = ? OR solution = ?)"
    return view.ingests(where, (*groups, implementation, solution))
