"""Making the rows of a stretch of the log, on every core.

A large ingest commits step by step, which leaves the other cores idle. So it has each commit
*staged* while it makes the next: projected into a file apart. The projections take all those rows
at the end, since they are indexed much faster in one go, and no reader may see them half done.
"""

import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path

from ledger.base.errors import VerificationFailed
from ledger.base.parallel import Call, Workers
from ledger.base.progress import Progress
from ledger.base.sqlite import connect
from ledger.log import Log, pages
from ledger.tlog.merkle import Frontier, root_at
from projections.tables.columns import TABLES, Rows
from projections.tables.rows import rows_of

_STAGING_PRAGMAS = ("journal_mode=OFF", "synchronous=OFF")  # after a crash, no one reads the file


class Projector:
    def __init__(self, log: Log, workers: Workers) -> None:
        self._log, self._workers = log, workers
        self._file: Path | None = None
        self._staged = range(0)
        self._staging: list[Call[None]] = []

    def stage(self, file: Path, start: int, stop: int) -> None:
        """Have a worker project these entries, and do not wait for it. Each call names the same
        file and start, and a later stop."""
        first = max(start, self._staged.stop)
        if self._workers.are_running and first < stop:
            self._staging.append(self._workers.submit(_stage, file, self._log, first, stop))
            self._file, self._staged = file, range(start, stop)

    def staged_file(self) -> Path | None:
        """Once all that was staged is in it. None if that failed, as it does on a full disk."""
        if not all(call.was_made_by_a_worker() for call in self._staging):
            self._file, self._staged = None, range(0)
        return self._file

    def add_rows(self, db: sqlite3.Connection, entries: range, progress: Progress) -> None:
        """`db` must have the staged file attached, if there is one."""

        def project(start: int, stop: int) -> None:
            spans = list(pages(start, stop))
            made = self._workers.map_pages(partial(_page_rows, self._log), spans)
            for (_, done), rows in zip(spans, made, strict=True):
                _insert(db, rows)
                progress("projecting", done - entries.start, len(entries))

        ready = range(max(entries.start, self._staged.start), self._staged.stop)
        if ready:
            project(entries.start, ready.start)
            for table in TABLES:
                copy = f"INSERT INTO {table} SELECT * FROM staged_{table} WHERE entry >= ?"
                db.execute(copy, (ready.start,))
            project(ready.stop, entries.stop)
        else:
            project(entries.start, entries.stop)


def _stage(file: Path, log: Log, start: int, stop: int) -> None:
    with closing(connect(file, "mode=rwc", _STAGING_PRAGMAS)) as db:
        for table, row in TABLES.items():
            columns = ", ".join(["entry INTEGER PRIMARY KEY", *row._fields[1:]])
            db.execute(f"CREATE TABLE IF NOT EXISTS staged_{table} ({columns})")
        for span in pages(start, stop):
            rows = _page_rows(log, span)
            db.execute("BEGIN IMMEDIATE")
            _insert(db, rows, prefix="staged_")
            db.commit()


def _page_rows(log: Log, span: tuple[int, int]) -> Rows:
    """Raises VerificationFailed unless the entries are those that the stored tree holds."""
    start, stop = span
    entries, tree = list(log.page(start, stop).entries()), Frontier.read(start, log.hashes)
    for entry in entries:
        tree.append(entry.leaf())
    if tree.root() != root_at(stop, log.hashes):
        raise VerificationFailed(
            f"entries {start} to {stop - 1} do not match the tree's hashes; "
            "`kledger audit` finds the damaged entry"
        )
    return rows_of(entries)


def _insert(db: sqlite3.Connection, rows: Rows, prefix: str = "") -> None:
    for table, some in rows.items():
        marks = ",".join("?" * len(TABLES[table]._fields))
        db.executemany(f"INSERT INTO {prefix}{table} VALUES ({marks})", some)
