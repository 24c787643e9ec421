"""From what a file holds to the events that the ledger lacks. Nothing is appended here."""

import sqlite3
from collections.abc import Sequence
from typing import NamedTuple

from ledger.base.canonical import Json, digest_bytes
from ledger.base.model import validated
from ledger.events.bodies import BoundStated, IngestFields, Registered, SourceDescribed
from ledger.events.types import Type
from ledger.jobs.ingest import succession
from ledger.jobs.ingest.body import ingest_body
from ledger.jobs.ingest.corrections import Corrections, InHand
from ledger.jobs.ingest.histories import Histories, History
from ledger.jobs.ingest.pending import Pending
from ledger.jobs.ingest.submitted import held_from, is_only_from
from ledger.jobs.ingest.succession import State, related
from ledger.log import Content
from ledger.opened.writer import Draft
from ledger.rules import marks
from ledger.sources.inputs import Input
from ledger.sources.items import Bound, Described, File, Item, Register, Result, Skipped, Submitted
from ledger.sources.recorded import NOTHING_DECLARED
from ledger.sources.values import clip
from projections.model.view import View
from projections.queries.results import ingests_placed
from projections.tables.columns import Ingest
from projections.tables.rows import ingest_row


class PlannedResult(NamedTuple):
    row: Ingest
    is_new: bool  # whether the ledger lacks the run, and the plan adds it
    held_as: str | None  # its own run, or the earlier one that it only repeats


class Planner:
    """Each method plans its item's events in `pending`, or raises BadInput."""

    def __init__(
        self,
        view: View,
        pending: Pending,
        scratch: sqlite3.Connection,
        *,
        source: str | None,
        public: bool,
    ) -> None:
        self._view, self._pending, self._source, self._public = view, pending, source, public
        self._histories = Histories(view, scratch)
        self._described: dict[str, list[Json]] = {}
        self._overtaken = False
        self.corrections = Corrections(view, pending)
        self.bars = view.bars

    @property
    def is_complete(self) -> bool:
        """False if the same files will call for more once this plan is in the ledger."""
        return not self._overtaken and not self.corrections.incomplete

    def expect(self, items: Sequence[Item]) -> None:
        """Name the items that come next, so that their facts are read together."""
        results = [item for item in items if isinstance(item, Result)]
        parts = [item for item in items if isinstance(item, Register)]
        parts += [part for result in results for part in result.parts]
        self._histories.expect([each.external_id for each in results if each.external_id])
        self._pending.next_batch(
            runs=(result.manifest.digest for result in results),
            manifests={part.manifest.digest for part in parts},
        )

    def register(self, item: Register) -> None:
        body: Json = {"digest": item.manifest.digest, "manifest": item.manifest.document}
        if item.names:
            body["names"] = list(item.names)
        draft = Draft(Type.REGISTERED, body)
        if admissible := self._pending.ask(draft, (item.manifest.digest, item.names)):
            if item.names:  # the reader has checked all else
                validated(Registered, body)
            self._pending.add(admissible)

    def describe(self, item: Described) -> None:
        """Files describe a source in more or less detail, and must not undo each other. So a
        description is news only if no earlier one said all of it, and it removes nothing."""
        slug = validated(SourceDescribed, item.body).source
        if slug not in self._described:
            events = self._view.events(slug)
            self._described[slug] = [event.body for event in events if event.type is Type.SOURCE]
        earlier = self._described[slug]
        if not any(item.body.items() <= body.items() for body in earlier):
            body = (earlier[-1] if earlier else {}) | item.body
            self._pending.offer(Draft(Type.SOURCE, body))
            earlier.append(body)

    def state_bound(self, item: Bound) -> None:
        validated(BoundStated, item.body)
        self._pending.offer(Draft(Type.BOUND, item.body))

    def ingest(self, result: Result, file: Input, place: str) -> PlannedResult | Skipped:
        misread = self.corrections.misread_run(result)
        if result.former and not misread and self._holds_for_good(result.former.manifest.digest):
            result = result.former
        body = self._body(result, file, place)
        row = ingest_row(0, "", body)
        if result.submitted and held_from(self._pending.facts, row.run):
            return PlannedResult(row, False, row.run)  # a second ingest would share its credit
        state, history = State.of(row), self._histories.of(row)
        if result.only_to_correct and not related(state, history.metrics.values()):
            self._histories.note_passed_over(history)
            return Skipped(result.only_to_correct)
        was_held = marks.counts(self._pending.facts.marks(row.run))
        if was_held or result.disqualified or self._is_news(state, history):
            added = self._add_run(result, body, file)
        else:
            self._histories.note_passed_over(history)
            added = False
        if added and row.run not in history.runs:
            self._histories.add(history, state)
            self._overtaken |= self._histories.was_passed_over(history)
        is_new = added and not was_held
        in_hand = InHand(row.source, row.run, lambda new: self._add_run(result, body | new, file))
        if was_held or added:
            self._correct(result, in_hand, state, history, is_new=is_new)
            if misread:
                self.corrections.replace_misread(in_hand, misread)
            return PlannedResult(row, is_new, row.run)
        alike = related(state, history.by_outcome.get(state.outcome, ()))
        return PlannedResult(row, is_new, alike[-1].run if alike else None)

    def _holds_for_good(self, measurement: str) -> bool:
        """As a run or a rerun. A provisional run does not count: a fuller reading succeeds it."""
        is_provisional = any(row.provisional for row in self._view.ingests_of(measurement))
        return bool(self._pending.facts.marks(measurement)) and not is_provisional

    def _body(self, result: Result, file: Input, place: str) -> Json:
        body = ingest_body(result, self._source, (result.submitted or file).blob[0], place)
        validated(IngestFields, body)
        return body

    def _is_news(self, state: State, history: History) -> bool:
        alike = related(state, history.by_outcome.get(state.outcome, ()))
        return succession.is_news(
            state, alike, related(state, history.standing(self._pending.facts))
        )

    def _add_run(self, result: Result, body: Json, file: Input) -> bool:
        """The run after its manifests and files. Returns whether its ingest says anything new."""
        for part in result.parts:
            self.register(part)
        ingest = self._pending.ask(Draft(Type.INGESTED, body))
        if ingest and result.submitted:
            self._capture_submitted(result.submitted, result.files)
        elif not result.submitted and (ingest or self._public):
            self._capture(*file.blob, file.name, "input", file.stored, needed=bool(ingest))
            for name, role, data in result.files:
                kind = _kind_of(role)
                self._capture(body["files"][role], len(data), name, kind, data, needed=bool(ingest))
        if ingest:
            self._capture_declarations(result.declared)
            self._pending.add(ingest)
        return ingest is not None

    def _capture_submitted(self, submitted: Submitted, files: list[File]) -> None:
        """All of it is public, but a file that the ledger holds as private stays so."""
        self._capture_publicly(submitted.blob[0], submitted.name, "input", submitted.stored)
        for name, role, data in files:
            if not self._pending.facts.blob(digest := digest_bytes(data)):
                self._capture_publicly(digest, name, _kind_of(role), data)

    def _capture_declarations(self, record: bytes) -> None:
        if record != NOTHING_DECLARED:
            self._capture_publicly(digest_bytes(record), "declared.json", "source", record)

    def _capture_publicly(self, digest: str, name: str, kind: str, data: bytes) -> None:
        blob = {"digest": digest, "size": len(data), "visibility": "public"}
        body = {"blob": blob, "name": clip(name, 500), "kind": kind}
        self._pending.offer(Draft(Type.CAPTURED, body, {digest: data}))

    def _capture(
        self, digest: str, size: int, name: str, kind: str, content: Content, *, needed: bool
    ) -> None:
        """A file that no new run needs is captured only to make one that is held public."""
        if needed or self._pending.facts.blob(digest):
            visibility = "public" if self._public else "private"
            blob = {"digest": digest, "size": size, "visibility": visibility}
            body = {"blob": blob, "name": clip(name, 500), "kind": kind}
            self._pending.offer(Draft(Type.CAPTURED, body, {digest: content}), (digest, visibility))

    def _correct(
        self, result: Result, row: InHand, state: State, history: History, *, is_new: bool
    ) -> None:
        """The corrections that this result calls for, whether or not its row is new."""
        corrections, facts = self.corrections, self._pending.facts
        # Where several states stand, each supersession can bring another up against this one.
        unsettled = len(history.runs) > 1
        while unsettled:
            pairs = succession.supersessions(history.standing(facts))
            if result.submitted:  # a run that another source has brought too is not the author's
                pairs = (pair for pair in pairs if is_only_from(facts, pair[0], row.source))
            unsettled = sum(corrections.supersede(row, old, new) for old, new in pairs) > 0
        for placing in result.replaces:
            for held in ingests_placed(self._view, row.source, *placing):
                corrections.supersede(row, held.run, row.run)
        if result.disqualified:
            corrections.retract(row, row.run, result.disqualified)
            for other in related(state, history.standing(facts)):
                if succession.falls_with(state, other) and self._came_before_fall(other, state):
                    corrections.retract(row, other.run, result.disqualified)
        elif result.retracted and is_new:
            corrections.retract(row, row.run, result.retracted)
        corrections.follow_stated(row, result.supersedes)

    def _came_before_fall(self, other: State, disqualified: State) -> bool:
        """A state that came after a disqualification was judged against it as it came."""
        marks_of = self._pending.facts.marks
        falls = [m.entry for m in marks_of(disqualified.run) if m.kind == "retract" and m.source]
        return any(mark.entry < min(falls, default=0) for mark in marks_of(other.run))


def _kind_of(role: str) -> str:
    return "log" if role == "samples" else role  # format 1 has no such kind of file
