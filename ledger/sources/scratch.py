"""Data that grows with a file's rows, kept on disk so that memory does not grow with it."""

import sqlite3
import weakref
from collections.abc import Iterable, Iterator
from typing import Any

from ledger.base.errors import Unavailable


class Scratch:
    """A private SQLite database. SQLite holds two megabytes of it in memory, and the rest in a
    temporary file that has no name, so nothing is left behind even after a crash."""

    def __init__(self, schema: str) -> None:
        self._database = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._database.close)
        self._database.executescript(schema)

    def insert(self, statement: str, *values: Any) -> bool:
        """Whether a row was added."""
        try:
            return self._database.execute(statement, values).rowcount > 0
        except sqlite3.OperationalError as error:
            raise _no_room(error) from None

    def select(self, query: str, *values: Any) -> Iterator[Any]:
        try:
            cursor = self._database.execute(query, values)
            while row := cursor.fetchone():
                yield row
        except sqlite3.OperationalError as error:
            raise _no_room(error) from None


def _no_room(error: sqlite3.OperationalError) -> Unavailable:
    """A full disk is no fault of the input, so it must never be skipped as an invalid file."""
    return Unavailable(
        f"cannot keep the input's rows in a temporary file: {error}; "
        "name a folder with room in TMPDIR"
    )


class NamesOnDisk:
    """A set of strings."""

    def __init__(self, names: Iterable[str]) -> None:
        self._scratch = Scratch("CREATE TABLE names (name TEXT PRIMARY KEY) WITHOUT ROWID")
        for name in names:
            self._scratch.insert("INSERT OR IGNORE INTO names VALUES (?)", name)

    def __contains__(self, name: str) -> bool:
        return any(self._scratch.select("SELECT 1 FROM names WHERE name = ?", name))
