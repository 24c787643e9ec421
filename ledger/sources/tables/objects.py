"""JSON objects as a table's rows. A nested member is also the column `outer.inner`."""

import json
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Any

from ledger.base.canonical import Json
from ledger.base.errors import BadInput
from ledger.sources.items import Invalid, Notice, Skipped
from ledger.sources.large import OBJECT, Large, LargeObject, whole
from ledger.sources.tables.locales import Locale
from ledger.sources.tables.sheet import Row, Sheet, column_key, positions
from ledger.sources.values import tidy

Values = Iterable[tuple[str, Any]]  # each with its place
Members = Iterable[tuple[str, Any]]  # each with its name
Cells = dict[str, str]  # by the names of their columns
LocatedCells = Iterable[tuple[str, Cells | Invalid | Skipped | Notice]]

_FIRST_COLUMNS = 200


def flat_rows(values: Values) -> LocatedCells:
    return ((place, as_row(value)) for place, value in values)


def flat_sample(values: Values, wanted: Collection[str]) -> LocatedCells:
    """For the names of columns. A large value may be no row, but a document with rows inside."""
    keys = set(map(column_key, wanted))
    for place, value in values:
        is_large = isinstance(value, LargeObject)
        yield place, some_cells(value.items(), "", keys) if is_large else as_row(value)


def as_row(value: Any) -> Cells | Invalid:
    if isinstance(value, OBJECT):
        return cells_of(whole(value))
    return value if isinstance(value, Invalid) else Invalid("expected an object")


def cells_of(value: Json) -> Cells:
    return {name: _cell(item) for name, item in _columns(value.items(), "")}


def blank_cells_of(value: Json) -> Cells:
    """The same columns, for a pass that wants only their names."""
    return {name: "" for name, _ in _columns(value.items(), "")}


def some_cells(members: Members, prefix: str, wanted: set[str]) -> Cells:
    """The first columns and those whose keys are wanted, of an object that may have very many."""
    cells: Cells = {}
    for name, item in _columns(members, prefix):
        if column_key(name) in wanted:
            cells[name] = _cell(whole(item))
        elif len(cells) < _FIRST_COLUMNS or name in cells:
            cells[name] = "…" if isinstance(item, Large) else _cell(item)
    return cells


def _columns(members: Members, prefix: str) -> Members:
    for name, item in members:
        yield prefix + name, item
        if type(item) in OBJECT:
            yield from _columns(item.items(), f"{prefix}{name}.")


def sheet_of_objects(
    sample: LocatedCells, rows: LocatedCells, wanted: Collection[str]
) -> Sheet | None:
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


def _cell(item: Any) -> str:
    if isinstance(item, str):
        return tidy(item)
    return "" if item is None else json.dumps(item)
