"""Rows that lie inside a JSON object, at a path such as `suites.cases`.

The path leads through objects and lists. All that lies beside it is a column of each row below,
under its own full path: `context.date`, `suites.name`.
"""

from collections import ChainMap
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from ledger.base.canonical import Json
from ledger.sources.items import Invalid, Notice, Skipped
from ledger.sources.large import LIST, OBJECT, LargeObject
from ledger.sources.tables.harnesses import harness_of
from ledger.sources.tables.objects import Cells, LocatedCells, Values, as_row, some_cells
from ledger.sources.tables.sheet import column_key
from ledger.sources.values import tidy

CellsOf = Callable[[Json], Cells]  # of one row

_HOST_NAMES = ("context.host_name", "machine_info.node")


def nested_rows(
    values: Values, path: str, wanted: Collection[str], cells_of: CellsOf
) -> LocatedCells:
    keys = set(map(column_key, wanted))
    for place, document in values:
        if not isinstance(document, OBJECT):
            yield place, as_row(document)
            continue
        harness = harness_of(document) if path == "benchmarks" else None
        members: Any = document
        if harness:
            members = ChainMap({path: harness.rows(document[path])}, members)
        # A file's only value is on `line 1`, which is not worth saying.
        start = "" if place == "line 1" else f"{place}, "
        yield from _below(members, path.split("."), start, "", {}, keys, cells_of)
        yield from (("", notice) for notice in _host_names(document))


def _below(
    value: Any,
    steps: list[str],
    place: str,
    prefix: str,
    outside: Cells,
    wanted: set[str],
    cells_of: CellsOf,
) -> LocatedCells:
    """`prefix` is the path so far, and `place` is that with its positions in lists."""
    if not isinstance(value, Mapping) or steps[0] not in value:
        yield place.rstrip("., ") or "line 1", Invalid(f"it has no {prefix}{steps[0]}")
        return
    step, *rest = steps
    beside = ((name, item) for name, item in value.items() if name != step)
    outside = outside | some_cells(beside, prefix, wanted)
    for inner, item, key in _members(value[step], place + step, is_last=not rest):
        if rest:
            yield from _below(
                item, rest, f"{inner}.", f"{prefix}{step}.", outside, wanted, cells_of
            )
        elif isinstance(item, dict):
            yield inner, outside | key | cells_of(item)
        elif isinstance(item, LargeObject):  # the path may be a guess, and the rows further down
            yield inner, outside | key | some_cells(item.items(), "", wanted)
        else:
            yield inner, item if isinstance(item, Skipped) else as_row(item)  # a harness's skip


def _members(value: Any, place: str, *, is_last: bool) -> Iterator[tuple[str, Any, Cells]]:
    """Rows may also be an object's members. Their names are then the column `key`."""
    if isinstance(value, (*LIST, Iterator)):  # a harness gives its rows one at a time
        yield from ((f"{place}[{n}]", item, {}) for n, item in enumerate(value))
    elif is_last and _holds_only_objects(value):
        yield from ((f"{place}.{name}", item, {"key": tidy(name)}) for name, item in value.items())
    else:
        yield place, value, {}


def _holds_only_objects(value: Any) -> bool:
    return isinstance(value, OBJECT) and all(isinstance(item, OBJECT) for item in value.values())


def row_paths(document: Mapping[str, Any]) -> Iterator[str]:
    """The paths that may lead to rows. A list is judged by its first item."""
    for name, value in document.items():
        is_list = isinstance(value, LIST)
        inner = value[0] if is_list and value else value
        if not isinstance(inner, OBJECT) or not inner or "." in name:
            continue
        if is_list or _holds_only_objects(inner):
            yield name
        if is_list or not _holds_only_objects(inner) or len(inner) < 20:  # more are rows
            yield from (f"{name}.{path}" for path in row_paths(inner))


def _host_names(document: Mapping[str, Any]) -> Iterator[Notice]:
    for path in _HOST_NAMES:
        outer, name = path.split(".")
        if isinstance(document.get(outer), OBJECT) and document[outer].get(name):
            yield Notice(f"{path} is a host's name; --public publishes it with the file")
