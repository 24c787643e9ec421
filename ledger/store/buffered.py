"""A map from bytes to bytes that can outgrow memory."""

import sqlite3
from collections.abc import Iterable, Sequence

from ledger.base.batches import batches

_ROWS_AT_A_TIME = 256


class BufferedTable:
    """Writes wait in memory and reach SQLite in sorted batches, which its B-tree takes fastest."""

    def __init__(self, db: sqlite3.Connection, name: str, buffered: int = 250_000) -> None:
        """`buffered` items may wait; 250,000 facts take about 70 MB."""
        self._db, self._name, self._buffered = db, name, buffered
        db.execute(
            f"CREATE TABLE IF NOT EXISTS {name} (key BLOB PRIMARY KEY, value BLOB) WITHOUT ROWID"
        )
        self._buffer: dict[bytes, bytes] = {}
        self._on_disk = bool(db.execute(f"SELECT 1 FROM {name} LIMIT 1").fetchall())

    def read(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """The values of those keys that are here."""
        buffer = self._buffer
        found = {key: buffer[key] for key in keys if key in buffer}
        unfound = sorted(key for key in keys if key not in found) if self._on_disk else []
        for some in batches(unfound, _ROWS_AT_A_TIME):
            sql = f"SELECT key, value FROM {self._name} WHERE key IN ({','.join('?' * len(some))})"
            found.update(self._db.execute(sql, some))
        return found

    def get(self, key: bytes) -> bytes | None:
        return self.read([key]).get(key) if self._on_disk else self._buffer.get(key)

    def write(self, items: Iterable[tuple[bytes, bytes]]) -> None:
        self._buffer.update(items)
        if len(self._buffer) > self._buffered:
            self.flush()

    def after(self, key: bytes, limit: int) -> list[tuple[bytes, bytes]]:
        """The next items in key order."""
        self.flush()
        sql = f"SELECT key, value FROM {self._name} WHERE key > ? ORDER BY key LIMIT ?"
        return self._db.execute(sql, (key, limit)).fetchall()

    def clear(self) -> None:
        self._db.execute(f"DELETE FROM {self._name}")
        self._buffer, self._on_disk = {}, False

    def flush(self) -> None:
        buffer, self._buffer = self._buffer, {}
        for keys in batches(sorted(buffer), _ROWS_AT_A_TIME):
            sql = f"INSERT OR REPLACE INTO {self._name} VALUES {','.join(['(?,?)'] * len(keys))}"
            self._db.execute(sql, [part for key in keys for part in (key, buffer[key])])
        self._on_disk |= bool(buffer)
