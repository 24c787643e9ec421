"""The part of a replay that needs no other entry, and so runs on any core, a page at a time."""

import marshal
from collections.abc import Iterable
from hashlib import sha256
from typing import Any, NamedTuple, TypeVar

from ledger.base.errors import BadEntry, LedgerError, TooNew
from ledger.events.entry import Entry
from ledger.events.statement import check_signature
from ledger.log import Refused, StoredPage
from ledger.replay.refusals import refused_alone
from ledger.rules.event_types import PlainEvent
from ledger.rules.form import check_form
from ledger.rules.proposal import Checked, Proposal
from projections.tables.columns import TABLES, Rows
from projections.tables.rows import add_rows, rows_of

T = TypeVar("T")

_BY_VALUE = 2  # later versions of marshal's format also record which objects are shared


class CheckedPage(NamedTuple):
    """Each list stops at the page's first fault. Only `leaves` may include the faulty entry."""

    leaves: list[bytes]
    times: list[int]
    proposals: list[tuple[Any, ...]]  # as plain tuples, which pickle four times as fast
    likely_facts: list[bytes]
    fault: LedgerError | None
    rows_digest: bytes | None  # of the projection rows that the page should have
    refused: list[Refused]


def check_page(page: StoredPage, *, project: bool) -> CheckedPage:
    """Each check runs over the whole page before the next, which keeps the processor's caches
    warm. A later check sees only the entries before an earlier one's fault, so the last fault
    that is found is the page's first."""
    entries, unreadable = _readable(page)
    rows: Rows = {table: [] for table in TABLES}

    def well_formed(entry: Entry) -> Proposal:
        proposal, body = check_form(entry.envelope)
        if project:  # now, so that the body can be let go
            add_rows(rows, entry, PlainEvent(proposal.type, proposal.signer, body))
        return proposal

    def signed(entry: Entry, proposal: Proposal) -> Checked:
        check_signature(entry.envelope, proposal.signer)
        return Checked(entry.envelope, proposal)

    proposals, malformed = _up_to_a_fault(entries, map(well_formed, entries))
    events, unsigned = _up_to_a_fault(entries, map(signed, entries, proposals))
    return CheckedPage(
        leaves=[entry.leaf() for entry in entries[: len(events) + 1]],
        times=[entry.recorded_at for entry in entries[: len(events)]],
        proposals=[tuple(event.proposal) for event in events],
        likely_facts=[key for event in events for key in event.proposal.likely_facts()],
        fault=unsigned or malformed or unreadable,
        rows_digest=rows_digest(rows) if project else None,
        refused=list(refused_alone(events, entries[0].position)) if events else [],
    )


def hash_page(page: StoredPage, *, project: bool) -> CheckedPage:
    """For entries that an earlier audit has checked: only their hashes and rows."""
    entries, unreadable = _readable(page)
    try:
        rows = rows_digest(rows_of(entries)) if project else None
    except LedgerError:  # the entries were sound once, so the changed one's hash will name it
        rows = None
    return CheckedPage([entry.leaf() for entry in entries], [], [], [], unreadable, rows, [])


def rows_digest(rows: Rows) -> bytes:
    """Equal only for equal values of equal types. JSON was rejected: it spells infinity as null."""
    return sha256(marshal.dumps(rows, _BY_VALUE)).digest()


def _readable(page: StoredPage) -> tuple[list[Entry], BadEntry | None]:
    entries: list[Entry] = []
    try:
        entries.extend(page.entries())
    except BadEntry as fault:
        return entries, fault
    return entries, None


def _up_to_a_fault(entries: list[Entry], checks: Iterable[T]) -> tuple[list[T], LedgerError | None]:
    """What a check gives for each of the entries, up to the first that it refuses."""
    results: list[T] = []
    try:
        results.extend(checks)
    except TooNew as error:
        return results, error.in_entry(entries[len(results)].position)
    except LedgerError as error:
        return results, BadEntry(entries[len(results)].position, str(error))
    return results, None
