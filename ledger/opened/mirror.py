"""This user's copy of a ledger that is reachable only as tiles. It takes nothing in unchecked."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

from ledger.base.errors import Unavailable, VerificationFailed
from ledger.base.progress import Progress
from ledger.base.warn import warn
from ledger.home import Home
from ledger.log import StoredPage, checked_chunks, head_of
from ledger.opened.location import Location
from ledger.opened.seen import audit_memory, trust_in
from ledger.remote.tiles import TileLog
from ledger.replay.copy import copy_log, store_checkpoint, store_page
from ledger.replay.cosigned import take_cosigned
from ledger.replay.replay import ReplayedPage
from ledger.signing.note import is_signed_by
from ledger.store.recorder import Commit
from ledger.store.sqlite import SqliteRecorder
from ledger.store.store import Store, blob_parts
from ledger.tlog.checkpoint import Checkpoint

StorePage = Callable[[ReplayedPage, StoredPage], None]


class Mirror:
    """It is also the ledger's `Blobs`: each is fetched when it is first read."""

    def __init__(self, location: Location, source: TileLog, home: Home, progress: Progress) -> None:
        self._location, self._source, self._home, self._progress = location, source, home, progress
        self._folder, self._updating = home.cache(location.identity), threading.Lock()
        self.store = Store(SqliteRecorder(self._folder, create=True))
        self._warning: str | None = None
        if not self.store.recorder.exists():
            self.refresh()

    def refresh(self, *, for_write: bool = False) -> None:
        """If a host offers an earlier state of the log, reads go on and a write is refused."""
        location, home = self._location, self._home
        with self._updating:
            # These are read first. Another process may add to them while the host is asked.
            memory = audit_memory(location, home)
            held = self.store.checkpoint() if self.store.recorder.exists() else None
            self._source.expect([held, memory.note])
            note = self._source.checkpoint(fresh=for_write)
            # An audit may have seen more of the log than is here, and the host must still have it.
            seen = max((_size(earlier) for earlier in (held, memory.note) if earlier), default=0)
            if held and _size(note) == seen and self._is_held(note, held):
                self._take_cosigned(for_write=for_write)
                return
            if held and _size(note) < seen and self._may_be_cached(note):
                doubt = (
                    f"{location.label} offers {_size(note):,} entries, but had {seen:,} before. "
                    "That may be a stale cache, or the log was rolled back"
                )
                if for_write:
                    raise Unavailable(f"{doubt}; no write through it can be trusted")
                warn(f"{doubt}; answering from the {_size(held):,} entries that were verified")
                return
            trust = trust_in(location, home, memory)
            try:
                copy_log(self._source, self.store, trust, self._progress, blobs=False)
            except VerificationFailed as error:
                raise VerificationFailed(
                    f"{location.label}: {error}. What was verified before is in "
                    f"{self._folder}; remove that folder only if this is meant to be another ledger"
                ) from None
            self._take_cosigned(for_write=for_write)

    def _is_held(self, note: bytes, held: bytes) -> bool:
        """Cosignatures come and go on a note, so its bytes may differ though the log does not."""
        return note == held or (
            Checkpoint.claimed_by(note) == Checkpoint.claimed_by(held)
            and is_signed_by(note, self.store.facts().ledger.verifiers[-1])
        )

    def _take_cosigned(self, *, for_write: bool) -> None:
        """A write has no use for them. A lasting fault is told once."""
        if for_write:
            return
        before, self._warning = self._warning, take_cosigned(self._source, self.store)
        if self._warning and self._warning != before:
            warn(f"{self._location.label}: {self._warning}")

    def _may_be_cached(self, note: bytes) -> bool:
        """Whether a cache could have kept this checkpoint from the log that is held here."""
        store = self.store
        return (
            self._source.files.is_cached
            and head_of(store).extends(Checkpoint.claimed_by(note), store.hashes)
            and any(is_signed_by(note, key) for key in store.facts().ledger.verifiers)
        )

    def chunks(self, digest: str) -> Iterator[bytes] | None:
        if (held := self.store.chunks(digest)) is not None:
            return held
        with self.store.session(write=True):
            known = self.store.facts().blob(digest)
            if not known or not known.is_published:
                return None
            if (chunks := self._source.chunks(digest)) is None:
                return None
            parts = blob_parts(digest, checked_chunks(digest, known.size, chunks))
            self.store.record([], Commit(parts=parts))
        return self.store.chunks(digest)

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker can fetch nothing, so it gets the blobs that are held already."""
        return self.store.__reduce__()

    def withholds(self, digest: str) -> bool:
        return True


@contextmanager
def first_mirror(location: Location, home: Home, note: bytes) -> Iterator[StorePage | None]:
    """Lets an audit from entry 0 fill a new mirror, which would otherwise replay the log again.

    The block hands over each page up to `note`, and the mirror is kept only if it succeeds.
    Yields None if there is a mirror already, or no place for one.
    """
    try:
        store = Store(SqliteRecorder(home.cache(location.identity), create=True))
    except (OSError, Unavailable):
        yield None
        return
    with closing(store):
        if not store.recorder.exists():
            with store.session(write=True):
                if not store.recorder.exists():  # or another process was quicker
                    store.recorder.create()
                    yield partial(store_page, store)
                    store_checkpoint(store, note)
                    return
    yield None


def _size(note: bytes) -> int:
    return Checkpoint.claimed_by(note).size
