"""Where a mapping speaks in place of its table. An ingest allows that; an audit says so.

A mapping may fill in what a table leaves out. But if it gives the value itself, or sets aside a
column that says otherwise, then the table no longer vouches for the run.
"""

from collections import Counter
from contextlib import suppress

from ledger.base.errors import BadInput
from ledger.base.units import NANOSECONDS, unit_token
from ledger.manifests import gpus
from ledger.sources.tables.mapping import LIGER, Columns
from ledger.sources.tables.sheet import Row, column_key
from ledger.sources.tables.spellings import UNIT_IN_HEADER, status_of

# Columns whose meaning is plain from their names alone.
_PLAIN_NAMES = {
    "status": ("status", "correct", "is_correct", "passed", "correctness"),
    "implementation": ("implementation", "provider", "solution"),
    "operation": ("operation",),
    "unit": ("unit",),
    "gpu": ("gpu",),
}


class Overruling:
    def __init__(self, columns: Columns) -> None:
        self._columns = columns
        # A column of words that is mapped under `figures` is ignored, so that is no use of it.
        uses = Counter(key for f, keys in columns.keys.items() if f != "figures" for key in keys)
        # For each field that no cell decides, the columns that could have.
        self._set_aside: list[tuple[str, str]] = []
        for field, plain in _PLAIN_NAMES.items():
            mapped = columns.keys.get(field, [])
            keys = map(column_key, (*plain, LIGER["columns"].get(field, field)))
            named = [key for key in keys if key in columns.names]
            if field == "status":  # a failure counts, whatever else its column is used for
                self._set_aside += [(field, key) for key in dict.fromkeys(mapped + named)]
            elif field in columns.constants or not mapped:
                unused = [key for key in named if key not in uses]
                # A harness's one name may be mapped to both the operation and the implementation.
                sole = [key for key in mapped if key in named or uses[key] == 1]
                self._set_aside += [(field, key) for key in dict.fromkeys(sole + unused)]

    def of(self, row: Row, given: Row, value_key: str | None) -> str | None:
        """`given` has the row's fields as the mapping made them, from the column `value_key`
        if the mapping has `[values]`."""
        names = self._columns.names
        if value_key is None and "value" in self._columns.constants:
            return "its mapping gives the value as a constant"
        named = column_key(given["implementation"])
        if value_key and named != value_key and named in names:
            return (
                f"its mapping files the column {names[value_key]!r} under the name of "
                f"the column {names[named]!r}"
            )
        for field, key in self._set_aside:
            if (cell := row.get(key)) and not _agrees(field, cell, given.get(field, "passed")):
                return (
                    f"its mapping sets aside the column {names[key]!r}, which has another {field}"
                )
        column = value_key or self._columns.value_column()
        if (
            UNIT_IN_HEADER.search(names.get(column, ""))
            and unit_token(given["unit"]) not in NANOSECONDS
        ):
            return f"its mapping reads the times in the column {names[column]!r} as {given['unit']}"
        return None


def _agrees(field: str, cell: str, given: str) -> bool:
    if field == "status":  # a word that is no known status says nothing
        return status_of(cell) is None or (status_of(cell) == "passed") == (given == "passed")
    if field == "gpu":
        return gpus.real_name(cell, given) == given
    if field == "unit":
        with suppress(BadInput):
            return unit_token(cell) == unit_token(given)
    return column_key(cell) == column_key(given)
