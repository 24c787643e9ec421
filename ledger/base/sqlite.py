"""eventsourcing's SQLite datastore, with connections set up for this work.

The stock pool caches one statement, leaves `synchronous` to the build, and gives up after five
seconds. Each of those is wrong for a log that several processes share.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

from eventsourcing.sqlite import SQLiteConnection, SQLiteConnectionPool, SQLiteDatastore

from ledger.base.files import locked


def connect(path: Path, options: str, pragmas: Sequence[str] = ()) -> sqlite3.Connection:
    connection = sqlite3.connect(
        f"{path.absolute().as_uri()}?{options}",
        uri=True,
        check_same_thread=False,
        isolation_level=None,
        timeout=600,
    )
    try:
        for pragma in pragmas:
            connection.execute(f"PRAGMA {pragma}")
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def scratch(schema: str = "") -> sqlite3.Connection:
    """A private database that spills to disk as it grows, and vanishes when closed."""
    connection = sqlite3.connect("", isolation_level=None)
    connection.executescript(f"PRAGMA journal_mode=OFF; PRAGMA cache_size=-65536; {schema}; BEGIN")
    return connection


class _Pool(SQLiteConnectionPool):
    def __init__(self, path: Path, options: str, pragmas: Sequence[str]) -> None:
        super().__init__(db_name="file", max_overflow=64, pool_timeout=600)
        self._settings = path, options, pragmas

    def _create_connection(self) -> SQLiteConnection:
        connection = connect(*self._settings)
        connection.row_factory = sqlite3.Row
        return SQLiteConnection(sqlite_conn=connection, max_age=None)

    def close(self) -> None:
        """Closing a connection under another thread's query crashes the interpreter, so one that
        is in use is left to close when that thread drops it."""
        with self._put_condition:
            self._in_use.clear()
            super().close()


@contextmanager
def writers_turn(db: sqlite3.Connection, path: Path, *, wait: bool = True) -> Iterator[None]:
    """Hold this around each write transaction, its commit included, and each WAL checkpoint.

    SQLite before 3.51.3 can lose a commit (its "WAL-reset bug") if one connection starts the
    write-ahead log afresh just as another begins to checkpoint it. SQLite's own write lock does
    not keep the two apart. This lock does, for threads and processes alike:

    - Only a write or a checkpoint starts the log afresh, and those hold this lock.
    - An automatic checkpoint runs inside the commit that causes it, so under this lock too.
    - Closing checkpoints only under SQLite's exclusive lock on the database, which it gets only
      when no other connection has the log open. So readers need no lock.

    It covers log.db, of a ledger, clone or mirror, and projections.db. The replay cache has a
    rollback journal and no write-ahead log, and other databases have one connection.

    The lock is on the log's file, which stays while `db` is open. Closing a descriptor of the
    database or of its index would drop SQLite's own locks on them.
    """
    db.execute("PRAGMA schema_version").fetchall()  # a read, which opens the log
    wal = wal_of(path)
    with locked(wal, wait=wait) if wal.exists() else nullcontext():
        yield


def wal_of(path: Path) -> Path:
    return Path(f"{path}-wal")


class Datastore(SQLiteDatastore):
    def __init__(self, path: Path, options: str, pragmas: Sequence[str]) -> None:
        super().__init__("file", originator_id_type="text")
        self._path, self.pool = path, _Pool(path, options, pragmas)

    @contextmanager
    def get_connection(self, *, commit: bool) -> Iterator[SQLiteConnection]:
        """The pool's own lock for writers is not used: readers queue behind its waiters."""
        with super().get_connection(commit=False) as connection:
            db = connection.cursor().sqlite_cursor.connection
            with writers_turn(db, self._path) if commit else nullcontext():
                yield connection
