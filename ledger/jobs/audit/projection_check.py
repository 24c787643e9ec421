"""Holding the projections to a replay of the log. Workers do the reading."""

from contextlib import suppress
from functools import partial
from typing import NamedTuple

from ledger.base.errors import BadEntry, VerificationFailed
from ledger.base.parallel import Call, Workers
from ledger.opened.ledger import OpenLedger
from ledger.replay.pages import rows_digest
from ledger.store.store import Store
from ledger.tlog.checkpoint import Checkpoint
from projections.tables.database import Projections
from projections.tables.file import Damaged
from projections.tables.projector import Projector
from projections.tables.rows import rows_of

_REBUILD = "run `kledger rebuild`"


class PageRows(NamedTuple):
    """The digest of the projection rows that some entries should have."""

    start: int
    stop: int
    digest: bytes | None


def keeps_projections(opened: OpenLedger) -> bool:
    """Whether it is a folder or database whose projections this user has a place for."""
    try:
        return isinstance(opened.source, Store) and opened.projections is not None
    except OSError:  # neither the ledger's folder nor this user's home can be written
        return False


class ProjectionCheck:
    def __init__(self, opened: OpenLedger, workers: Workers) -> None:
        self._opened, self._workers = opened, workers
        self._indexes_are_sound: Call[bool] | None = None

    def begin(self, head: Checkpoint) -> None:
        """Give idle workers the longest part now, if the projections need no catching up."""
        with suppress(Damaged):  # `finish` will say so, unless the log is at fault too
            if self._workers.are_running and (db := self._opened.projections).has_reached(head):
                self._indexes_are_sound = self._workers.submit(db.indexes_are_sound)

    def finish(self, pages: list[PageRows]) -> None:
        """Anyone may delete the file at any time, and a check that is under way then sees damage.
        So a fault counts only if a second check, which catches up again, finds one too."""
        try:
            self._check(pages)
        except VerificationFailed:
            self._indexes_are_sound = None
            self._check(pages)

    def _check(self, pages: list[PageRows]) -> None:
        opened, workers, db = self._opened, self._workers, self._opened.projections
        db.catch_up(opened.progress, Projector(opened.store, workers))
        indexes_are_sound = self._indexes_are_sound or workers.submit(db.indexes_are_sound)
        for page, held in zip(pages, workers.map(partial(_held_digest, db), pages), strict=True):
            if held != page.digest:
                raise _edited_row(opened, page)
            opened.progress("checking projections", page.stop, pages[-1].stop)
        if not indexes_are_sound.result():
            raise VerificationFailed(f"the projections' schema or indexes were edited; {_REBUILD}")


def _held_digest(db: Projections, page: PageRows) -> bytes:
    return rows_digest(db.stored_rows(page.start, page.stop))


def _edited_row(opened: OpenLedger, page: PageRows) -> BadEntry:
    for entry in opened.store.entries(page.start, page.stop):
        if opened.projections.stored_rows(entry.position, entry.position + 1) != rows_of([entry]):
            return BadEntry(entry.position, f"its projection row was edited; {_REBUILD}")
    return BadEntry(page.start, f"the projection rows from here on were edited; {_REBUILD}")
