"""What groups measure, read without ranking them: enough to sort them and tell them apart."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from ledger.manifests.identity import NO_METRIC
from projections.answers import Aspect, Choices, QueryTerm
from projections.model import subjects
from projections.model.view import View
from projections.tables.columns import Ingest

_MOST_CHOICES = 8


class GroupCase(NamedTuple):
    row: Ingest  # any one of the group; they agree on all that is read here
    operation: str
    axes: dict[str, int]
    gpu: str
    workload: str  # its title

    @classmethod
    def of(cls, view: View, row: Ingest) -> "GroupCase":
        name = subjects.operation_name(view, row)
        workload = view.registration(row.workload)
        title = workload.title if workload else ""
        return cls(row, name or "", subjects.axes(view, row), view.gpu(row) or "", title)

    @property
    def is_measured(self) -> bool:
        """False for the group of a workload's runs that have no value."""
        return self.row.metric != NO_METRIC

    def order(self) -> tuple[Any, ...]:
        """By operation, then the conditions, then from the smallest size up. The unnamed last."""
        row = self.row
        conditions = self.gpu, row.protocol or "", row.metric
        sizes = sorted(self.axes.items())
        operation = not self.operation, _natural(self.operation)
        return operation, conditions, sizes, self.workload, row.grp


def in_order(cases: Iterable[GroupCase], terms: list[QueryTerm]) -> list[GroupCase]:
    """Where words name an operation, the shortest names come first: they say least beyond them."""
    found = sorted(cases, key=GroupCase.order)
    if any(term.kind == "operation" for term in terms):
        found.sort(key=lambda case: len(case.operation.rstrip("0123456789")))
    return found


@lru_cache(maxsize=4096)
def _natural(name: str) -> tuple[str, str]:
    """Sorts `h512` before `h4096`, by padding each number."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), name.casefold()), name


def differences(cases: Sequence[GroupCase]) -> list[Aspect]:
    """Why these are several groups and not one ranking."""

    def kinds(*traits: Callable[[GroupCase], Hashable]) -> int:
        return len({tuple(trait(case) for trait in traits) for case in cases})

    traits: dict[Aspect, Callable[[GroupCase], Hashable]] = {
        "operation": lambda case: case.operation,
        "sizes": lambda case: frozenset(case.axes.items()),
        "workload": lambda case: case.row.workload,
        "gpu": lambda case: case.gpu,
        "environment": lambda case: case.row.environment,
        "protocol": lambda case: case.row.protocol,
        "metric": lambda case: case.row.metric,
        "serving_setup": lambda case: case.row.grp,
    }
    # Another size is another workload, and another GPU another environment. That goes unsaid.
    implied_by: dict[Aspect, list[Aspect]] = {
        "workload": ["operation", "sizes"],
        "environment": ["gpu"],
        "serving_setup": [aspect for aspect in traits if aspect != "serving_setup"],
    }
    found: list[Aspect] = []
    for aspect, trait in traits.items():
        others = [traits[other] for other in implied_by.get(aspect, [])]
        if kinds(trait, *others) > kinds(*others):
            found.append(aspect)
    return found


def choices(cases: Sequence[GroupCase]) -> list[Choices]:
    """The operations, GPUs and axes by which a query for these groups could be narrowed."""
    found = [
        _among("operation", None, [case.operation for case in cases if case.operation]),
        _among("gpu", None, [case.gpu for case in cases if case.gpu]),
    ]
    common_first = Counter(name for case in cases for name in case.axes).most_common()
    for name, _ in common_first:
        sizes = sorted(case.axes[name] for case in cases if name in case.axes)
        found.append(_among("axis", name, sizes))
    return [each for each in found if each.total > 1][:_MOST_CHOICES]


def _among(filter: Any, axis: str | None, values: Sequence[str] | Sequence[int]) -> Choices:
    """Of many names, the first. Of many sizes, some from all over the range, with both ends."""
    distinct: list[str | int] = list(dict.fromkeys(values))
    shown = distinct[:_MOST_CHOICES]
    if axis and len(distinct) > _MOST_CHOICES:
        step = (len(distinct) - 1) / (_MOST_CHOICES - 1)
        shown = [distinct[round(n * step)] for n in range(_MOST_CHOICES)]
    return Choices(filter=filter, axis=axis, values=shown, total=len(distinct))
