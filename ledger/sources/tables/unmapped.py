"""What a table's cells could mean, where nobody has said what they do mean."""

import unicodedata
from collections.abc import Iterator
from contextlib import suppress

from ledger.base.errors import BadInput
from ledger.base.units import NANOSECONDS, unit_token
from ledger.sources.inputs import Input
from ledger.sources.items import Declared, Invalid
from ledger.sources.library import Library
from ledger.sources.problems import Problems
from ledger.sources.reading import Reading, Unrecognised
from ledger.sources.tables.locales import Locale
from ledger.sources.tables.markdown import unmarked
from ledger.sources.tables.reader import nested_sheets, sheet_of
from ledger.sources.tables.sheet import RecutRow, Sheet, column_key
from ledger.sources.tables.spellings import UNIT_IN_HEADER, WITH_UNIT
from ledger.sources.values import duration

Cells = dict[str, str]  # by the names of their columns


def cells_by_place(file: Input) -> Iterator[tuple[str, Cells | Invalid]]:
    """Each row whole, and then each of its cells, since `[values]` cites a row and a column."""

    def afresh() -> Reading:
        return Reading(file, Declared(), Library(), Problems())

    sheet = sheet_of(afresh())
    if sheet is None:
        raise Unrecognised("this is not a table")
    yield from _cells_of(sheet)
    for path in nested_sheets(afresh(), ()):
        yield from _cells_of(nested_sheets(afresh(), ())[path])


def _cells_of(sheet: Sheet) -> Iterator[tuple[str, Cells | Invalid]]:
    names = {column_key(name): name for name in (*sheet.facts, *sheet.columns)}
    for place, row in sheet.rows:
        if isinstance(row, Invalid):
            yield place, row
            yield from ((f"{place}, {name}", row) for name in names.values())
        elif isinstance(row, dict):
            whole = {names.get(key, key): cell for key, cell in row.items()}
            if isinstance(row, RecutRow):  # a run of release 1.0 has one of its former cells
                whole |= {f"{key} (cut at each pipe)": cell for key, cell in row.formerly.items()}
            yield place, whole
            # Release 1.0 may have read the row under the header of another table in the file.
            for key, name in names.items():
                is_own = (key in row and not isinstance(row, RecutRow)) or not sheet.is_delimited
                yield f"{place}, {name}", {name: row.get(key, "")} if is_own else whole


def could_give(column: str, cell: str, value: float, unit: str) -> bool:
    """Whether some mapping would read this cell as a run's value. Times are in nanoseconds."""
    text = unicodedata.normalize("NFKC", unmarked(cell))
    written = WITH_UNIT.fullmatch(text)
    numbers = []
    for decimal in ".,":
        with suppress(BadInput):
            numbers.append(Locale(decimal).number(written[1].strip() if written else text))
    if unit != "ns":
        return value in numbers
    stated = UNIT_IN_HEADER.search(column)
    units = [unit_token(stated[1])] if stated else NANOSECONDS
    return any(duration(number, each) == value for number in numbers for each in units)
