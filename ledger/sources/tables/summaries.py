"""Rows that sum up the rows above them, such as the `average` with which tritonbench ends.

The word alone decides nothing: `mean` and `sum` are also operations, and `average` is a kind of
pooling. The row must also lack the size that the others have, or hold their average or total.
"""

import math
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass

from ledger.base.errors import BadInput
from ledger.sources.tables.headers import is_numeric
from ledger.sources.tables.locales import Locale
from ledger.sources.tables.mapping import Columns
from ledger.sources.tables.sheet import Row, column_key
from ledger.sources.values import measured

_ONLY_SUMMARIES = {
    *("average", "avg", "geomean", "gmean", "geometricmean", "total", "subtotal", "grandtotal"),
    *("overall", "summary", "平均", "平均值", "合计", "总计"),
}
_EXTREMES = {"min", "max"}  # these are also names for sizes
_WORDS = _ONLY_SUMMARIES | _EXTREMES | {"mean", "median", "sum", "std", "stddev"}
_QUALIFIER = re.compile(r"[(\[\uff08:]|\s(?:of|over|across|for|all|-)\s", re.IGNORECASE)


def _label(cell: str) -> str:
    """The key of a cell without what qualifies it: `average (2 sizes)`, `mean of 3`."""
    word = column_key(_QUALIFIER.split(cell, maxsplit=1)[0])
    return word if word in _ONLY_SUMMARIES or word == "mean" else column_key(cell)


@dataclass
class _Totals:
    count: int = 0
    sum: float = 0
    logs: float = 0
    least: float = math.inf
    most: float = 0

    def add(self, value: float) -> None:
        self.count, self.sum = self.count + 1, self.sum + value
        self.logs += math.log(value)
        self.least, self.most = min(self.least, value), max(self.most, value)

    def give(self, value: float) -> bool:
        """Whether the value is their sum, mean or geometric mean, as rounded in a table."""
        if self.count < 2:
            return False
        figures = self.sum, self.sum / self.count, math.exp(self.logs / self.count)
        return any(math.isclose(value, figure, rel_tol=0.005) for figure in figures)


class SummaryFinder:
    """It is shown each row of a table in turn."""

    def __init__(self, columns: Columns, locale: Locale) -> None:
        def keys(*fields: str) -> list[str]:
            return [key for field in fields for key in columns.keys.get(field, ())]

        self._axes = keys("axes", "axis_value")
        self._names = [*dict.fromkeys(keys("operation", "implementation") + self._axes)]
        self._values = [*columns.values, *keys("value")]
        self._locale = locale
        self._has_sizes: dict[str, bool] = {}  # by axis: whether all its cells so far were numeric
        self._totals: dict[str, _Totals] = defaultdict(_Totals)

    def word_of(self, row: Row) -> str | None:
        """The cell that makes this a summary row, if it is one."""
        for key in (*self._names, next(iter(row), "")):
            if _label(row.get(key, "")) in _WORDS and self._sums_up(row, key):
                return row[key]
        for key in self._axes:
            if cell := row.get(key):
                self._has_sizes[key] = self._has_sizes.get(key, True) and is_numeric(cell)
        for key, value in self._numbers(row).items():
            self._totals[key].add(value)
        return None

    def _sums_up(self, row: Row, key: str) -> bool:
        """Whether the rest of the row bears out the word in the column `key`."""
        others = [row.get(other) for other in self._names if other != key]
        stands_alone = bool(others) and not any(others)
        if stands_alone and self._totals:
            return True
        word, numbers = _label(row[key]), self._numbers(row)
        # The word stands where the rows above have their only size.
        if self._has_sizes.get(key) and not any(row.get(a) for a in self._axes if a != key):
            ends = ((value, self._totals[k]) for k, value in numbers.items())
            return word not in _EXTREMES or all(value in (t.least, t.most) for value, t in ends)
        if word not in _ONLY_SUMMARIES:  # it may be the name of an operation
            return False
        if self._has_sizes and not any(map(row.get, self._axes)):  # the rows above have axes
            return True
        if key == next(iter(row)) and self._totals and not all(others):  # `Total,,8192,0.66`
            return True
        return bool(numbers) and all(self._totals[k].give(value) for k, value in numbers.items())

    def _numbers(self, row: Row) -> dict[str, float]:
        numbers = {}
        for key in self._values:
            with suppress(BadInput):
                if value := measured(self._locale.number(row.get(key, ""))):
                    numbers[key] = value
        return numbers
