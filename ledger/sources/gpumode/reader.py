"""GPU MODE's JSON: dataset pages, dataset rows and live boards. One file may mix them."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from ledger.base.errors import BadInput
from ledger.sources import arrays
from ledger.sources.constants import Constants, maps_a_table
from ledger.sources.gpumode import dataset, live
from ledger.sources.gpumode.boards import Boards
from ledger.sources.items import Invalid, Located, Notice, Result
from ledger.sources.large import whole
from ledger.sources.reading import Reading, Unrecognised, joined

_LOOK_AHEAD = 100  # values, in which a held submission may name the board of those before it


def is_gpumode(reading: Reading) -> bool:
    return not maps_a_table(reading.declared) and _starts_with_ours(reading)


def _starts_with_ours(reading: Reading) -> bool:
    """An array is told by its first item alone, since it may be too large to be read whole."""
    first = arrays.first_item(reading.file)
    if first is None:
        first = next((value for value in reading.outlines if isinstance(value, dict)), None)
    return isinstance(first, dict) and (live.is_board(first) or dataset.is_dataset(first))


def read(reading: Reading) -> Iterator[Located]:
    if not _starts_with_ours(reading):
        raise Unrecognised("this holds no GPU MODE dataset row or board")
    boards = Boards(reading.problems)
    rows = dataset.DatasetReader(boards, Constants(reading.declared))
    is_array = arrays.first_item(reading.file) is not None
    first_values = arrays.items(reading.file) if is_array else reading.sample
    with suppress(BadInput):  # the fault is told below, when its place is reached
        for _, value in islice(first_values, _LOOK_AHEAD):
            rows.look_ahead(whole(value))
    described, said = [], set()
    for place, value in arrays.items(reading.file) if is_array else reading.values():
        is_live = isinstance(value, dict) and live.is_board(value)
        description = live.DESCRIBED if is_live else dataset.DESCRIBED
        found = _live(value, boards, reading) if is_live else _rows(value, rows)
        for inner, item in found:
            if isinstance(item, Notice):
                if item in said:  # every row of a board brings the same
                    continue
                said.add(item)
            elif isinstance(item, Result) and description not in described:
                described.append(description)
                yield "", description
            yield joined(place, inner), item


def _live(value: Any, boards: Boards, reading: Reading) -> Iterator[Located]:
    try:
        yield from live.read(value, boards, reading.declared.source)
    except BadInput as error:
        yield "", Invalid(str(error))


def _rows(value: Any, rows: dataset.DatasetReader) -> Iterator[Located]:
    if isinstance(value, dict):
        yield from rows.read(value)
    else:
        yield "", value if isinstance(value, Invalid) else Invalid("expected an object")
