"""GPU MODE's JSON: dataset pages, dataset rows and live boards. One file may mix them."""

from collections.abc import Iterator
from typing import Any

from ledger.base.errors import BadInput
from ledger.sources.constants import Constants, maps_a_table
from ledger.sources.gpumode import dataset, live
from ledger.sources.gpumode.boards import Boards
from ledger.sources.items import Described, Invalid, Located, Result
from ledger.sources.reading import Reading, Unrecognised, joined


def is_gpumode(reading: Reading) -> bool:
    return not maps_a_table(reading.declared) and _has_ours(reading)


def _has_ours(reading: Reading) -> bool:
    values = (value for _, value in reading.sample if isinstance(value, dict))
    return any(live.is_board(value) or dataset.is_dataset(value) for value in values)


def read(reading: Reading) -> Iterator[Located]:
    if not _has_ours(reading):
        raise Unrecognised("this holds no GPU MODE dataset row or board")
    boards = Boards(reading.problems)
    rows = dataset.Dataset(boards, Constants(reading.declared))
    for _, value in reading.sample:
        rows.look_ahead(value)
    described: list[Described] = []
    for place, value in reading.values():
        description, found = _read_value(value, rows, boards, reading)
        for inner, item in found:
            if isinstance(item, Result) and description not in described:
                described.append(description)
                yield "", description
            yield joined(place, inner), item


def _read_value(
    value: Any, rows: dataset.Dataset, boards: Boards, reading: Reading
) -> tuple[Described, Iterator[Located]]:
    """What the value holds, and how it describes its source."""
    if isinstance(value, dict) and live.is_board(value):
        return live.DESCRIBED, _or_invalid(live.read(value, boards, reading.declared.source))
    if isinstance(value, dict):
        return dataset.DESCRIBED, rows.read(value)
    fault = value if isinstance(value, Invalid) else Invalid("expected an object")
    return dataset.DESCRIBED, iter([("", fault)])


def _or_invalid(items: Iterator[Located]) -> Iterator[Located]:
    try:
        yield from items
    except BadInput as error:
        yield "", Invalid(str(error))
