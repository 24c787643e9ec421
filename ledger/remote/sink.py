"""Appending through a ledger's server, and believing no part of its answer unchecked."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

import orjson

from ledger.base import times
from ledger.base.errors import BadInput, NotAllowed, Unavailable, VerificationFailed
from ledger.base.strict import b64, unb64
from ledger.events.entry import Entry
from ledger.log import Content, Log, Receipt, content_chunks, head_of
from ledger.remote.http import LedgerHost
from ledger.remote.wire import EVENTS_ROUTE, Acceptance
from ledger.rules.book import effects
from ledger.rules.facts import Facts
from ledger.rules.proposal import Checked, Place, Proposal, Unchanged
from ledger.tlog.checkpoint import Checkpoint
from ledger.tlog.merkle import check_inclusion


class LogWithFacts(Log, Protocol):
    def facts(self) -> Facts: ...


class VerifiedCopy(Protocol):
    """The server's log, as far as this user has replayed it."""

    @property
    def store(self) -> LogWithFacts: ...

    def refresh(self, *, for_write: bool) -> None: ...


class _Verdicts(NamedTuple):
    """Which events the rules found needless at one size of the log."""

    size: int
    reasons: dict[int, str]  # by place in the request, which may hold one event twice


class HttpSink:
    def __init__(self, web: LedgerHost, mirror: VerifiedCopy) -> None:
        self._web, self._mirror = web, mirror

    def append(
        self, events: Sequence[Checked], blobs: Mapping[str, Content], planned_at: int | None = None
    ) -> list[Receipt]:
        proposals = {n: event.proposal for n, event in enumerate(events)}
        self._mirror.refresh(for_write=True)  # which refuses a log that a later release added to
        before = self._verdicts(proposals, times.now(), in_turn=True)
        body = {
            "events": [orjson.Fragment(event.envelope.encode()) for event in events],
            "blobs": {d: b64(b"".join(content_chunks(content))) for d, content in blobs.items()},
            "planned_at": planned_at,
        }
        accepted = self._proven(events, self._web.post(EVENTS_ROUTE, orjson.dumps(body)))
        reasons = self._reasons(proposals, accepted, before)
        return [
            Receipt(r.event_id, r.outcome, r.index, reasons.get(n))
            for n, r in enumerate(accepted.receipts)
        ]

    def _proven(self, events: Sequence[Checked], answer: bytes) -> Acceptance:
        """The answer, if each event that it gives an index is there in the verified log."""
        try:
            accepted = Acceptance.model_validate_json(answer)
            head = Checkpoint.claimed_by(accepted.checkpoint.encode())
            included = _are_included(events, accepted, head)
        except (BadInput, ValueError):
            included = False
        if included:
            self._mirror.refresh(for_write=True)
            if head_of(store := self._mirror.store).extends(head, store.hashes):
                return accepted
        raise VerificationFailed("the server's receipt does not prove that it logged the events")

    def _reasons(
        self, events: Mapping[int, Proposal], accepted: Acceptance, before: _Verdicts
    ) -> dict[int, str]:
        """Our own reason for each event that the server left out, by its place in the request.

        No proof comes with "unchanged", so the rules must agree. They are asked about the log as
        it was before the request and as it is now, since other writers may have made an event
        needless just before the server judged it, or needed again just after.
        """
        receipts = accepted.receipts
        left_out = {n: events[n] for n, receipt in enumerate(receipts) if receipt.index is None}
        if not left_out:
            return {}
        logged_at = [times.instant_of(r.recorded_at or "") for r in receipts if r.index is not None]
        after = self._verdicts(left_out, max(logged_at, default=0), in_turn=False)
        reasons = after.reasons | before.reasons
        if not (needed := [event for n, event in left_out.items() if n not in reasons]):
            return {n: reasons[n] for n in left_out}
        doubt = (
            f"the server did not log {len(needed)} of {len(events)} events (the first is "
            f"{needed[0].type}), and says that they change nothing"
        )
        ours = {r.index for r in receipts if r.index is not None and r.index >= before.size}
        if after.size - before.size > len(ours):
            raise Unavailable(
                f"{doubt}. That cannot be confirmed, since other entries were appended meanwhile; "
                "try again"
            )
        raise VerificationFailed(f"{doubt}. Its own log shows otherwise")

    def _verdicts(
        self, events: Mapping[int, Proposal], recorded_at: int, *, in_turn: bool
    ) -> _Verdicts:
        """With `in_turn`, each event is judged as if those before it had been appended.

        Roles are left out: a commit may revoke its own signer.
        """
        store, reasons = self._mirror.store, {}
        with store.session():
            facts, size = store.facts(), head_of(store).size
            facts.prefetch(key for event in events.values() for key in event.likely_facts())
            entry = size
            for n, event in events.items():
                try:
                    changes = effects(facts, event, Place(entry, recorded_at, b"", b""))
                except Unchanged as reason:
                    reasons[n] = str(reason)
                except (BadInput, NotAllowed):
                    pass  # it is not needless but wrong, and an honest server refuses it
                else:
                    if in_turn:
                        facts.changes.update(changes)
                        entry += 1
        return _Verdicts(size, reasons)


def _are_included(events: Sequence[Checked], accepted: Acceptance, head: Checkpoint) -> bool:
    for (envelope, event), receipt in zip(events, accepted.receipts, strict=True):
        is_left_out = receipt.outcome == "unchanged"
        if receipt.event_id != event.id or is_left_out != (receipt.index is None):
            return False
        if receipt.index is not None:
            entry = Entry(receipt.index, times.instant_of(receipt.recorded_at or ""), envelope)
            path = [unb64(item, 32) for item in receipt.proof]
            if not check_inclusion(entry.leaf(), receipt.index, head.size, path, head.root):
                return False
    return True
