"""Telling a header from a row.

A file may be many tables end to end: a log whose header gains a column, or a sheet with one table
under another. Each header holds for the rows below it.
"""

import re
from collections import Counter
from collections.abc import Collection

from ledger.base.errors import BadInput
from ledger.sources.tables.sheet import column_key
from ledger.sources.tables.spellings import is_outcome
from ledger.sources.values import finite

_NUMERIC = re.compile(r"\W{0,3}\d")  # a number, a date, or a shape such as (64, 64)


def width_of(cells: list[str]) -> int:
    return max((n for n, cell in enumerate(cells, 1) if cell), default=0)


def is_numeric(cell: str) -> bool:
    return bool(_NUMERIC.match(cell))


def main_header(rows: list[list[str]]) -> list[str] | None:
    """The fullest of the first rows of words that are as wide as most rows. None for no table."""
    widths = Counter(width for width in map(width_of, rows) if width > 1)
    if not widths:
        return None
    width = max(widths, key=lambda w: (widths[w], w))
    likely = [cells for cells in rows if _could_head(cells, width)]
    wordy = [cells for cells in likely[:5] if all(finite(cell) is None for cell in cells)]
    if not likely:
        raise BadInput("the table has no header row that names its columns")
    return max(wordy or likely[:1], key=lambda cells: sum(map(bool, cells)))


def _could_head(cells: list[str], width: int) -> bool:
    named = [cell for cell in cells if cell and finite(cell) is None]
    return width_of(cells) >= width and 2 * len(named) > width


class Headers:
    """It is shown each row of a file in turn."""

    def __init__(self, main: list[str], wanted: Collection[str]) -> None:
        """`wanted` has the names of the columns that the mapping uses."""
        self._main, self._main_keys = main, _keys(main)
        self._wanted = set(map(column_key, wanted))
        self._keys: set[str] = set()  # of the header in force
        self._row_above: list[str] = []  # under that header
        self._after_gap = False

    def note_gap(self) -> None:
        """An empty row, a comment or a title came."""
        self._after_gap = True

    def is_header(self, cells: list[str]) -> bool:
        found = self._is_header(cells)
        if found:
            self._keys = _keys(cells)
        self._row_above, self._after_gap = [] if found else cells, False
        return found

    def _is_header(self, cells: list[str]) -> bool:
        named = {column_key(cell) for cell in cells if cell.lstrip("*`")[:1].isalpha()}
        in_force = self._keys or self._main_keys
        if 2 * len(named & in_force) > len(in_force):
            return True
        if any(map(is_numeric, cells)):
            return cells == self._main
        if len(named & self._wanted) >= min(2, len(self._wanted) or 2):
            return True
        # The main header was only a guess, and is wrong if it is one more row of the first table.
        if cells == self._main and (self._after_gap or not self._keys):
            return True
        if not self._keys:  # a narrower header, which the main one grew out of
            return len(named & self._main_keys) >= max(2, sum(map(bool, cells)) / 2)
        return self._starts_another_table(cells)

    def _starts_another_table(self, cells: list[str]) -> bool:
        """`cells` has only words, but so may a failed row: `scan, racy, small, crash`. Such a row
        names its outcome or repeats a cell of the row above, and a header does neither."""
        words = [cell for cell in cells if cell]
        if len(words) < 2 or len(set(words)) < len(words):
            return False
        pairs = [pair for pair in zip(cells, self._row_above, strict=False) if pair[0]]
        if any(cell == above or (above and is_outcome(cell)) for cell, above in pairs):
            return False
        if self._after_gap:
            return any(map(is_numeric, self._row_above))
        return sum(is_numeric(above) for _, above in pairs) >= 2


def _keys(cells: list[str]) -> set[str]:
    return {column_key(cell) for cell in cells if cell}
