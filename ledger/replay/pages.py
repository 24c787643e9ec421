"""The part of a replay that needs no other entry, and so runs on any core, a page at a time."""

from collections.abc import Callable, Iterable
from hashlib import sha256
from typing import Any, NamedTuple, TypeVar

import orjson

from ledger.base.errors import BadEntry, LedgerError, TooNew
from ledger.events.entry import Entry
from ledger.events.statement import open_statement
from ledger.log import Refused, StoredPage
from ledger.replay.refusals import refused_alone
from ledger.rules.event_types import PlainEvent
from ledger.rules.form import check_statement
from ledger.rules.proposal import Checked
from projections.tables.columns import TABLES, Rows
from projections.tables.rows import add_rows, rows_of

T = TypeVar("T")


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
    statements, unsigned = _each(entries, lambda n: open_statement(entries[n].envelope))
    events, malformed = _each(
        entries[: len(statements)], lambda n: check_statement(entries[n].envelope, statements[n])
    )
    rows: Rows = {table: [] for table in TABLES}
    for entry, (event, body) in zip(entries, events if project else (), strict=False):
        add_rows(rows, entry, PlainEvent(event.type, event.signer, body))
    checked = (Checked(entries[n].envelope, event.proposal) for n, event in enumerate(events))
    return CheckedPage(
        leaves=[entry.leaf() for entry in entries[: len(events) + 1]],
        times=[entry.recorded_at for entry in entries[: len(events)]],
        proposals=[tuple(event.proposal) for event in events],
        likely_facts=[key for event in events for key in event.proposal.likely_facts()],
        fault=malformed or unsigned or unreadable,
        rows_digest=rows_digest(rows) if project else None,
        refused=list(refused_alone(checked, entries[0].position)) if events else [],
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
    return sha256(orjson.dumps(rows, default=lambda value: {"?": repr(value)})).digest()


def _readable(page: StoredPage) -> tuple[list[Entry], BadEntry | None]:
    entries: list[Entry] = []
    try:
        entries.extend(page.entries())
    except BadEntry as fault:
        return entries, fault
    return entries, None


def _each(
    entries: Iterable[Entry], check: Callable[[int], T]
) -> tuple[list[T], LedgerError | None]:
    """What `check` gives for each entry's place in the page, up to the first that it refuses."""
    results: list[T] = []
    for n, entry in enumerate(entries):
        try:
            results.append(check(n))
        except TooNew as error:
            return results, error.in_entry(entry.position)
        except LedgerError as error:
            return results, BadEntry(entry.position, str(error))
    return results, None
