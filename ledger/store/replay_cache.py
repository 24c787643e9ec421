"""Where the last audit's replay stopped. It only saves time: without it, an audit starts at 0."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ledger.base.errors import Unavailable
from ledger.base.sqlite import connect, scratch
from ledger.log import Refused
from ledger.store.buffered import BufferedTable
from ledger.tlog.merkle import Frontier

_FILE = "replay-2.db"


class DamagedCache(Unavailable):
    """The cache was corrupt, and has been thrown away."""


class ReplayCache:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db, self.facts = db, BufferedTable(db, "facts")
        db.execute(
            "CREATE TABLE IF NOT EXISTS reached (size INTEGER, hashes BLOB, recorded_at INTEGER)"
        )
        db.execute("CREATE TABLE IF NOT EXISTS refused (entry INTEGER PRIMARY KEY, cause TEXT)")

    def reached(self) -> tuple[Frontier, int]:
        """The tree that was replayed, and the time of its last entry."""
        for size, data, recorded_at in self._db.execute("SELECT * FROM reached"):
            return Frontier(size, [data[n : n + 32] for n in range(0, len(data), 32)]), recorded_at
        return Frontier(), 0

    def reach(self, tree: Frontier, recorded_at: int) -> None:
        self.facts.flush()
        self._db.execute("DELETE FROM reached")
        row = tree.size, b"".join(tree.hashes), recorded_at
        self._db.execute("INSERT INTO reached VALUES (?, ?, ?)", row)

    def refused(self) -> list[Refused]:
        return list(map(Refused._make, self._db.execute("SELECT * FROM refused ORDER BY entry")))

    def add_refused(self, refused: Iterable[Refused]) -> None:
        self._db.executemany("INSERT OR REPLACE INTO refused VALUES (?, ?)", refused)

    def forget(self) -> None:
        self._db.execute("DELETE FROM refused")
        self._db.execute("DELETE FROM reached")
        self.facts.clear()


@contextmanager
def replay_cache(folder: Path | None) -> Iterator[ReplayCache]:
    """Changes last only if the block succeeds. With no folder they never do."""
    try:
        with closing(_connect(folder)) as db:
            yield ReplayCache(db)
            db.execute("COMMIT")
    except sqlite3.Error as error:
        if folder and not isinstance(error, sqlite3.OperationalError):
            (folder / _FILE).unlink(missing_ok=True)
            raise DamagedCache(f"the auditor's own state in {folder} was damaged") from None
        raise Unavailable(f"the auditor's own state in {folder}: {error}") from None


def _connect(folder: Path | None) -> sqlite3.Connection:
    if not folder:
        return scratch()
    db = connect(folder / _FILE, "mode=rwc", ["cache_size=-49152"])
    db.execute("BEGIN IMMEDIATE")
    return db
