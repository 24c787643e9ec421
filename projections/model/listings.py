"""Which runs their sources have stopped listing, by the records that `sync` captured."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from pydantic import ValidationError

from ledger.base import limits
from ledger.events.synced import LISTING, UNLISTED, Listing, RecordName, SyncRecord, Unlisted
from ledger.rules.marks import is_void
from projections.tables.columns import SYNC_RECORD

if TYPE_CHECKING:
    from projections.model.view import Event, View

R = TypeVar("R", bound=SyncRecord)


class Absence(NamedTuple):
    """A run that a source listed once, and does not list now."""

    entry: int  # of the record that says so
    at: int
    source: str
    name: str
    replaced_by: str | None


Absences = dict[str, dict[str, Absence]]
"""By run, and then by the name under which its source is synced."""


def captures(view: "View") -> Iterator[tuple[RecordName, "Event"]]:
    """The rules never void a capture, but a stolen key's word on a source counts for nothing."""
    for event in view.select_events("other = ?", (SYNC_RECORD,)):
        is_stolen = is_void(event.entry, compromised_since=view.compromised.get(event.signer))
        if (name := RecordName.of(event.body)) and not is_stolen:
            yield name, event


def absences(view: "View") -> Absences:
    found: Absences = {}
    for name, event in captures(view):
        if name.file == UNLISTED and (record := _read(view, event, Unlisted)):
            for run in record.returned:
                found.get(run, {}).pop(name.name, None)
            for run in (*record.vanished, *record.replaced):
                successor = record.replaced.get(run)
                absence = Absence(event.entry, event.at, name.source, name.name, successor)
                found.setdefault(run, {}).setdefault(name.name, absence)
    return found


def listings(view: "View", synced_as: str) -> Iterator[Listing]:
    """One source's, oldest first."""
    for name, event in captures(view):
        is_wanted = name.file == LISTING and name.name == synced_as
        if is_wanted and (record := _read(view, event, Listing)):
            yield record


def still_listing(view: "View", run: str) -> list[str]:
    """The names of the synced sources that list the run, which several may do."""
    others = {name.name for name, _ in captures(view)} - view.absences.get(run, {}).keys()
    return [name for name in sorted(others) if _lists(listings(view, name), run)]


def _lists(records: Iterator[Listing], run: str) -> bool:
    is_listed = False
    for record in records:
        is_added = any(run in runs for runs in record.added.values())
        is_listed = is_added or (is_listed and run not in record.dropped)
    return is_listed


def _read(view: "View", capture: "Event", model: type[R]) -> R | None:
    """None if it was erased, or is no record. Any importer may capture any file by any name."""
    if capture.body["blob"]["size"] <= limits.DOCUMENT and (data := view.blob(capture.subject)):
        with suppress(ValidationError):
            return model.model_validate_json(data)
    return None
