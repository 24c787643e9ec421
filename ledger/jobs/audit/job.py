"""The audit. It trusts the log's public key and earlier checkpoints, and nothing else.

A later audit checks the signatures and rules of new entries only. Where the ledger's bytes are at
hand it still hashes the old entries and blobs, so that no edit of them goes unseen.
"""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from ledger.base import times
from ledger.base.errors import BadEntry, BadInput, VerificationFailed
from ledger.base.parallel import Workers
from ledger.base.strict import b64
from ledger.jobs.audit.cosignatures import Replayed
from ledger.jobs.audit.projection_check import PageRows, ProjectionCheck, keeps_projections
from ledger.jobs.audit.request import AuditRequest
from ledger.jobs.audit.review import audited_view, clock_ahead, not_admissible
from ledger.jobs.audit.storage import check_blobs, check_store
from ledger.jobs.audit.witnesses import WitnessCheck
from ledger.log import Refused, proven_entries
from ledger.opened.ledger import OpenLedger
from ledger.opened.mirror import StorePage, first_mirror
from ledger.opened.seen import audit_memory, trust_in
from ledger.remote.tiles import TileLog
from ledger.replay.replay import Replay, ReplayedPage, rehash
from ledger.replay.trust import Conflict, provably_extends
from ledger.reports import AuditFailed, AuditReport
from ledger.rules.facts import DamagedFact, Facts, blob_facts
from ledger.signing.note import Verifier
from ledger.store.replay_cache import DamagedCache, ReplayCache, replay_cache
from ledger.store.store import Store
from ledger.tlog.checkpoint import Checkpoint
from projections.model.view import View
from projections.queries.findings import findings
from projections.queries.governance import governance


def audit(opened: OpenLedger, request: AuditRequest) -> AuditReport:
    """Raises AuditFailed, which carries the report."""
    with closing(Workers()) as workers:
        return _report(opened, request, workers)


def _report(opened: OpenLedger, request: AuditRequest, workers: Workers) -> AuditReport:
    job = _Audit(opened, request, workers)
    try:
        job.witnesses.ask(opened.source)
        try:
            job.run(full=request.full)
        except (DamagedCache, DamagedFact):  # a replay reads only the auditor's own facts
            job.run(full=True)
        job.require_witnesses()
        job.review(full=request.full, own_copies=request.own_copies)
    except VerificationFailed as error:
        bad_entry = error.index if isinstance(error, BadEntry) else None
        report = AuditReport(ok=False, failure=str(error), bad_entry=bad_entry, **job.found)
        raise AuditFailed(report) from None
    return AuditReport(ok=True, **job.found)


class _Audit:
    def __init__(self, opened: OpenLedger, request: AuditRequest, workers: Workers) -> None:
        location, home = opened.location, opened.home
        self._opened, self._log, self._workers = opened, opened.source, workers
        self._log_only = not request.projections
        self._project = request.projections and keeps_projections(opened)
        self._at_hand = location.kind != "url"
        self._memory = audit_memory(location, home)
        self._trust = trust_in(
            location, home, self._memory, request.key, request.checkpoints, request.listed_keys
        )
        self.witnesses = WitnessCheck(request, self._note)
        if isinstance(self._log, TileLog):
            self._log.expect(self._trust.checkpoints)
        self._rows: list[PageRows] = []
        self.found: dict[str, Any] = {  # the report's fields, as far as they are known
            "location": location.label,
            "audited_at": times.iso(times.now()),
            "trust": self._trust.basis,
            "notes": [],
        }
        if not self._memory.folder:
            self._note(f"nothing is remembered for the next audit: {home.data} cannot be written")

    def run(self, *, full: bool) -> None:
        log, self._rows = self._log, []
        projections = ProjectionCheck(self._opened, self._workers) if self._project else None
        with replay_cache(self._memory.folder) as cache, log.session(), ExitStack() as stack:
            note = log.checkpoint()
            try:
                head = Checkpoint.claimed_by(note)
            except BadInput as error:
                raise VerificationFailed(f"the latest checkpoint: {error}") from None
            self.found |= {"origin": head.origin, "size": head.size, "root": b64(head.root)}
            self._check_earlier_entries(cache, head, full=full)
            replay = Replay(log, cache.facts.read, *cache.reached())
            mirror = None
            if isinstance(log, TileLog) and not (self._log_only or replay.tree.size):
                location, home = self._opened.location, self._opened.home
                mirror = stack.enter_context(first_mirror(location, home, note))
            new_blobs = self._replay(replay, cache, head.size, mirror)
            keys = replay.finish(note)
            if projections:
                projections.begin(head)
            if warning := times.clock_warning(replay.recorded_at):
                self._note(warning)
            self._judge(note, keys, Facts(cache.facts.read).ledger.id)
            self._check_blobs(cache, new_blobs)
            self.found["findings"] = [
                *not_admissible(cache.refused()),
                *clock_ahead(self._recorded_at, head.size, replay.recorded_at),
            ]
            if isinstance(log, Store):
                check_store(log, cache, head.size)
                if alarm := log.alarm():
                    self._note(f"ALARM: {alarm}")
            cache.reach(replay.tree, replay.recorded_at)
            self._memory.remember(keys, note)
        if projections:
            projections.finish(self._rows)
            self.found["projections"] = "checked"

    def require_witnesses(self) -> None:
        """After `run`, which remembers the log even if this fails: another branch is then proof."""
        self.found["witnessed"] = said = self.witnesses.witnessed()
        self.witnesses.check_age(said, self.found["size"], self._recorded_at)

    def review(self, *, full: bool, own_copies: list[Path] | None) -> None:
        """After `run`: add what can be said only from the projections."""
        if self._log_only:
            self.found["findings"] += self.witnesses.findings(self._recorded_at)
            return
        size, since = self.found["size"], 0 if full else self._memory.reviewed
        with audited_view(self._opened, self.found["checkpoint"]) as view:
            self.found["governance"] = governance(view, since, each=self._workers.map)
            self.found["findings"] += self.witnesses.findings(view.recorded_at)
            self.found["findings"] += findings(view, each=self._workers.map)
            self.found["governance_since"] = since
            self._memory.remember_review(size)
            if own_copies is not None:
                self._check_sources(view, own_copies)

    def _check_sources(self, view: View, own_copies: list[Path]) -> None:
        from ledger.jobs.audit.sources.job import check_sources, failure_of  # it loads all readers

        report, omissions = check_sources(view, own_copies, self._opened.progress)
        self.found["sources"] = report
        self.found["findings"] += omissions
        if report.mismatches:
            raise BadEntry(report.mismatches[0].entry, failure_of(report))

    def _check_earlier_entries(self, cache: ReplayCache, head: Checkpoint, *, full: bool) -> None:
        """Either the last audit's work still holds, or it is forgotten and done again."""
        tree, _ = cache.reached()
        replayed = Checkpoint(head.origin, tree.size, tree.root())
        if full or not provably_extends(head, replayed, self._log.hashes):
            cache.forget()
        elif self._at_hand:
            self._rehash(cache)

    def _check_blobs(self, cache: ReplayCache, new_blobs: dict[str, int]) -> None:
        """A host is asked for the new blobs, and for every erased one, since one may come back."""
        blobs = (
            (digest, fact)
            for digest, fact in blob_facts(cache.facts.after)
            if self._at_hand or fact.erased or digest in new_blobs
        )
        self.found["blobs"], texts = check_blobs(self._log, blobs)
        cache.add_refused(Refused(new_blobs[d], texts[d]) for d in texts.keys() & new_blobs)

    def _rehash(self, cache: ReplayCache) -> None:
        audited, keys = cache.reached()[0], Facts(cache.facts.read).ledger.verifiers
        for page in rehash(self._log, audited, keys, self._workers, project=self._project):
            self._rows.append(PageRows(page.start, page.stop, page.rows_digest))
            self._opened.progress("hashing earlier entries", page.stop, audited.size)
        self.found["rehashed"] = audited.size

    def _replay(
        self,
        replay: Replay,
        cache: ReplayCache,
        size: int,
        mirror: StorePage | None,
    ) -> dict[str, int]:
        """Returns the blobs that new entries name, each with one such entry."""
        start, blobs = replay.tree.size, dict[str, int]()
        for page in self._pages(replay, size, mirror):
            cache.facts.write(page.facts)
            self._rows.append(PageRows(page.start, page.stop, page.rows_digest))
            cache.add_refused(page.refused)
            for index, event in enumerate(page.proposals, page.start):
                for blob in event.blobs:
                    blobs[blob.digest] = index
            self.found["checked"] = page.stop - start
            self._opened.progress("auditing", page.stop - start, size - start)
        return blobs

    def _pages(self, replay: Replay, size: int, mirror: StorePage | None) -> Iterator[ReplayedPage]:
        if not mirror:
            yield from replay.pages(size, self._workers, project=self._project)
            return
        for page, stored in replay.pages_to_copy(size, self._workers, project=self._project):
            mirror(page, stored)
            yield page

    def _judge(self, note: bytes, keys: list[Verifier], ledger_id: str) -> None:
        """Hold the replayed log to the trusted key, and to every checkpoint that binds it."""
        head, last_signed = (
            Checkpoint.claimed_by(note),
            self._opened.home.keys(ledger_id).last_signed(),
        )
        identified = {"vkey": str(keys[0]), "checkpoint": note.decode()}
        try:
            sizes = self._trust.check(keys, head, self._log.hashes, last_signed)
            self.found |= identified | {"consistent_with": sizes}
            self.found["cosignatures"] = self.witnesses.gather(
                Replayed(self._log, head, keys), note
            )
        except Conflict as conflict:
            self.found |= identified | {
                "evidence": self._memory.keep_as_proof(conflict.earlier, note)
            }
            raise
        if last_signed and (size := Checkpoint.claimed_by(last_signed).size) > head.size:
            self._note(f"this copy is behind: its log key has signed a checkpoint of size {size}")

    def _recorded_at(self, index: int) -> int:
        head = Checkpoint.claimed_by(self.found["checkpoint"].encode())
        return proven_entries(self._log, head, index, index + 1)[0].recorded_at

    def _note(self, text: str) -> None:
        if text not in self.found["notes"]:
            self.found["notes"].append(text)
