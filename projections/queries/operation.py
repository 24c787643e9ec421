"""One operation: what it computes, and its groups with their leaders."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from ledger.base.canonical import canonical
from ledger.base.errors import NotFound
from projections.model import setup, subjects
from projections.model.group import Group
from projections.model.view import View
from projections.queries.best.cases import GroupCase
from projections.tables.columns import NAMES_AN_OPERATION, Ingest

MOST_GROUPS = 1000


class OperationByName:
    """All that goes by one name. That may be several specifications, or none."""

    def __init__(self, view: View, name: str) -> None:
        self.view, self.name = view, name
        named = view.registrations(f"{NAMES_AN_OPERATION} AND title = ?", (name,))
        digests = dict.fromkeys(each.digest for each in named)
        self.manifests = {digest: view.manifest(digest) or {} for digest in digests}
        cases = list(islice(self._cases(), MOST_GROUPS + 1))
        self.is_cut_short = len(cases) > MOST_GROUPS
        self.cases = sorted(cases[:MOST_GROUPS], key=GroupCase.order)
        if not (self.manifests or self.cases):
            raise NotFound(f"no operation is named {name!r}")

    def _cases(self) -> Iterator[GroupCase]:
        """The newest first."""
        where, parameters = subjects.of_operation(self.name)
        sql = (
            f"SELECT max(entry) FROM ingests WHERE ({where}) AND +entry < ? AND +observed < ? "
            "GROUP BY +grp ORDER BY 1 DESC"
        )
        view = self.view
        for (entry,) in view.query(sql, (*parameters, view.size, view.observed_limit)):
            # That row may be void while an earlier one of its group is not.
            [row] = view.query("SELECT * FROM ingests WHERE entry = ?", (entry,))
            case = GroupCase.of(view, Ingest._make(row))
            is_void = view.compromised and not view.ingests_in(case.row.grp)
            if case.operation == self.name and not is_void:
                yield case


def varying_axes(cases: list[GroupCase]) -> list[str]:
    """The axes that were measured at several sizes, the one that joins the most cases first."""
    sizes = Counter(name for name, _ in {item for case in cases for item in case.axes.items()})
    varying = sorted(name for name, count in sizes.items() if count > 1)

    def lines_needed(axis: str) -> int:
        return len({_others(case, axis) for case in cases})

    return sorted(varying, key=lines_needed)


class SizedCase(NamedTuple):
    size: int
    case: GroupCase
    group: Group  # it has a holder


def series_along(view: View, cases: list[GroupCase], axis: str) -> list[list[SizedCase]]:
    """The leaders along one axis. The points of a series differ in nothing else, so their values
    can be set side by side. The longest series is first."""
    found: dict[object, list[SizedCase]] = {}
    for case in cases:
        if axis in case.axes and case.is_measured and (group := Group(view, case.row.grp)).holder:
            row = case.row
            conditions = row.protocol, row.environment, row.metric, _beside_sizes(view, case)
            point = SizedCase(case.axes[axis], case, group)
            found.setdefault((conditions, _others(case, axis)), []).append(point)
    in_order = [sorted(points, key=lambda point: point.size) for points in found.values()]
    return sorted(in_order, key=len, reverse=True)


def _others(case: GroupCase, axis: str) -> frozenset[tuple[str, int]]:
    return frozenset(item for item in case.axes.items() if item[0] != axis)


def _beside_sizes(view: View, case: GroupCase) -> bytes:
    """What a workload says apart from its sizes, and from the data, which must follow them."""
    spec = setup.spec_of(view, case.row.workload)
    dtypes = {name: tensor["dtype"] for name, tensor in spec.get("tensors", {}).items()}
    kept = ("operationSpecDigest", "scalars", "correctness", "aggregation")
    return canonical([dtypes, *(spec.get(field) for field in kept)])
