"""The projections, kept in step with a log.

eventsourcing's tracking says how many entries are projected, and is committed with their rows.
Projection resumes from there if the file's root is that of the log's first entries, and if the
release that wrote it reads entries as this one does. Otherwise the file is rebuilt, in one
transaction, so readers see the old rows or the new and never a mixture.
"""

import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cachetools import LRUCache
from eventsourcing.persistence import Tracking
from eventsourcing.sqlite import SQLiteCursor

from ledger.base.errors import VerificationFailed
from ledger.base.progress import Progress, silent
from ledger.log import PAGE, Log, head_of
from ledger.rules.event_types import EVENT_TYPES, RULES_VERSION
from ledger.tlog.checkpoint import Checkpoint
from ledger.tlog.merkle import root_at
from projections.tables.columns import TABLES, Rows
from projections.tables.file import ProjectionFile

if TYPE_CHECKING:
    from projections.tables.projector import Projector

VERSION = 11
"""Raise it whenever the tables or their rows change."""


def _stamp(event_types: Iterable[str]) -> int:
    """A number for what a release knows, which fits in SQLite's `user_version`.

    Projecting an entry is what refuses an unknown event type or rules version. A release that
    knows others has let such entries through, so its file must not be believed.
    """
    return zlib.crc32(repr((VERSION, RULES_VERSION, sorted(event_types))).encode()) // 2


_STAMP = _stamp(row.uri for row in EVENT_TYPES.values())
_TRACKED = "log"
_KEPT_RUNS = 200_000
_KEPT_GROUPS, _LEAST_GROUPS = 500_000, 1_000
# When the log has grown this many times over, all rows are made again. Indexing them afterwards
# costs less than adding each new row to every index.
_BULK = 8


class Projections(ProjectionFile):
    def __init__(self, folder: Path, log: Log) -> None:
        super().__init__(folder)
        self._log = log
        self.kept_ranks = self._no_ranks()
        self.kept_figures = self._no_figures()

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker opens the same file for itself."""
        return Projections, (self.path.parent, self._log)

    def catch_up(
        self, progress: Progress = silent, projector: "Projector | None" = None
    ) -> Checkpoint:
        """Reach the log's latest checkpoint, and return it. A job may bring its own `projector`."""
        self._follow_file()
        head = head_of(self._log)
        if not self.has_reached(head):
            with self._turn, self._or_own(projector) as projector:
                head = head_of(self._log)
                if not self.has_reached(head):
                    return self._advance(progress, projector, again=False)
        return head

    def has_reached(self, head: Checkpoint) -> bool:
        return self._root() == head.root

    def rebuild(self, progress: Progress = silent) -> Checkpoint:
        self._follow_file()
        with self._turn, self._or_own(None) as projector:
            return self._advance(progress, projector, again=True)

    def stored_rows(self, start: int, stop: int) -> Rows:
        sql = "SELECT * FROM {} WHERE entry >= ? AND entry < ? ORDER BY entry"
        return {table: self.query(sql.format(table), (start, stop)) for table in TABLES}

    def indexes_are_sound(self) -> bool:
        """Also that no row lies outside the log, where comparing pages would miss it."""
        from projections.tables.schema import Tables

        if self.query("PRAGMA integrity_check(1)") != [("ok",)]:
            return False
        with self._writing() as cursor:
            tables = Tables(cursor.sqlite_cursor.connection)
            size = self._projected(cursor, head_of(self._log))
            return (
                tables.has_its_own_layout() and tables.lie_within(size) and tables.search_is_sound()
            )

    @staticmethod
    def _no_ranks() -> LRUCache[Any, Any]:
        """Room for `model.group_ranks`, measured in runs. It lasts as long as the rows do."""
        return LRUCache(_KEPT_RUNS, getsizeof=lambda ranks: min(len(ranks.rows), _KEPT_RUNS))

    @staticmethod
    def _no_figures() -> LRUCache[Any, Any]:
        """Room for `model.carried`, measured in the groups that a scoreboard was counted over."""

        def room_for(figures: object) -> int:
            return min(max(getattr(figures, "group_count", 0), _LEAST_GROUPS), _KEPT_GROUPS)

        return LRUCache(_KEPT_GROUPS, getsizeof=room_for)

    def _root(self) -> bytes | None:
        """The root of the entries that are projected; None if another release wrote the file."""
        if self.query("PRAGMA user_version") != [(_STAMP,)]:
            return None
        return next((root for (root,) in self.query("SELECT root FROM tree")), None)

    def _projected(self, cursor: SQLiteCursor, head: Checkpoint) -> int:
        """How many entries are projected, or 0 if they are not the start of this log."""
        root = self._root()
        size = root and self._max_tracking_id(_TRACKED, cursor)
        if isinstance(size, int) and 0 < size <= head.size:
            return size if root_at(size, self._log.hashes) == root else 0
        return 0

    @contextmanager
    def _or_own(self, given: "Projector | None") -> Iterator["Projector"]:
        from ledger.base.parallel import Workers
        from projections.tables.projector import Projector

        with closing(Workers()) as workers:
            yield given or Projector(self._log, workers)

    def _advance(self, progress: Progress, projector: "Projector", *, again: bool) -> Checkpoint:
        from projections.tables.schema import Tables

        with self._writing(attached=projector.staged_file()) as cursor:
            db, head = cursor.sqlite_cursor.connection, head_of(self._log)
            tables = Tables(db)
            if root_at(head.size, self._log.hashes) != head.root:
                raise VerificationFailed("the log does not match its checkpoint; run an audit")
            start = 0 if again else self._projected(cursor, head)
            if start == head.size:
                return head
            if head.size > _BULK * max(start, PAGE):
                start = 0
            if not start:
                self.kept_ranks = self._no_ranks()
                self.kept_figures = self._no_figures()
                tables.start_over()
                for statement in self.create_table_statements:
                    cursor.execute(statement)
                cursor.execute(f"PRAGMA user_version={_STAMP}")
            projector.add_rows(db, range(start, head.size), progress)
            if start:
                tables.index_text(start)
            else:
                tables.index_all()
            tables.note_root(head.root)
            self._insert_tracking(cursor, Tracking(_TRACKED, head.size))
        return head
