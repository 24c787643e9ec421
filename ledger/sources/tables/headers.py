"""Telling a header from a row.

A file may be many tables end to end: a log whose header gains a column, or a sheet with one table
under another. Each header holds for the rows below it.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable

from ledger.base.errors import BadInput
from ledger.sources.tables.markdown import is_rule
from ledger.sources.tables.records import is_comment
from ledger.sources.tables.sheet import column_key
from ledger.sources.tables.spellings import is_outcome
from ledger.sources.values import finite

_NUMERIC = re.compile(r"\W{0,3}\d")  # a number, a date, or a shape such as (64, 64)
_LEVEL = "warn|warning|error|fatal|info|note|notice|debug"
_MESSAGE = re.compile(rf"(\w*({_LEVEL}):|\[({_LEVEL})\]:?) +\S", re.IGNORECASE)


def width_of(cells: list[str]) -> int:
    return max((n for n, cell in enumerate(cells, 1) if cell), default=0)


def is_numeric(cell: str) -> bool:
    return bool(_NUMERIC.match(cell))


def is_message(cells: list[str]) -> bool:
    """A line of a program's log that happens to hold delimiters, with no number or outcome."""
    if not _MESSAGE.match(cells[0]):
        return False
    return not any(is_numeric(cell) or is_outcome(cell) for cell in cells if cell)


def main_header(rows: list[list[str]]) -> list[str] | None:
    """The fullest of the first rows of words that are as wide as most rows. None for no table."""
    widths = Counter(width for width in map(width_of, rows) if width > 1)
    if not widths:
        return None
    width = max(widths, key=lambda w: (widths[w], w))
    likely = [cells for cells in rows if _could_head(cells, width)]
    wordy = [cells for cells in likely[:5] if all(finite(cell) is None for cell in cells)]
    # A failed row may have only words too, but shares some with the rows that have numbers.
    numbered = [cells for cells in rows if any(finite(cell) is not None for cell in cells)]
    seen = {(n, cell) for cells in numbered for n, cell in enumerate(cells) if cell}
    wordy[1:] = [
        row for row in wordy[1:] if seen.isdisjoint(enumerate(row)) and not is_message(row)
    ]
    if not likely:
        raise BadInput("the table has no header row that names its columns")
    return max(wordy or likely[:1], key=lambda cells: sum(map(bool, cells)))


def _could_head(cells: list[str], width: int) -> bool:
    named = [cell for cell in cells if cell and finite(cell) is None]
    return width_of(cells) >= width and 2 * len(named) > width


class HeaderFinder:
    """It is shown each row of a file in turn."""

    def __init__(self, main: list[str], wanted: Collection[str]) -> None:
        """`wanted` has the names of the columns that the mapping uses."""
        self._main, self._main_keys = main, _keys(main)
        self._wanted = set(map(column_key, wanted))
        self._header: list[str] = []  # the one in force
        self._keys: set[str] = set()  # of that header
        self._row_above: list[str] = []  # under that header
        self._after_gap = False

    def note_gap(self) -> None:
        """An empty row, a comment or a title came."""
        self._after_gap = True

    def is_header(self, cells: list[str], ahead: Iterable[list[str]]) -> bool:
        """`ahead` has the next few lines."""
        found = self._is_header(cells, ahead)
        if found:
            self._header, self._keys = cells, _keys(cells)
        self._row_above, self._after_gap = [] if found else cells, False
        return found

    def _is_header(self, cells: list[str], ahead: Iterable[list[str]]) -> bool:
        named = {column_key(cell) for cell in cells if cell.lstrip("*`")[:1].isalpha()}
        in_force = self._keys or self._main_keys
        if 2 * len(named & in_force) > len(in_force) or cells == self._header:
            return True
        has_numbers, is_main = any(map(is_numeric, cells)), cells == self._main
        if has_numbers and not is_main:
            return False
        if len(_keys(cells) & self._wanted) >= min(2, len(self._wanted) or 2):
            return True
        if not self._keys:  # the main header, or a narrower one that it grew out of
            return is_main or len(named & self._main_keys) >= max(2, sum(map(bool, cells)) / 2)
        if self._table_goes_on(cells, ahead):
            return False
        # The main header was only a guess, and is wrong if it is one more row of the first table.
        if is_main and (self._after_gap or has_numbers):
            return not (self._keys & self._wanted and self._is_like_a_row(cells))
        return self._starts_another_table(cells)

    def _table_goes_on(self, cells: list[str], ahead: Iterable[list[str]]) -> bool:
        """Whether the row below `cells` fits the header in force, and would not fit `cells`."""
        below = next((row for row in ahead if any(row) and not is_comment(row)), [])
        if is_rule(below) or len(below) == len(cells) or len(below) != len(self._header):
            return False
        shapes = [[*map(is_numeric, row)] for row in (below, self._row_above or below)]
        return any(shapes[0]) and shapes[0] == shapes[1]

    def _is_like_a_row(self, cells: list[str]) -> bool:
        """A failed row may have only words: `scan, racy, small, crash`. It names its outcome or
        repeats a cell of the row above, and a header does neither."""
        pairs = (pair for pair in zip(cells, self._row_above, strict=False) if pair[0])
        return any(cell == above or (above and is_outcome(cell)) for cell, above in pairs)

    def _starts_another_table(self, cells: list[str]) -> bool:
        """`cells` has only words."""
        words = [cell for cell in cells if cell]
        if len(words) < 2 or len(set(words)) < len(words) or self._is_like_a_row(cells):
            return False
        if self._after_gap:
            return any(map(is_numeric, self._row_above))
        pairs = zip(cells, self._row_above, strict=False)
        return sum(is_numeric(above) for cell, above in pairs if cell) >= 2


def _keys(cells: list[str]) -> set[str]:
    return {column_key(cell) for cell in cells if cell}
