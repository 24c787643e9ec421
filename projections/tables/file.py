"""The projection file and its connections. It may be deleted or replaced at any time."""

import sqlite3
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from eventsourcing.sqlite import SQLiteCursor, SQLiteTrackingRecorder

from ledger.base.errors import Unavailable, VerificationFailed
from ledger.base.files import locked
from ledger.base.sqlite import Datastore, connect

FILE = "projections.db"

_PRAGMAS = (
    "journal_mode=WAL",
    "synchronous=NORMAL",  # a lost commit is caught up again
    "cache_size=-49152",
    "wal_autocheckpoint=16384",
    "journal_size_limit=67108864",
)
_DAMAGE = ("malformed", "not a database", "no such", "decode", "constraint", "vtable", "fts5")


class Damaged(VerificationFailed):
    """The projection file is corrupt. Discarding it loses nothing."""


class _Reader:
    """One thread's connection. It closes when dropped, and so never under a running query."""

    def __init__(self, path: Path) -> None:
        self.connection = connect(path, "mode=rwc")
        weakref.finalize(self, self.connection.close).atexit = False


class ProjectionFile(SQLiteTrackingRecorder):
    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE
        super().__init__(Datastore(self.path, "mode=rwc", _PRAGMAS))
        self._local, self._turn = threading.local(), threading.RLock()
        self._inode: int | None = None
        self._follow_file()

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        try:
            reader = self._reader()
            return reader.connection.execute(sql, parameters).fetchall()
        except sqlite3.Error as error:
            raise self._explained(error) from None

    @contextmanager
    def reading(self) -> Iterator[None]:
        """One transaction for this thread's queries, so that each need not take the file's locks.

        They see no row that is added meanwhile, so catch up first.
        """
        self.query("BEGIN")
        reader = self._reader()
        try:
            yield
        finally:
            reader.connection.rollback()

    def stream(self, sql: str, parameters: Sequence[Any] = ()) -> Iterator[Any]:
        """On a connection of its own: an unfinished read would hold the others in its past."""
        try:
            with closing(connect(self.path, "mode=rw")) as connection:
                yield from connection.execute(sql, parameters)
        except sqlite3.Error as error:
            raise self._explained(error) from None

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)
        self._follow_file()

    def close(self) -> None:
        self._local = threading.local()
        self.datastore.close()

    def _follow_file(self) -> None:
        """Connections to a file that was deleted must not outlive it."""
        with suppress(FileNotFoundError):
            if self.path.stat().st_ino == self._inode:
                return
        with self._turn, locked(self.path.parent):
            if not self.path.exists():
                for suffix in ("-wal", "-shm"):
                    Path(f"{self.path}{suffix}").unlink(missing_ok=True)
                self.path.touch()
            inode = self.path.stat().st_ino  # before the old file is let go, and its number free
            self.close()
            self.datastore, self._inode = Datastore(self.path, "mode=rwc", _PRAGMAS), inode

    def _reader(self) -> _Reader:
        if not (reader := getattr(local := self._local, "reader", None)):
            reader = local.reader = _Reader(self.path)
        return reader

    @contextmanager
    def _writing(self, attached: Path | None = None) -> Iterator[SQLiteCursor]:
        """One transaction, which excludes other writers. It can also read an `attached` file."""
        try:
            with self.datastore.get_connection(commit=True) as connection:
                cursor = connection.cursor()
                if attached:
                    cursor.execute("ATTACH ? AS attached", (attached.absolute().as_uri(),))
                try:
                    cursor.execute("BEGIN IMMEDIATE")
                    yield cursor
                    connection.commit()
                finally:
                    connection.rollback()
                    if attached:
                        cursor.execute("DETACH attached")
        except sqlite3.Error as error:
            raise self._explained(error) from None

    def _explained(self, error: sqlite3.Error) -> Exception:
        if any(sign in str(error) for sign in _DAMAGE):
            return Damaged(f"{self.path} is damaged ({error}); run `kledger rebuild`")
        return Unavailable(f"{self.path}: {error}")
