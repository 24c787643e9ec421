"""Tables that release 1.0 did not have. This is the whole migration to them.

Each is made by the first write to it, in that write's transaction and under the writers' lock.
Until then it reads as empty, so a read-only copy needs none. Release 1.0 passes over tables that it
does not know, so the storage format stays the same.
"""

from collections.abc import Sequence
from typing import Any

from ledger.store.recorder import LedgerTables


class AddedTable:
    def __init__(self, recorder: LedgerTables, name: str, columns: str, *indexes: str) -> None:
        self._recorder, self._name = recorder, name
        self._schema = (f"CREATE TABLE {name} ({columns})", *indexes)

    def read(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        with self._recorder.session():
            exists = self._recorder.has_table(self._name)
            return self._recorder.query(sql, parameters) if exists else []

    def write(self, sql: str, *rows: Sequence[Any]) -> None:
        """Run the statement once for each row of parameters."""
        with self._recorder.session(write=True):
            if not self._recorder.has_table(self._name):
                for statement in self._schema:
                    self._recorder.query(statement)
            for parameters in rows:
                self._recorder.query(sql, parameters)


class Revision:
    """A number that grows whenever cosignatures or alarms change, which no checkpoint shows."""

    def __init__(self, recorder: LedgerTables) -> None:
        self._table = AddedTable(recorder, "witness_revision", "id int PRIMARY KEY, number bigint")

    def now(self) -> int:
        found = self._table.read("SELECT number FROM witness_revision")
        return found[0][0] if found else 0

    def advance(self) -> None:
        self._table.write(
            "INSERT INTO witness_revision VALUES (0, 1) "
            "ON CONFLICT (id) DO UPDATE SET number = witness_revision.number + 1",
            (),
        )
