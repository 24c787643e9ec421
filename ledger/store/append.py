"""The one append path: lock, check the head, decide, write, remember, acknowledge.

Signatures are checked before the lock is taken. Several requests can share one commit, each
succeeding or failing on its own.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import NamedTuple

from ledger.base import times
from ledger.base.canonical import short
from ledger.base.errors import BadInput, LedgerError, NotAllowed, Unavailable, VerificationFailed
from ledger.events.entry import Entry
from ledger.events.types import Type
from ledger.home import Home, KeyFolder, private_folder
from ledger.log import Content, Receipt, entries_of, ledger_id
from ledger.rules import admission
from ledger.rules.book import authorise, decide
from ledger.rules.event_types import plain_event
from ledger.rules.facts import Facts
from ledger.rules.governance import log_verifier
from ledger.rules.proposal import Checked, Place, Proposal, Unchanged
from ledger.signing.keys import Key
from ledger.signing.note import open_note, sign_note, with_lines
from ledger.store.alarms import Alarmed
from ledger.store.old_log_keys import notes_by_old_keys
from ledger.store.recorder import Commit
from ledger.store.request import Request
from ledger.store.store import Store, blob_parts, raw_digest
from ledger.tlog.checkpoint import Checkpoint
from ledger.tlog.merkle import Frontier, stored_count


@dataclass
class _OpenCommit:
    """A commit in the making."""

    facts: Facts
    tree: Frontier
    recorded_at: int
    entries: list[Entry] = field(default_factory=list)
    hashes: list[bytes] = field(default_factory=list)
    blobs: dict[str, Request] = field(default_factory=dict)  # each with the request that sent it
    erased: list[str] = field(default_factory=list)

    def copy(self) -> "_OpenCommit":
        return _OpenCommit(
            self.facts.copy(),
            self.tree.copy(),
            self.recorded_at,
            [*self.entries],
            [*self.hashes],
            {**self.blobs},
            [*self.erased],
        )


class Guards(NamedTuple):
    """What the layers above add to each commit."""

    understood: int = 0  # so many entries are known to be of types that this release has
    confirm_clock: bool = False
    catch_up: Callable[[KeyFolder], None] | None = None  # under the lock, before the head is read
    check_facts: Callable[[Facts, Sequence[Proposal], int], None] | None = None


_NO_GUARDS = Guards()


class Appender:
    """The local `Sink`."""

    def __init__(
        self,
        store: Store,
        home: Home,
        clock: Callable[[], int] = times.now,
        guards: Guards = _NO_GUARDS,
    ) -> None:
        self._store, self._home, self._clock, self._guards = store, home, clock, guards
        self._understood = guards.understood
        self._keys: KeyFolder | None = None
        self._log_keys: dict[str, Key] = {}

    def create(self, first: Checked, log_key: Key, default_key: Key | None) -> None:
        """Make the tables and entry 0. The keys are durable before the ledger exists."""
        with self._store.session(write=True):
            if self._store.recorder.exists():
                raise BadInput("there is a ledger here already")
            self._store.recorder.create()
            commit = _OpenCommit(self._store.facts(), Frontier(), self._clock())
            self._admit(commit, Request([first], {}))
            self._keys = self._home.keys(commit.facts.ledger.id)
            private_folder(self._keys.path)
            log_key.save(self._keys.log_key(log_key.public))
            if default_key:
                default_key.save(self._keys.default_key)
            note = self._write(commit)
        self._keys.remember(note)

    def append(
        self, events: Sequence[Checked], blobs: Mapping[str, Content], planned_at: int | None = None
    ) -> list[Receipt]:
        [outcome] = self.append_each([Request(events, blobs, planned_at)])
        if isinstance(outcome, LedgerError):
            raise outcome
        return outcome

    def append_each(self, requests: Sequence[Request]) -> list[list[Receipt] | LedgerError]:
        """One commit, and for each request its receipts or its refusal."""
        try:
            return self._commit(requests)
        except OSError as error:
            raise Unavailable(
                f"{error}; the commit was not acknowledged, and is safe to retry"
            ) from None

    def log_key(self, facts: Facts) -> Key:
        """The private key that must sign the next checkpoint."""
        public = log_verifier(facts).key
        if public not in self._log_keys:
            path = self._key_folder().log_key(public)
            if not path.exists():
                raise NotAllowed(
                    f"this copy is read-only: its log key is not at {path}. Set KLEDGER_HOME, "
                    "write through the ledger's server, or sign into a file with --out"
                )
            if (key := Key.load(path)).public != public:
                raise NotAllowed(f"{path} does not hold this ledger's log key")
            self._log_keys[public] = key
        return self._log_keys[public]

    def _key_folder(self) -> KeyFolder:
        self._keys = self._keys or self._home.keys(ledger_id(self._store))
        return self._keys

    def _commit(self, requests: Sequence[Request]) -> list[list[Receipt] | LedgerError]:
        keys = self._key_folder()
        outcomes: list[list[Receipt] | LedgerError] = []
        with keys.writers_lock():
            if self._guards.catch_up:
                self._guards.catch_up(keys)
            with self._store.session(write=True):
                remembered = keys.last_signed()
                commit, note = self._begin(remembered)
                events = [event.proposal for request in requests for event in request.events]
                commit.facts.prefetch(chain.from_iterable(map(Proposal.likely_facts, events)))
                if self._guards.check_facts:
                    self._guards.check_facts(commit.facts, events, commit.tree.size)
                for request in requests:
                    attempt = commit.copy()
                    try:
                        self._check_plan(attempt, request)
                        outcomes.append(self._admit(attempt, request))
                        commit = attempt
                    except LedgerError as error:
                        outcomes.append(error)
                if commit.entries:
                    note = self._write(commit)
            self._understood = commit.tree.size
            if note != remembered:
                keys.remember(note)
            if commit.erased:
                self._store.recorder.scrub()
        return outcomes

    def _begin(self, remembered: bytes | None) -> tuple[_OpenCommit, bytes]:
        """Never sign over a head that is not ours, or that forgets what we signed before."""
        store = self._store
        facts, note = store.facts(), store.checkpoint()
        self.log_key(facts)
        if alarm := store.alarm():
            raise Alarmed(str(alarm))
        try:
            head = Checkpoint.parse(open_note(note, log_verifier(facts)))
        except VerificationFailed as error:
            raise VerificationFailed(f"the ledger's latest checkpoint: {error}") from None
        tree = Frontier.read(head.size, store.hashes)
        if tree.root() != head.root:
            raise VerificationFailed("the stored tree does not match its checkpoint; run an audit")
        # A later release may share this ledger, and its entries could change what is allowed.
        for entry in entries_of(store, self._understood, head.size):
            plain_event(entry)
        if remembered and remembered != note:
            last = Checkpoint.claimed_by(remembered)
            if not head.extends(last, head.proven(store.hashes)):
                raise NotAllowed(
                    f"this copy (size {head.size}) does not extend the checkpoint of size "
                    f"{last.size} that its log key last signed. It is an old backup, or has "
                    "diverged. Appending would fork the log. Use a copy that holds those entries, "
                    "or start a new ledger"
                )
        [latest] = store.entries(head.size - 1, head.size)
        now = self._clock()
        if not self._guards.confirm_clock:
            admission.check_clock(now, latest.recorded_at)
        return _OpenCommit(facts, tree, max(now, latest.recorded_at)), note

    def _check_plan(self, commit: _OpenCommit, request: Request) -> None:
        if request.planned_at is None or request.planned_at == commit.tree.size:
            return
        events = [event.proposal for event in request.events]
        if any(commit.facts.entry_of(event.id) for event in events):
            return  # it was committed before, and is sent again, so it is no plan any more
        for signer, kind in {(event.signer, event.type) for event in events}:
            authorise(commit.facts, signer, kind, for_source=True)  # before reading for them
        since = self._entries_since(commit, request.planned_at)
        admission.check_plan((event.type for event in events), since)

    def _entries_since(self, commit: _OpenCommit, size: int) -> Iterator[Entry]:
        yield from entries_of(self._store, size, commit.tree.size - len(commit.entries))
        yield from commit.entries

    def _admit(self, commit: _OpenCommit, request: Request) -> list[Receipt]:
        facts, tree, receipts = commit.facts, commit.tree, []
        origin_of = partial(self._origin, commit, tree.size)
        for envelope, event in request.events:
            if (index := facts.entry_of(event.id)) is not None:
                receipts.append(Receipt(event.id, "known", index))
                continue
            entry = Entry(tree.size, commit.recorded_at, envelope)
            root = tree.root() if event.type is Type.ROTATED else b""
            place = Place(tree.size, commit.recorded_at, entry.leaf(), root)
            try:
                changes = decide(facts, event, place)
            except Unchanged as reason:
                receipts.append(Receipt(event.id, "unchanged", None, str(reason)))
                continue
            admission.check_correction(facts, event, origin_of)
            if event.blobs:
                self._take_blobs(commit, event, request)
            facts.changes.update(changes)
            commit.entries.append(entry)
            commit.hashes += tree.append(place.leaf)
            receipts.append(Receipt(event.id, "appended", entry.position))
        return receipts

    def _origin(self, commit: _OpenCommit, request_start: int, run: str) -> admission.Origin:
        first = admission.first_ingest(commit.facts, run)
        committed = commit.tree.size - len(commit.entries)
        if first < committed:
            [entry] = self._store.entries(first, first + 1)
        else:
            entry = commit.entries[first - committed]
        return admission.Origin.of(plain_event(entry).body, is_new=first >= request_start)

    def _take_blobs(self, commit: _OpenCommit, event: Proposal, request: Request) -> None:
        for digest, size, _ in event.blobs:
            known = commit.facts.blob(digest)
            sent = request.sizes.get(digest) == size
            admission.check_disclosure(commit.facts, event, sent=sent)
            if sent and not (known and known.erased):
                commit.blobs[digest] = request
            elif not known or (event.type is Type.CAPTURED and self._store.withholds(digest)):
                raise BadInput(f"blob {short(digest)} of {size} bytes did not come with its event")
        if event.type is Type.ERASED:
            commit.erased.append(event.body["digest"])

    def _write(self, commit: _OpenCommit) -> bytes:
        verifier = log_verifier(commit.facts)
        head = Checkpoint(verifier.name, commit.tree.size, commit.tree.root())
        note = sign_note(head.text(), verifier, self.log_key(commit.facts).sign)
        log_keys = commit.facts.ledger.verifiers
        note = with_lines(note, notes_by_old_keys(head.text(), log_keys, self._key_folder()))
        rows = Commit(
            hashes=list(enumerate(commit.hashes, stored_count(commit.entries[0].position))),
            facts=commit.facts.encoded(),
            checkpoints=[(head.size, note)],
            parts=(
                part
                for digest, request in commit.blobs.items()
                for part in blob_parts(digest, request.chunks(digest))
            ),
            erased=[raw_digest(digest) for digest in commit.erased],
        )
        self._store.record(commit.entries, rows)
        return note
