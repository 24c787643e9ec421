"""The recorder on SQLite: one file, `log.db`, in the ledger's folder."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from eventsourcing.persistence import ConnectionPoolClosedError, PersistenceError, StoredEvent
from eventsourcing.sqlite import SQLiteApplicationRecorder

from ledger.base.errors import Unavailable, VerificationFailed
from ledger.base.sqlite import Datastore, connect, writers_turn
from ledger.base.warn import warn
from ledger.store.recorder import APPEND_ONLY, EVENTS, FORMAT, Commit, LedgerTables

LOG_FILE = "log.db"

_SCRUB_WAIT_MS = 5000

PRAGMAS = (
    "synchronous=FULL",  # a commit is acknowledged only once it is durable
    "secure_delete=ON",  # an erased blob is overwritten, not just unlinked
    "cache_size=-8192",
    "wal_autocheckpoint=16384",
    "journal_size_limit=67108864",
)
_REFUSE = "BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END"
_SCHEMA = (
    "CREATE TABLE hashes (position INTEGER PRIMARY KEY, hash BLOB NOT NULL)",
    "CREATE TABLE checkpoints (size INTEGER PRIMARY KEY, note BLOB NOT NULL)",
    "CREATE TABLE facts (key BLOB PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID",
    "CREATE TABLE blobs (digest BLOB, part INT, data BLOB NOT NULL, PRIMARY KEY (digest, part))",
    "CREATE TABLE about (format INTEGER NOT NULL)",
    f"INSERT INTO about VALUES ({FORMAT})",
    *(
        f"CREATE TRIGGER {table}_no_{action} BEFORE {action} ON {table} {_REFUSE}"
        for table in APPEND_ONLY
        for action in ("update", "delete")
    ),
    # INSERT OR REPLACE deletes without firing the trigger above.
    f"CREATE TRIGGER {EVENTS}_no_replace BEFORE INSERT ON {EVENTS} WHEN EXISTS (SELECT 1 FROM "
    f"{EVENTS} WHERE originator_id = NEW.originator_id "
    f"AND originator_version = NEW.originator_version) {_REFUSE}",
)


class SqliteRecorder(LedgerTables, SQLiteApplicationRecorder):
    def __init__(self, folder: Path, *, create: bool = False, options: str = "mode=rw") -> None:
        LedgerTables.__init__(self)
        self._path = folder / LOG_FILE
        # It exists from just before an erasure commits until no file holds the erased bytes.
        self._scrub_due = folder / f"{LOG_FILE}-erasing"
        if create:
            with self.errors(), closing(connect(self._path, "mode=rwc")) as connection:
                connection.execute("PRAGMA journal_mode=WAL")
        self._inode = self._inode_now()
        SQLiteApplicationRecorder.__init__(self, Datastore(self._path, options, PRAGMAS), EVENTS)

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except ConnectionPoolClosedError:
            raise Unavailable(f"{self._path.parent} was closed; open it again") from None
        except (sqlite3.Error, PersistenceError) as error:
            if any(
                sign in str(error) for sign in ("malformed", "not a database", "no such", "decode")
            ):
                raise VerificationFailed(f"{self._path} is damaged: {error}") from None
            raise Unavailable(f"{self._path}: {error}") from None

    def create(self) -> None:
        for statement in (*self.create_table_statements, *_SCHEMA):
            self.query(statement)

    def exists(self) -> bool:
        return self._path.exists() and bool(self.query("SELECT 1 FROM sqlite_master LIMIT 1"))

    def has_table(self, name: str) -> bool:
        return bool(self.query("SELECT 1 FROM sqlite_master WHERE name = ?", (name,)))

    def scrub(self) -> None:
        self._scrub(wait=True)
        if self._scrub_due.exists():
            warn(
                f"what was erased is no longer served, but the files in {self._path.parent} still "
                "hold it, most likely because a long read is under way. Once that read has ended, "
                "run `kledger status` on the ledger to remove it. The next write removes it too"
            )

    def close(self) -> None:
        self._scrub(wait=False)
        self.datastore.close()

    def opener(self) -> tuple[Any, ...]:
        return type(self), self._path.parent

    def _scrub(self, *, wait: bool) -> None:
        """Move the write-ahead log into the database and empty it, which a reader can prevent.

        A failure only leaves the job for later: the commit before it must still be acknowledged.
        """
        if not self._scrub_due.exists():
            return
        patience = f"busy_timeout={_SCRUB_WAIT_MS if wait else 0}"
        with (
            suppress(sqlite3.Error, OSError),
            closing(connect(self._path, "mode=rw", [*PRAGMAS, patience])) as db,
            writers_turn(db, self._path, wait=wait),
        ):
            [(was_blocked, _, _)] = db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            if not was_blocked:
                self._scrub_due.unlink()

    def _status(self) -> os.stat_result | None:
        with suppress(FileNotFoundError, NotADirectoryError):
            return self._path.stat()
        return None

    def _inode_now(self) -> int | None:
        status = self._status()
        return status and status.st_ino

    @contextmanager
    def _transaction(self, write: bool) -> Iterator[Any]:
        if self._inode_now() != self._inode:  # open connections would stay with the old file
            raise Unavailable(f"{self._path} was removed or replaced; open the ledger again")
        with self.datastore.get_connection(commit=write) as connection:
            cursor = connection.cursor().sqlite_cursor
            cursor.row_factory = None
            try:
                if write:  # a large commit changes pages all over the table of facts
                    cursor.execute("PRAGMA cache_size=-49152")
                cursor.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                yield cursor
                connection.commit()
            finally:
                connection.rollback()
        if write:
            self._scrub(wait=False)

    def _query(self, cursor: Any, sql: str, parameters: Sequence[Any]) -> list[Any]:
        return list(cursor.execute(sql, parameters))

    def _write(self, cursor: Any, events: Sequence[StoredEvent], commit: Commit) -> None:
        if commit.erased:
            self._scrub_due.touch()
        self._insert_events(cursor, events)
        cursor.executemany("INSERT INTO hashes VALUES (?, ?)", commit.hashes)
        cursor.executemany("INSERT INTO checkpoints VALUES (?, ?)", commit.checkpoints)
        cursor.executemany("INSERT OR REPLACE INTO facts VALUES (?, ?)", sorted(commit.facts))
        cursor.executemany("INSERT OR IGNORE INTO blobs VALUES (?, ?, ?)", commit.parts)


def is_writable(folder: Path, file: Path) -> bool:
    return os.access(folder, os.W_OK) and (not file.exists() or os.access(file, os.W_OK))
