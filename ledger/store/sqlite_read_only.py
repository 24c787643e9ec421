"""The recorder for a user who cannot write the ledger's folder.

SQLite's locks live in an index file beside the write-ahead log, and this user cannot make either.
While someone else has the ledger open they exist, and are used. Otherwise log.db is read as
immutable, with no locks. A writer may come at any time, so the file's stamp is compared after each
such read, and a session starts on new connections if it has changed.
"""

import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from eventsourcing.persistence import StoredEvent

from ledger.base.errors import Unavailable
from ledger.base.sqlite import Datastore, wal_of
from ledger.store.sqlite import PRAGMAS, SqliteRecorder

_Stamp = tuple[int, int]  # a file's time of last change, and its size

_RETRIES = 10
_CLOCK_TICK = 0.02  # seconds; two writes within one tick may leave the same stamp


class ReadOnlyRecorder(SqliteRecorder):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder, options="mode=ro")
        self._stamp: _Stamp | None = None  # of the file that is open as immutable, if it is
        self._reopening = threading.Lock()
        self._reading = threading.local()  # the stamp under which this thread's session began

    @contextmanager
    def errors(self) -> Iterator[None]:
        """Every read passes through here. A torn one must pass for neither data nor damage."""
        try:
            with super().errors():
                yield
        except Exception:
            self._require_unchanged()
            raise
        self._require_unchanged()

    def select_events(self, *args: Any, **kwargs: Any) -> Sequence[StoredEvent]:
        with self.session():
            return super().select_events(*args, **kwargs)

    def close(self) -> None:
        self.datastore.close()

    @contextmanager
    def _transaction(self, write: bool) -> Iterator[Any]:
        if write:
            raise Unavailable(f"{self._path.parent} is read-only, so nothing can be appended")
        with ExitStack() as stack:
            with self._reopening:
                cursor = self._begin(stack)
                self._reading.stamp = self._stamp
            stack.callback(setattr, self._reading, "stamp", None)
            with self.errors():
                yield cursor

    def _begin(self, stack: ExitStack) -> Any:
        """Connecting fails in the moment when a writer has made or removed one file of the two."""
        for _ in range(_RETRIES):
            with suppress(sqlite3.OperationalError):
                self._follow_writer()
                return stack.enter_context(super()._transaction(write=False))
            time.sleep(_CLOCK_TICK)
        return stack.enter_context(super()._transaction(write=False))

    def _follow_writer(self) -> None:
        """The connections that are replaced close when their last reader drops them."""
        if self.datastore.pool.closed:
            return
        wal, stamp = wal_of(self._path), self._stamp_now()
        if stamp and stamp != self._stamp and not wal.exists():
            time.sleep(_CLOCK_TICK)
        if wal.exists():
            stamp = None
        if stamp != self._stamp:
            options = "immutable=1" if stamp else "mode=ro"
            self.datastore, self._stamp = Datastore(self._path, options, PRAGMAS), stamp

    def _require_unchanged(self) -> None:
        began = getattr(self._reading, "stamp", None)
        if began and began != self._stamp_now():
            raise Unavailable(
                f"{self._path} changed while it was read; try again. To prevent this, read it as a "
                "user who can write its folder"
            ) from None

    def _stamp_now(self) -> _Stamp | None:
        status = self._status()
        return status and (status.st_mtime_ns, status.st_size)
