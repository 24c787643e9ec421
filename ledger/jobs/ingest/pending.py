"""The ledger as it would be with the planned events in it. The rule book says which are new."""

import marshal
import sqlite3
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ledger.base.canonical import Json
from ledger.events.statement import Unsigned, check_size
from ledger.events.types import Type
from ledger.log import Content
from ledger.opened.writer import Draft
from ledger.rules.admission import Origin, check_correction
from ledger.rules.book import effects
from ledger.rules.event_types import plain_event
from ledger.rules.facts import Changes, Facts
from ledger.rules.form import unsigned_event
from ledger.rules.proposal import BlobUse, Place, Proposal, Unchanged, what_rules_read
from ledger.store.buffered import BufferedTable
from ledger.store.store import Store

_SIGNER = ""  # a dry run has no key, and the rules that a plan asks need only one and the same


class Admissible(NamedTuple):
    """An event that the rules would take, and the facts that it would change."""

    draft: Draft
    changes: Changes
    entry: int  # the index that those facts give it


class Planned(NamedTuple):
    type: Type
    event: Unsigned
    blobs: Mapping[str, Content]
    replaced: list[tuple[bytes, Any]]  # the pending facts before it, so that it can be taken back


class Pending:
    def __init__(
        self, store: Store, ledger_id: str, size: int, scratch: sqlite3.Connection
    ) -> None:
        self._store, self._ledger_id, self._size = store, ledger_id, size
        # What earlier batches changed, and the origin of each planned run under its entry.
        self._earlier = BufferedTable(scratch, "facts", buffered=100_000)
        self._origins = BufferedTable(scratch, "origins", buffered=10_000)
        self._no_news: set[Hashable] = set()  # the names of drafts that would change nothing
        self._commit = 0
        self.facts = Facts(self._read)
        self.events: list[Planned] = []  # of the item in hand

    def next_batch(self, runs: Iterable[str], manifests: Iterable[str]) -> None:
        """Put the facts so far aside, and read in one go those that the next items will need."""
        self._earlier.write(self.facts.encoded())
        self.facts = Facts(self._read)
        self._no_news.clear()
        self.facts.expect(runs, manifests)

    def next_item(self) -> None:
        """Only the events of one item are sure to share a commit. The rules tell a commit by its
        time, so each item gets a made-up time of its own."""
        self._size += len(self.events)
        self._commit -= 1
        self.events = []

    def ask(self, draft: Draft, name: Hashable = None) -> Admissible | None:
        """None if the event would change nothing. If it does not fit, raises as an append would.

        Thousands of rows bring the same file, protocol and environment. Such a draft, which can
        never become news again, may be given a `name` so that the rules are not asked each time.
        """
        if name in self._no_news:
            return None
        brief = what_rules_read(draft.type, _SIGNER, draft.body)
        event = Proposal("", draft.type, self._ledger_id, _SIGNER, brief, _blobs(draft.body))
        place = Place(self._size + len(self.events), self._commit, b"", b"")
        try:
            changes = effects(self.facts, event, place)
        except Unchanged:
            if name:
                self._no_news.add(name)
            return None
        check_correction(self.facts, event, self._origin)
        return Admissible(draft, changes, place.entry)

    def add(self, admissible: Admissible) -> None:
        """Raises BadInput if the event is too large."""
        (kind, body, blobs), changes, entry = admissible
        event = unsigned_event(self._ledger_id, kind, body)
        check_size(len(event.body))
        if kind is Type.INGESTED:
            origin = tuple(Origin.of(body, is_new=False))
            self._origins.write([(entry.to_bytes(8), marshal.dumps(origin))])
        replaced = [(key, self.facts.changes.get(key)) for key in changes]
        self.facts.changes.update(changes)
        self.events.append(Planned(kind, event, blobs, replaced))

    def offer(self, draft: Draft, name: Hashable = None) -> bool:
        """Add the event if it is new, and say whether it was."""
        if admissible := self.ask(draft, name):
            self.add(admissible)
        return admissible is not None

    def take_back(self, keep: int = 0) -> None:
        """Undo all but the first `keep` events of the item in hand."""
        self._no_news.clear()
        while len(self.events) > keep:
            for key, value in self.events.pop().replaced:
                if value is None:
                    del self.facts.changes[key]
                else:
                    self.facts.changes[key] = value

    def _origin(self, run: str) -> Origin:
        first = next(mark for mark in self.facts.marks(run) if mark.kind == "ingest")
        if first.signer == _SIGNER:
            planned = Origin(*marshal.loads(self._origins.get(first.entry.to_bytes(8)) or b""))
            return planned._replace(is_new=first.recorded_at == self._commit)
        [entry] = self._store.entries(first.entry, first.entry + 1)
        return Origin.of(plain_event(entry).body, is_new=False)

    def _read(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        found = self._earlier.read(keys)
        found.update(self._store.read_facts([key for key in keys if key not in found]))
        return found


def _blobs(body: Json) -> tuple[BlobUse, ...]:
    named = body.get("blob") or body.get("text")
    return (
        (BlobUse(named["digest"], named["size"], named["visibility"] == "public"),) if named else ()
    )
