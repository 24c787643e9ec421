"""JSON objects as a table's rows. A nested member is also the column `outer.inner`."""

import json
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Any

from ledger.base.canonical import Json
from ledger.base.errors import BadInput
from ledger.sources.items import Invalid, Notice, Skipped
from ledger.sources.tables.locales import Locale
from ledger.sources.tables.sheet import Row, Sheet, positions
from ledger.sources.values import tidy

Values = Iterable[tuple[str, Any]]  # each with its place
Cells = dict[str, str]  # by the names of their columns
Found = Iterable[tuple[str, Cells | Invalid | Skipped | Notice]]


def flat_rows(values: Values) -> Found:
    return ((place, as_row(value)) for place, value in values)


def as_row(value: Any) -> Cells | Invalid:
    if isinstance(value, dict):
        return cells_of(value)
    return value if isinstance(value, Invalid) else Invalid("expected an object")


def cells_of(value: Json, prefix: str = "") -> Cells:
    row: Cells = {}
    for name, item in value.items():
        row[prefix + name] = tidy(item) if isinstance(item, str) else _spelled(item)
        if isinstance(item, dict):
            row |= cells_of(item, f"{prefix}{name}.")
    return row


def sheet_of_objects(sample: Found, rows: Found, wanted: Collection[str]) -> Sheet | None:
    """The columns are those of the rows in `sample`. None if it has no rows, even skipped ones."""
    columns: dict[str, str] = {}
    has_skips = False
    for _, row in sample:
        if isinstance(row, dict):
            columns |= row
        has_skips |= isinstance(row, Skipped)
    places_of = lru_cache(16)(lambda names: positions(names, wanted))

    def keyed(row: Cells) -> Row | Invalid:
        cells = list(row.values())
        try:
            return {key: cells[n] for key, n in places_of(tuple(row)).items()}
        except BadInput as error:
            return Invalid(str(error))

    lines = ((place, keyed(row) if isinstance(row, dict) else row) for place, row in rows)
    return Sheet([*columns], lines, lambda _: Locale(".")) if columns or has_skips else None


def _spelled(item: Any) -> str:
    return "" if item is None else json.dumps(item)
