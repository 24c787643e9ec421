"""The latest view of a log that keeps growing, for a process that answers many questions.

Most commits to a served ledger hold one visitor's remark. A new view that began empty after each
would look up the same groups, manifests and leaders again and again. So for as long as only remarks
arrive, each new view borrows from one earlier view, the *base*.
"""

from functools import lru_cache

from ledger.log import Blobs, Log
from ledger.tlog.checkpoint import Checkpoint
from projections.model import reach
from projections.model.view import View
from projections.tables.database import Projections

_MOST_REMARKS = 1_000  # since the base, because each new view reads through them


class Following:
    """Threads may share it."""

    def __init__(self, db: Projections, log: Log, blobs: Blobs) -> None:
        self._db, self._log, self._blobs = db, log, blobs
        self._base: tuple[Checkpoint, View] | None = None
        self._view_of = lru_cache(maxsize=1)(self._new_view)

    def latest(self) -> View:
        """It is the same view until the next commit."""
        return self._view_of(self._db.catch_up())

    def _new_view(self, head: Checkpoint) -> View:
        view = View(self._db, self._log, self._blobs, head.size)
        if self._base and self._may_borrow(head, self._base[0]):
            base = self._base[1]
            if (runs := reach.only_remarked_on(view, base.size)) is not None:
                view.borrow(base, but_for=runs)
                return view
        self._base = head, view
        return view

    def _may_borrow(self, head: Checkpoint, earlier: Checkpoint) -> bool:
        """A database that was restored from a backup may hold other entries at the same places."""
        is_near = head.size - earlier.size <= _MOST_REMARKS
        return is_near and head.extends(earlier, self._log.hashes)
