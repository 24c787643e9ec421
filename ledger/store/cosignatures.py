"""Cosignatures, which arrive after their commit and so have a table of their own.

A ledger gains the table with its first cosignature. Release 1.0 passes over it, so the storage
format stays the same. What is read from here is unchecked.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from ledger.base.errors import BadInput, VerificationFailed
from ledger.signing.cosignature import Cosigner
from ledger.store.recorder import LedgerTables
from ledger.witnessing.cosigned import Cosigned

_TABLE = "cosignatures"
_SCHEMA = (
    f"CREATE TABLE {_TABLE} (size bigint, witness text, time bigint, note text NOT NULL, "
    "PRIMARY KEY (size, witness, time))",
    f"CREATE INDEX {_TABLE}_by_witness ON {_TABLE} (witness, size, time)",
)
_ALIKE = f"FROM {_TABLE} WHERE size = ? AND witness = ?"
# The earliest dates the entries, and the latest shows that the log is fresh.
_DROP_BETWEEN = (
    f"DELETE {_ALIKE} AND time > (SELECT min(time) {_ALIKE}) AND time < (SELECT max(time) {_ALIKE})"
)
_LAST = 2**63 - 1


class Cosignatures:
    def __init__(self, recorder: LedgerTables) -> None:
        self._recorder = recorder

    def keep(self, cosigned: Iterable[Cosigned]) -> None:
        """The caller has checked them. Of each witness and size, the first and the last stay."""
        query = self._recorder.query
        with self._recorder.session(write=True):
            for size, witness, time, note in cosigned:
                for statement in () if self._recorder.has_table(_TABLE) else _SCHEMA:
                    query(statement)
                row = size, str(witness), time, note.decode()
                query(f"INSERT INTO {_TABLE} VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING", row)
                query(_DROP_BETWEEN, row[:2] * 3)

    def between(self, start: int, stop: int) -> list[Cosigned]:
        """Those of the sizes from `start` up to `stop`, by size, witness and time."""
        return self._select("size >= ? AND size < ? ORDER BY size, witness, time", (start, stop))

    def largest_size(self, below: int = _LAST) -> int | None:
        """The largest size below this one that any witness has cosigned."""
        found = self._query(f"SELECT max(size) FROM {_TABLE} WHERE size < ?", (below,))
        return found[0][0] if found else None

    def first_covering(self, entry: int) -> list[Cosigned]:
        """Each witness's first cosignature of a tree that holds this entry."""
        where = "witness = ? AND size > ? ORDER BY size, time LIMIT 1"
        with self._recorder.session():
            return [
                cosigned
                for witness in self._witnesses()
                for cosigned in self._select(where, (witness, entry))
            ]

    def _witnesses(self) -> list[str]:
        """By one step in the index for each, where DISTINCT would read every row."""
        found = [""]
        sql = f"SELECT min(witness) FROM {_TABLE} WHERE witness > ?"
        while (rows := self._query(sql, found[-1:])) and rows[0][0]:
            found.append(rows[0][0])
        return found[1:]

    def _select(self, where: str, parameters: Sequence[Any]) -> list[Cosigned]:
        sql = f"SELECT size, witness, time, note FROM {_TABLE} WHERE {where}"
        try:
            return [
                Cosigned(int(size), Cosigner.parse(witness), int(time), note.encode())
                for size, witness, time, note in self._query(sql, parameters)
            ]
        except (BadInput, ValueError, TypeError, AttributeError):
            raise VerificationFailed("a stored cosignature is damaged") from None

    def _query(self, sql: str, parameters: Sequence[Any]) -> list[Any]:
        with self._recorder.session():
            return self._recorder.query(sql, parameters) if self._recorder.has_table(_TABLE) else []
