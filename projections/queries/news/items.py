"""A change or a dispute as an item of news, with all that a reader needs to make sense of it."""

from typing import Any

from ledger.base import times
from projections.answers import Change, NewsItem, NewsRun, Topic
from projections.model import beside_level, setup, subjects, texts, variants
from projections.model.run import Run
from projections.model.view import Event, View
from projections.queries import people


def of_change(
    view: View, topic: Topic, change: Change, was: Run | None, now: Run | None
) -> NewsItem:
    """`was` and `now` are the run before and after; for a record, its two holders."""
    is_record = change.kind == "leader"
    run = now or was
    assert run
    return NewsItem(
        id=f"{change.entry}/{change.kind}/{_hex(change.group if is_record else change.run)}",
        topic=topic,
        kind=change.kind,
        run=_news_run(view, now if is_record else run),
        previous=_news_run(view, was) if is_record else None,
        before=change.before,
        after=change.after,
        tally=change.tally,
        caveats=change.caveats,
        **_context(view, change.entry, run),
    )


def of_dispute(view: View, event: Event, dispute: Event, run: Run) -> NewsItem:
    """`event` is the dispute itself, or what closed it."""
    is_opening = event.entry == dispute.entry
    kind: Any = "disputed" if is_opening else "dispute_closed"
    return NewsItem(
        id=f"{event.entry}/{kind}/{_hex(run.digest)}",
        topic="disputes",
        kind=kind,
        run=_news_run(view, run),
        before=dispute.body["type"],
        after="open" if is_opening else people.dispute(view, dispute).state,
        **_context(view, event.entry, run),
    )


def _context(view: View, entry: int, run: Run) -> dict[str, Any]:
    """The fields that every item has: its entry, and what the run measured."""
    [(signer,)] = view.query("SELECT signer FROM entries WHERE entry = ?", (entry,))
    events = view.select_events("entry = ? AND body IS NOT NULL", (entry,), voided=True)
    has_text = events and "text" in events[0].body
    return {
        "entry": entry,
        "recorded_at": times.iso(view.recorded_at(entry)),
        "group": run.row.grp,
        "operation": subjects.operation_name(view, run.row),
        "workload": setup.title_of(view, run.row.workload),
        "gpu": view.gpu(run.row),
        "variant": variants.variant(view, run.row),
        "signer": people.signer(view, signer),
        "note": texts.note_of(view, events[0].body) if has_text else None,
    }


def _news_run(view: View, then: Run | None) -> NewsRun | None:
    """A run of an earlier view, with the standing and level that it has in `view`."""
    if not then:
        return None
    now = Run.find(view, then.digest)
    return NewsRun(
        digest=then.digest,
        title=then.row.title,
        entrant=subjects.entrant((now or then).ingests),
        value=then.row.value,
        unit=then.row.unit,
        standing=now.standing if now else "voided",
        evidence=now.level if now else None,
        flags=list(now.flags) if now else [],
        **(beside_level.doubts(now) if now else {}),
    )


def _hex(digest: str) -> str:
    return digest.removeprefix("sha256:")
