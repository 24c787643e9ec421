"""A snapshot's data files in each format: writing their rows, and reading them back."""

import csv
import math
import re
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from ledger.base.canonical import Json, canonical
from ledger.base.characters import UNSAFE, json_escaped
from ledger.base.errors import Unavailable
from ledger.base.sqlite import connect
from ledger.base.strict import load_json
from ledger.jobs.snapshots.rows import Rows
from ledger.jobs.snapshots.schema import Column, Layout, Table, foreign_keys

_BATCH = 4096
_FORMULA = re.compile(r"[\t\r\n']|\s*[-=+@\uff0b\uff0d\uff1d\uff20]")
_UNSAFE_IN_CELL = re.compile(rf"(?![\t\r\n]){UNSAFE.pattern}")
_STORED_AS: dict[str, type] = {"integer": int, "number": float, "boolean": bool}  # else as text
_SEARCHED = ("title", "operation", "workload", "gpu", "project", "solution", "external_id")


DATABASE, MANIFESTS = "snapshot.db", "manifests"


class Format(NamedTuple):
    file: str  # the name of a table's file, with {} for the table's
    write: Callable[[Mapping[str, Path], Layout, Rows], None]
    read: Callable[[Path, Layout, str], Iterator[Json]]
    notes: str  # what a reader of these files should know


def files_of(format: str, layout: Layout) -> dict[str, str]:
    """The file of each table. The format `manifests` has documents in place of tables."""
    tables = [MANIFESTS] if format == MANIFESTS else layout
    return {table: FORMATS[format].file.format(table) for table in tables}


def members_of(table: Table) -> list[Column]:
    """The order of a row's members in JSON Lines: those of each layout in turn, sorted by name."""
    return sorted(table.original) + sorted(table.added)


def _stored_types(table: Table) -> dict[str, type]:
    return {column.name: _STORED_AS.get(column.type, str) for column in table.columns}


def _finite(row: Json) -> Json:
    """A rerun's difference from its run can overflow, and JSON has no way to write infinity."""
    return row | {"difference": None} if row.get("difference") == math.inf else row


def _write_lines(paths: Mapping[str, Path], layout: Layout, rows: Rows) -> None:
    with ExitStack() as stack:
        members = {name: [each.name for each in members_of(layout[name])] for name in layout}
        files = {table: stack.enter_context(path.open("wb")) for table, path in paths.items()}
        for table, row in rows:
            line = _line(_finite(row), members[table]) if table in members else canonical(row)
            files[table].write(line + b"\n")


def _line(row: Json, members: list[str]) -> bytes:
    """Canonical JSON, but for the order of the row's own members.

    orjson spells all else as that does, so only floats and objects need to be spelled for it.
    """
    ordered = {name: row[name] for name in members}
    for name, value in ordered.items():
        if type(value) in (float, dict):
            ordered[name] = orjson.Fragment(canonical(value))
    return orjson.dumps(ordered)


def _read_lines(path: Path, layout: Layout, table: str) -> Iterator[Json]:
    with path.open("rb") as lines:
        yield from map(load_json, lines)


def _write_csv(paths: Mapping[str, Path], layout: Layout, rows: Rows) -> None:
    with ExitStack() as stack:
        writers = {
            table: csv.writer(stack.enter_context(path.open("w", encoding="utf-8", newline="")))
            for table, path in paths.items()
        }
        for table, writer in writers.items():
            writer.writerow(layout[table].names)
        for table, row in rows:
            writers[table].writerow(map(_cell, _finite(row).values()))


def _cell(value: Any) -> str:
    """A leading `'` keeps a spreadsheet from running text as a formula."""
    if isinstance(value, str):
        return _harmless("'" + value if _FORMULA.match(value) else value)
    return "" if value is None else _harmless(canonical(value).decode())


def _harmless(text: str) -> str:
    """What could drive a terminal, as JSON's escapes, so that a cell of JSON stays JSON."""
    return json_escaped(text, _UNSAFE_IN_CELL)


def _read_csv(path: Path, layout: Layout, table: str) -> Iterator[Json]:
    with path.open(encoding="utf-8", newline="") as file:
        rows = csv.DictReader(file)
        if rows.fieldnames != layout[table].names:
            raise ValueError("its header is not that of its table")
        for row in rows:  # release 1.0 wrote every character as it was
            yield {column: _harmless(v) if type(v) is str else v for column, v in row.items()}


def _json_text(value: Any) -> str:
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()


def _batches(rows: Rows) -> Iterator[tuple[str, list[list[Any]]]]:
    """Rows as lists, with their lists and objects as JSON text."""
    waiting: dict[str, list[list[Any]]] = defaultdict(list)
    for table, row in rows:
        cells = [_json_text(v) if type(v) in (list, dict) else v for v in row.values()]
        waiting[table].append(cells)
        if len(waiting[table]) == _BATCH:
            yield table, waiting.pop(table)
    yield from waiting.items()


def _write_sqlite(paths: Mapping[str, Path], layout: Layout, rows: Rows) -> None:
    import sqlite_utils

    try:
        with closing(connect(paths["runs"], "mode=rwc", ["cache_size=-65536"])) as connection:
            db = sqlite_utils.Database(connection, execute_plugins=False)
            connection.execute("BEGIN")
            for name in TopologicalSorter(_referred_to(layout)).static_order():
                defined = layout[name]
                key = defined.key if len(defined.key) > 1 else defined.key[0]
                keys: list[Any] = foreign_keys(defined, layout)
                db.table(name).create(_stored_types(defined), pk=key, foreign_keys=keys)
            for table, batch in _batches(rows):
                marks = ",".join("?" * len(layout[table].columns))
                connection.executemany(f'INSERT INTO "{table}" VALUES ({marks})', batch)
            connection.execute("COMMIT")
            db.index_foreign_keys()
            db.table("runs").enable_fts(_SEARCHED)
    except sqlite3.Error as error:
        raise Unavailable(f"the snapshot's database cannot be written: {error}") from None


def _referred_to(layout: Layout) -> dict[str, list[str]]:
    """sqlite-utils wants a table to exist before another refers to it."""
    return {
        name: [other for _, other, _ in foreign_keys(table, layout)]
        for name, table in layout.items()
    }


def _read_sqlite(path: Path, layout: Layout, table: str) -> Iterator[Json]:
    with closing(connect(path, "immutable=1", ["trusted_schema=OFF"])) as connection:
        sql = "SELECT type, name FROM sqlite_master WHERE type != 'index' "
        sql += "AND name NOT GLOB 'runs_fts*'"
        if set(connection.execute(sql)) != {("table", name) for name in layout}:
            raise ValueError("it does not hold exactly a snapshot's tables")
        if table == "runs" and list(connection.execute("PRAGMA integrity_check(1)")) != [("ok",)]:
            raise ValueError("its indexes do not match its rows")
        connection.row_factory = sqlite3.Row
        yield from map(dict, connection.execute(f'SELECT * FROM "{table}" ORDER BY rowid'))


def _parquet() -> tuple[Any, Any]:
    try:
        import pyarrow.parquet
    except ImportError:
        raise Unavailable("Parquet needs: pip install pyarrow") from None
    return pyarrow, pyarrow.parquet


def _write_parquet(paths: Mapping[str, Path], layout: Layout, rows: Rows) -> None:
    arrow, parquet = _parquet()
    types = {str: arrow.string(), int: arrow.int64(), float: arrow.float64(), bool: arrow.bool_()}
    with ExitStack() as stack:
        writers = {}
        for table, path in paths.items():
            stored = _stored_types(layout[table])
            schema = arrow.schema([(name, types[kind]) for name, kind in stored.items()])
            writers[table] = stack.enter_context(parquet.ParquetWriter(path, schema))
        for table, batch in _batches(rows):
            columns = [list(column) for column in zip(*batch, strict=True)]
            writers[table].write_table(arrow.table(columns, schema=writers[table].schema))


def _read_parquet(path: Path, layout: Layout, table: str) -> Iterator[Json]:
    arrow, parquet = _parquet()
    try:
        with parquet.ParquetFile(path) as file:
            if file.schema_arrow.names != layout[table].names:
                raise ValueError("its columns are not those of its table")
            for batch in file.iter_batches(_BATCH):
                yield from batch.to_pylist()
    except (OSError, arrow.ArrowException) as error:
        raise ValueError(f"it is not sound Parquet: {error}") from None


_LINES_NOTES = "Each line is one row, as a JSON object. An empty value is `null`."
_CSV_NOTES = (
    "Arrays and objects are JSON text. So that no spreadsheet runs text as a formula, a `'` is put "
    "before text that starts with `=`, `+`, `-` or `@` (also after spaces, or in full width), with "
    "a tab or line end, or with `'` itself. Drop one leading `'` to get the text back. Other "
    "control characters, and bidi controls, are written like `\\u001b`."
)
_SQLITE_NOTES = (
    "Arrays, objects and times are text, and booleans are 0 and 1. To browse and search it, run "
    "`datasette snapshot.db -m metadata.json`."
)
_PARQUET_NOTES = "Arrays and objects are JSON text, and times are ISO 8601 text."
_MANIFESTS_NOTES = (
    "Each line is a document that `kledger ingest` reads: a source, a manifest, a bound or a run."
)

FORMATS = {
    "jsonl": Format("{}.jsonl", _write_lines, _read_lines, _LINES_NOTES),
    "csv": Format("{}.csv", _write_csv, _read_csv, _CSV_NOTES),
    "sqlite": Format(DATABASE, _write_sqlite, _read_sqlite, _SQLITE_NOTES),
    "parquet": Format("{}.parquet", _write_parquet, _read_parquet, _PARQUET_NOTES),
    MANIFESTS: Format("{}.jsonl", _write_lines, _read_lines, _MANIFESTS_NOTES),
}
