"""The facts of a ledger as of one tree size. Now is just the latest size."""

from bisect import bisect_right
from collections.abc import Callable, Container, Sequence
from copy import copy
from datetime import date
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple

import orjson

from ledger.base import times
from ledger.base.canonical import Json
from ledger.base.errors import BadInput
from ledger.base.strict import b64
from ledger.events.entry import Entry
from ledger.events.types import Type
from ledger.log import Blobs, Log, head_of, read_blob
from ledger.rules.event_types import EVENT_TYPES, Affects, plain_event
from ledger.rules.marks import Kind, Mark, is_void
from ledger.tlog.merkle import root_at
from projections.model import listings, repeats, setup, variants
from projections.model.bars import Bars
from projections.model.evidence import Runner
from projections.model.evidence_standard import Standard
from projections.model.misses import BeforeFirstEntry
from projections.model.supersessions import Shortcut, Supersessions
from projections.tables.columns import Ingest, Registration
from projections.tables.database import Projections
from projections.tables.lists import AMONG, json_list

Time = str | date
Point = int | Time
"""A tree size, or a time."""

_REMEMBERED = 20_000  # lookups of each kind, so that a long scan stays small


class Event(NamedTuple):
    """What an entry says, if it is neither an ingest nor a manifest."""

    entry: int
    at: int
    type: Type
    signer: str
    subject: str
    body: Json


class View:
    """It never changes, so it remembers what it has looked up, and threads may share it."""

    def __init__(
        self, db: Projections, log: Log, blobs: Blobs, size: int, before: int | None = None
    ) -> None:
        """`before` hides the runs and reruns that were observed at that instant or later."""
        self.db, self.log, self.blobs, self.size, self.before = db, log, blobs, size, before
        self.query = db.query
        self.standard = Standard()
        self.supersessions = Supersessions(db, size)
        remembered = lru_cache(_REMEMBERED)
        self.events: Callable[[str], list[Event]] = remembered(self._events)
        self.ingests_of = remembered(self._ingests_of)
        self.marks = remembered(self._marks)
        self.registration = remembered(self._registration)
        self.recorded_at = remembered(self._recorded_at)
        self.variants = remembered(partial(variants.of_workload_title, self))
        self.kernel_setup = remembered(partial(setup.of_kernel, self))
        self._closings_of = remembered(self._closings)
        self._originals: dict[int, int | None] = {}
        self._stored = lru_cache(256)(self._entry)
        self.base: View | None = None  # the view that it borrows from

    def borrow(self, base: "View", *, but_for: Container[str]) -> None:
        """Share the lookups of an earlier view, and add to them. Call it before any is made.

        All the entries in between must be remarks on the runs in `but_for`.
        """
        own_events = self.events
        self.events = lambda subject: (own_events if subject in but_for else base.events)(subject)
        self.ingests_of, self.marks = base.ingests_of, base.marks
        self.registration, self.variants = base.registration, base.variants
        self._originals, self._stored = base._originals, base._stored
        self.base = base

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker gets the same point and standard, and looks things up for itself."""
        point = self.db, self.log, self.blobs, self.size, self.before
        return View, point, {"standard": self.standard}

    def at(self, size: int) -> "View":
        view = View(self.db, self.log, self.blobs, size, self.before)
        view.standard = self.standard
        if size <= self.size:
            view.supersessions = self.supersessions
        return view

    def under(self, standard: Standard) -> "View":
        """The same point, judged by another standard.

        The two share what they have looked up, but for the one lookup that a standard changes.
        """
        view = copy(self)
        view.standard = standard
        if standard.runners != self.standard.runners:
            view._originals = {}
        return view

    def size_at(self, point: Point) -> int:
        """The tree size that `point` means. Raises BadInput outside this view's history."""
        if isinstance(point, str) and point.strip().lstrip("-").isdecimal() and len(point) < 20:
            point = int(point)
        if isinstance(point, int):
            if not 0 < point <= self.size:
                raise BadInput(f"there is no point {point}: tree sizes run from 1 to {self.size}")
            return point
        size = bisect_right(range(self.size), times.meant_by(point), key=self.recorded_at)
        if not size:
            raise BeforeFirstEntry(str(point), self.recorded_at(0))
        return size

    def _recorded_at(self, entry: int) -> int:
        return int(self.query("SELECT at FROM entries WHERE entry = ?", (entry,))[0][0])

    @cached_property
    def compromised(self) -> dict[str, int]:
        """Each compromised key, and the first entry that is void."""
        since: dict[str, int] = {}
        for event in self.of_type(Type.REVOKED):
            if "compromisedSince" in event.body:
                index = int(event.body["compromisedSince"])
                since[event.subject] = min(index, since.get(event.subject, index))
        return since

    @cached_property
    def bars(self) -> Bars:
        return Bars.in_force(self)

    @cached_property
    def has_bounds(self) -> bool:
        sql = "SELECT 1 FROM entries WHERE type = ? AND subject IS NOT NULL AND +entry < ? LIMIT 1"
        return bool(self.query(sql, (Type.BOUND, self.size)))

    @cached_property
    def absences(self) -> listings.Absences:
        return listings.absences(self)

    def voided(self, kind: Type, signer: str, entry: int) -> bool:
        if not EVENT_TYPES[kind].voidable:
            return False
        return is_void(entry, compromised_since=self.compromised.get(signer))

    @cached_property
    def void_entries(self) -> list[int]:
        """All that `voided` is true of, for a query that counts rows and does not read them."""
        if not (keys := list(self.compromised)):
            return []
        sql = f"SELECT type, signer, entry FROM entries WHERE signer {AMONG}"
        signed = self.query(sql, (json_list(keys),))
        return [entry for kind, signer, entry in signed if self.voided(kind, signer, entry)]

    def shortcut(self, run: str) -> Shortcut | None:
        """None also where a state on the way may be void or hidden, which would break the chain."""
        found = self.supersessions.links(run).shortcut
        if not found or found.completed >= self.size or self.compromised or self.before is not None:
            return None
        return found

    @cached_property
    def root(self) -> str:
        """In base64, as checkpoints write it."""
        return b64(root_at(self.size, head_of(self.log).proven(self.log.hashes)))

    @cached_property
    def created(self) -> Event:
        return self.of_type(Type.CREATED)[0]

    @cached_property
    def policy_entry(self) -> Event:
        return (self.of_type(Type.POLICY) or [self.created])[-1]

    @property
    def policy(self) -> Json:
        policy: Json = self.policy_entry.body["policy"]
        return policy

    def tolerance(self, run: Ingest) -> float:
        policy = self.policy
        for_protocol = policy["protocolTolerances"].get(run.protocol, policy["tolerance"])
        return self.standard.capped(float(policy["groupTolerances"].get(run.grp, for_protocol)))

    def grant(self, key: str) -> Json:
        """The role and name of a key; empty for a key that was never granted one."""
        for event in self.events(key):
            if event.type in (Type.GRANTED, Type.CREATED):
                return {"role": "maintainer"} | event.body
        return {}

    def runner(self, key: str) -> Runner:
        """As the key's grant spells it. A rotated key's successor is the same runner."""
        grant = self.grant(key)
        return Runner(grant["operator"], grant["machine"])

    def original(self, run: Ingest, rerun: Event) -> int | None:
        """The entry whose measurement a rerun of this run repeats, if any."""
        if rerun.entry not in self._originals:
            runner = self.runner(rerun.signer).normalised()
            recorded = repeats.SentRerun(rerun.entry, run.run, runner, rerun.body, rerun.at)
            self._originals[rerun.entry] = repeats.original(self, run, recorded)
        return self._originals[rerun.entry]

    def of_type(self, kind: Type) -> list[Event]:
        return self.select_events("type = ? AND subject IS NOT NULL", (kind,))

    def closing(self, remark: Event) -> Event | None:
        """The entry that withdrew, hid or resolved an attestation or dispute."""
        return self._closings_of(remark.subject).get(remark.entry)

    def select_events(
        self, where: str, parameters: Sequence[Any], *, voided: bool = False
    ) -> list[Event]:
        """The events that match, in log order; with `voided`, also those that no longer count."""
        columns = "entry, at, type, signer, subject, body"
        sql = f"SELECT {columns} FROM entries WHERE {where} AND +entry < ?"
        return [
            Event(entry, at, Type(kind), signer, subject, orjson.loads(body))
            for entry, at, kind, signer, subject, body in sorted(
                self.query(sql, (*parameters, self.size))
            )
            if voided or not self.voided(kind, signer, entry)
        ]

    def ingests(self, where: str, parameters: Sequence[Any]) -> list[Ingest]:
        """The unvoided ingests that match, in log order."""
        sql = f"SELECT * FROM ingests WHERE ({where}) AND +entry < ? AND +observed < ?"
        found = self.query(sql, (*parameters, self.size, self.observed_limit))
        rows = sorted(map(Ingest._make, found))
        if not self.compromised:
            return rows
        return [row for row in rows if not self.voided(Type.INGESTED, row.signer, row.entry)]

    def ingests_in(self, group_id: str) -> list[Ingest]:
        return self.ingests("grp = ?", (group_id,))

    @property
    def observed_limit(self) -> int:
        return 2**62 if self.before is None else self.before

    def registrations(self, where: str, parameters: Sequence[Any]) -> list[Registration]:
        sql = f"SELECT * FROM manifests WHERE ({where}) AND +entry < ?"
        return sorted(map(Registration._make, self.query(sql, (*parameters, self.size))))

    def manifest(self, digest: str | None) -> Json | None:
        found = self.registration(digest)
        return self.body(found.entry)["manifest"] if found else None

    def body(self, entry: int) -> Json:
        return plain_event(self._stored(entry)).body

    def gpu(self, run: Ingest) -> str | None:
        environment = self.registration(run.environment)
        return environment.gpu if environment else run.gpu

    def source(self, slug: str) -> Json:
        described = [event.body for event in self.events(slug) if event.type is Type.SOURCE]
        return described[-1] if described else {"source": slug, "name": slug}

    @cached_property
    def source_names(self) -> dict[str, str]:
        """The printed name of each source that was described, by its id."""
        return {event.subject: event.body["name"] for event in self.of_type(Type.SOURCE)}

    def erasure(self, digest: str) -> int | None:
        """The entry that erased a blob. Erasure reaches back, so it may lie beyond this view."""
        sql = "SELECT entry FROM entries WHERE subject = ? AND type = ?"
        return next((entry for (entry,) in self.query(sql, (digest, Type.ERASED))), None)

    def blob(self, digest: str) -> bytes | None:
        return None if self.erasure(digest) else read_blob(self.blobs, digest)

    def _entry(self, index: int) -> Entry:
        """Read as a page, which joins a transaction that the caller has open."""
        [entry] = self.log.page(index, index + 1).entries()
        return entry

    def _events(self, subject: str) -> list[Event]:
        """The unvoided events about a run, key, blob, workload or source, in log order."""
        return self.select_events("subject = ?", (subject,))

    def _ingests_of(self, run: str) -> list[Ingest]:
        return self.ingests("run = ?", (run,))

    def _closings(self, run: str) -> dict[int, Event]:
        return {event.body["entry"]: event for event in self.events(run) if "entry" in event.body}

    def _registration(self, digest: str | None) -> Registration | None:
        return next(iter(self.registrations("digest = ?", (digest,))), None) if digest else None

    def _marks(self, run: str) -> list[Mark]:
        """What `ledger.rules.marks` needs to say whether a run is retracted or superseded."""
        ingests = [Mark(row.entry, row.signer, "ingest") for row in self.ingests_of(run)]
        corrections = [
            _mark(event, run)
            for event in self.events(run)
            + self.select_events("other = ? AND +type = ?", (run, Type.SUPERSEDED))
            if EVENT_TYPES[event.type].affects is Affects.STANDING
        ]
        return sorted(ingests + corrections)


def _mark(correction: Event, run: str) -> Mark:
    """What a retraction, supersession or reinstatement does to a run that it names."""
    kind: Kind
    other = correction.body.get("by", "")
    if correction.type is Type.RETRACTED:
        kind = "retract"
    elif correction.type is Type.REINSTATED:
        kind = "reinstate" if correction.body["undo"] == "retraction" else "unsupersede"
    elif correction.subject == run:
        kind = "supersede"
    else:
        kind, other = "succeed", correction.subject
    return Mark(correction.entry, correction.signer, kind, correction.body.get("source"), other)
