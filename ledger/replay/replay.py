"""Replaying a log from its stored bytes: what an audit and a verified copy have in common.

Workers check each page on its own. `Replay` then takes the pages in order through the tree, the
clock and the rule book. Whatever goes wrong, the earliest faulty entry is the one that is named.
"""

from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from itertools import count
from typing import NamedTuple

from ledger.base import times
from ledger.base.errors import BadEntry, BadInput, LedgerError, VerificationFailed
from ledger.base.parallel import Workers
from ledger.events.types import Type
from ledger.log import Log, Refused, StoredPage, pages
from ledger.replay.pages import CheckedPage, check_page, hash_page
from ledger.replay.refusals import refused_correction
from ledger.rules.admission import is_sources_correction
from ledger.rules.book import decide
from ledger.rules.facts import Facts, ReadFacts, StoredFacts
from ledger.rules.proposal import Place, Proposal, Unchanged
from ledger.signing.note import Verifier, is_intact, open_note
from ledger.store.store import Store
from ledger.tlog.checkpoint import Checkpoint
from ledger.tlog.merkle import Frontier, stored_count

# A long replay stops for seconds at a time to store its facts. So many pages keep the workers busy
# meanwhile, and take no room until they are read.
_UNREAD_AHEAD = 20


class ReplayedPage(NamedTuple):
    start: int
    stop: int
    rows_digest: bytes | None
    proposals: list[Proposal]
    hashes: list[bytes]  # of the subtrees that it completes, in stored order
    facts: StoredFacts  # those that it changes
    refused: list[Refused]


class Replay:
    def __init__(self, log: Log, read_facts: ReadFacts, tree: Frontier, recorded_at: int) -> None:
        """Resumes after the entries of `tree`, the last of which was recorded at that time."""
        self.tree, self.recorded_at = tree, recorded_at
        self._log, self._read_facts = log, read_facts
        self._signed = tree.size  # the size of the last checkpoint that was checked

    def pages(self, stop: int, workers: Workers, *, project: bool) -> Iterator[ReplayedPage]:
        """Each page once it has passed. Store its facts before asking for the next."""
        check = partial(check_page, project=project)
        return map(self._admit, _checked_pages(self._log, self.tree.size, stop, check, workers))

    def pages_to_copy(
        self, stop: int, workers: Workers, *, project: bool = False
    ) -> Iterator[tuple[ReplayedPage, StoredPage]]:
        """The same, each with the very bytes that were checked."""
        with_workers: deque[StoredPage] = deque()

        def read() -> Iterator[StoredPage]:
            for span in pages(self.tree.size, stop):
                with_workers.append(self._log.page(*span))
                yield with_workers[-1]

        for checked in workers.map_pages(partial(check_page, project=project), read()):
            yield self._admit(checked), with_workers.popleft()

    def finish(self, note: bytes) -> list[Verifier]:
        """Check that the log's current key signed what was replayed. Returns all of its keys."""
        if not self.tree.size:
            raise VerificationFailed("the log has no entries")
        keys = Facts(self._read_facts).ledger.verifiers
        self._check_note(note, keys, self.tree.size, self.tree.root())
        return keys

    def _admit(self, checked: CheckedPage) -> ReplayedPage:
        start, events = self.tree.size, [*map(Proposal._make, checked.proposals)]
        notes = self._log.checkpoints(start, start + len(events))
        rotations = [n for n, event in enumerate(events, start) if event.type is Type.ROTATED]
        hashes, roots, changed = _grow(self._log, self.tree, checked.leaves, {*notes, *rotations})
        facts = Facts(self._read_facts)
        facts.prefetch(checked.likely_facts)
        sound = events[: changed.index - start] if changed else events
        refused = checked.refused
        for index, event, recorded_at, leaf in zip(
            count(start), sound, checked.times, checked.leaves
        ):
            if recorded_at < self.recorded_at:
                before = times.iso(self.recorded_at)
                raise BadEntry(index, f"its time is earlier than the {before} of the entry before")
            self.recorded_at = recorded_at
            place = Place(index, recorded_at, leaf, roots.get(index, b""))
            try:
                changes = decide(facts, event, place)
            except (LedgerError, Unchanged) as error:
                raise BadEntry(index, f"the rules do not admit it: {error}") from None
            if is_sources_correction(event):
                refused += refused_correction(self._log, facts, event, place)
            facts.changes.update(changes)
            if (size := index + 1) in notes:
                self._check_note(notes[size], facts.ledger.verifiers, size, roots[size])
        if fault := changed or checked.fault:
            raise fault
        stop = self.tree.size
        return ReplayedPage(
            start, stop, checked.rows_digest, events, hashes, facts.encoded(), refused
        )

    def _check_note(self, note: bytes, keys: list[Verifier], size: int, root: bytes) -> None:
        """`keys` are those that the log has had by that size, the one in force last."""
        if _opened(note, keys, size) != Checkpoint(keys[-1].name, size, root):
            first = min(self._signed, size - 1)
            which = "it is" if first == size - 1 else f"it, or an entry up to {size - 1}, is"
            raise BadEntry(first, f"{which} not what the checkpoint of size {size} signed")
        self._signed = size


def rehash(
    log: Log, audited: Frontier, keys: list[Verifier], workers: Workers, *, project: bool
) -> Iterator[ReplayedPage]:
    """Hold entries that an earlier audit checked to the tree that it saw, and their checkpoints to
    the log's keys. Their signatures and rules need no second look."""
    tree = Frontier()
    check = partial(hash_page, project=project)
    for checked in _checked_pages(log, 0, audited.size, check, workers):
        start = tree.size
        notes = log.checkpoints(start, start + len(checked.leaves))
        hashes, roots, changed = _grow(log, tree, checked.leaves, notes)
        if fault := changed or checked.fault:
            raise fault
        for size, note in notes.items():
            expected = keys[0].name, size, roots[size]
            if not is_intact(note, keys) or Checkpoint.claimed_by(note) != expected:
                raise VerificationFailed(f"the checkpoint of size {size} was changed")
        yield ReplayedPage(start, tree.size, checked.rows_digest, [], hashes, [], [])
    if tree.root() != audited.root():
        raise VerificationFailed("entries that were audited before have changed; use --full")


def _checked_pages(
    log: Log, start: int, stop: int, check: Callable[[StoredPage], CheckedPage], workers: Workers
) -> Iterator[CheckedPage]:
    """A worker reads a store outside this thread's session, and may reach another state of it,
    such as a replica that lags. So a page in which it finds a fault is checked again here."""
    unread = (log.page_for_worker(*span) for span in pages(start, stop))
    is_store = isinstance(log, Store)
    results = workers.map_pages(check, unread, ahead=_UNREAD_AHEAD if is_store else 0)
    for span, checked in zip(pages(start, stop), results, strict=True):
        yield check(log.page(*span)) if checked.fault and is_store else checked


def _grow(
    log: Log, tree: Frontier, leaves: list[bytes], sizes: Collection[int]
) -> tuple[list[bytes], dict[int, bytes], BadEntry | None]:
    """Add the leaves to the tree. Returns the hashes that they complete, the root at each of
    `sizes`, and the first entry for which the log has stored another hash."""
    start, hashes, roots = tree.size, list[bytes](), {tree.size: tree.root()}
    for leaf in leaves:
        hashes += tree.append(leaf)
        if tree.size in sizes:
            roots[tree.size] = tree.root()
    try:
        held = log.stored_hashes(start, tree.size)
    except BadEntry as fault:
        return hashes, roots, BadEntry(max(fault.index, start), fault.cause)
    return (
        hashes,
        roots,
        None if held == hashes else _first_difference(start, tree.size, hashes, held),
    )


def _first_difference(
    start: int, stop: int, hashes: list[bytes], held: Sequence[bytes | None]
) -> BadEntry | None:
    for index in range(start, stop):
        leaf, end = (stored_count(size) - stored_count(start) for size in (index, index + 1))
        for position in range(leaf, end):
            if held[position] not in (None, hashes[position]):
                if position > leaf:
                    return BadEntry(index, "a stored tree hash that it completes is wrong")
                return BadEntry(
                    index, "it does not match the tree's hash of it: it was changed or moved"
                )
    return None


def _opened(note: bytes, keys: list[Verifier], size: int) -> Checkpoint:
    try:
        text = open_note(note, keys[-1])
        if keys[1:] and not is_intact(note, keys):
            raise VerificationFailed("its signature by an earlier log key is invalid")
        return Checkpoint.parse(text)
    except (VerificationFailed, BadInput) as error:
        raise VerificationFailed(f"the checkpoint of size {size}: {error}") from None
