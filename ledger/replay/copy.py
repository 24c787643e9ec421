"""Copying a log into a store, with every check of an audit on the way."""

from contextlib import closing, suppress
from typing import NamedTuple

from ledger.base.errors import BadEntry, VerificationFailed
from ledger.base.parallel import Workers
from ledger.base.progress import Progress
from ledger.base.warn import warn
from ledger.events.types import Type
from ledger.log import LogWithBlobs, StoredPage, checked_chunks, head_of
from ledger.replay.replay import Replay, ReplayedPage
from ledger.replay.salvage import EntriesOnly
from ledger.replay.trust import Trust, require_extension
from ledger.signing.note import Verifier, only_lines_by
from ledger.store.recorder import WITHHELD, Commit
from ledger.store.store import Store, blob_parts, raw_digest
from ledger.tlog.checkpoint import Checkpoint
from ledger.tlog.merkle import Frontier, stored_count


class Copy(NamedTuple):
    head: Checkpoint
    first_key: Verifier
    entries: int  # that were added
    blobs: int


def copy_log(
    log: LogWithBlobs, store: Store, trust: Trust, progress: Progress, *, blobs: bool
) -> Copy:
    """Add what `store` lacks, in one transaction: a copy that fails any check gains nothing.

    A database whose tree hashes or old checkpoints are damaged is copied from its entries alone.
    """
    try:
        return _copy(log, store, trust, progress, blobs=blobs)
    except VerificationFailed as damage:
        if not isinstance(log, Store):
            raise
        try:
            copy = _copy(EntriesOnly(log.recorder), store, trust, progress, blobs=blobs)
        except BadEntry:
            raise damage from None  # with the stored hashes, it names the entry more exactly
        _warn_of(str(damage))
        return copy


def _copy(
    log: LogWithBlobs, store: Store, trust: Trust, progress: Progress, *, blobs: bool
) -> Copy:
    with store.session(write=True), log.session(), closing(Workers()) as workers:
        note = log.checkpoint()
        head = Checkpoint.claimed_by(note)
        replay = _resume(log, store, head, is_backup=blobs)
        start, copier = replay.tree.size, _BlobCopier(log, store)
        for page, stored in replay.pages_to_copy(head.size, workers):
            store_page(store, page, stored)
            copier.follow(page, fetch=blobs)
            progress("copying", page.stop - start, head.size - start)
        keys = replay.finish(note)
        trust.check(keys, head, store.hashes)
        if blobs:
            copier.fetch_withheld()
        if copier.missing:
            raise VerificationFailed(f"blob {min(copier.missing)} is missing from the source")
        if head.size > start:
            store_checkpoint(store, note)
        if not start and isinstance(log, Store) and not _has_same_facts(log, store):
            _warn_of("its stored facts do not match its entries")
    if copier.erased:
        store.recorder.scrub()
    return Copy(head, keys[0], head.size - start, copier.copied)


def store_page(store: Store, page: ReplayedPage, stored: StoredPage) -> None:
    hashes = list(enumerate(page.hashes, stored_count(page.start)))
    store.record(list(stored.entries()), Commit(hashes, page.facts))


def store_checkpoint(store: Store, note: bytes) -> None:
    """With the log's own lines alone, since any other is unchecked."""
    signed = only_lines_by(note, store.facts().ledger.verifiers)
    store.record([], Commit(checkpoints=[(Checkpoint.claimed_by(note).size, signed)]))


def _warn_of(damage: str) -> None:
    warn(
        f"the source is damaged ({damage}). The copied entries match the signed root, so the copy "
        "is sound. Use it in place of the source"
    )


def _has_same_facts(source: Store, copy: Store) -> bool:
    """A copy works out its own facts, so the source's are read only to tell of damage."""
    key = b""
    with suppress(VerificationFailed):
        while (facts := copy.facts_after(key, 4096)) == source.facts_after(key, 4096):
            if not facts:
                return True
            key = facts[-1][0]
    return False


def _resume(log: LogWithBlobs, store: Store, head: Checkpoint, *, is_backup: bool) -> Replay:
    if not store.recorder.exists():
        store.recorder.create()
        return Replay(log, store.read_facts, Frontier(), 0)
    held = head_of(store)
    if is_backup and store.row_counts() != (held.size, stored_count(held.size)):
        raise VerificationFailed("the copy is damaged; audit it, and clone to a new place")
    require_extension(head, store.checkpoint(), "that the copy holds", log.hashes)
    [last] = store.entries(held.size - 1, held.size)
    return Replay(log, store.read_facts, Frontier.read(held.size, store.hashes), last.recorded_at)


class _BlobCopier:
    def __init__(self, log: LogWithBlobs, store: Store) -> None:
        self._log, self._store = log, store
        self.missing: set[str] = set()  # each must turn out to be erased later
        self.copied = 0
        self.erased = False

    def follow(self, page: ReplayedPage, *, fetch: bool) -> None:
        facts = self._store.facts()
        for event in page.proposals:
            for digest, size, public in event.blobs if fetch else ():
                if (known := facts.blob(digest)) and not known.erased:
                    self._copy(digest, size, public=public)
            if event.type is Type.ERASED:
                self.erased = True
                self.missing.discard(event.body["digest"])
                self._write(Commit(erased=[raw_digest(event.body["digest"])]))

    def fetch_withheld(self) -> None:
        """Private files that an earlier source did not give, and this one may."""
        if isinstance(self._log, Store):
            for digest in self._store.withheld():
                if known := self._store.facts().blob(digest):
                    self._copy(digest, known.size, public=False)

    def _copy(self, digest: str, size: int, *, public: bool) -> None:
        if self._store.chunks(digest) is not None:
            return
        if (chunks := self._log.chunks(digest)) is not None:
            self._write(Commit(parts=blob_parts(digest, checked_chunks(digest, size, chunks))))
            self.copied += 1
        elif public or not self._log.withholds(digest):
            self.missing.add(digest)
        elif not self._store.withholds(digest):
            self._write(Commit(parts=[(raw_digest(digest), WITHHELD, b"")]))

    def _write(self, commit: Commit) -> None:
        self._store.record([], commit)
