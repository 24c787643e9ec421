"""How current the ledger is: each source's age, and the runs that a source no longer lists."""

from collections.abc import Iterator

from ledger.base import times
from ledger.base.canonical import short
from projections.answers import Explanation, SourceAge, Unlisting
from projections.model import listings
from projections.model.run import Run
from projections.model.view import View
from projections.tables.lists import AMONG


def ages(view: View, voided: str) -> list[SourceAge]:
    """`voided` is a JSON list of entries. A sync that finds nothing new leaves no entry, so an age
    is the time since the source last brought news, and not since it was last asked."""
    sql = (
        "SELECT source, max(entry) FROM ingests WHERE +entry < ? "
        f"AND +entry NOT {AMONG} GROUP BY source"
    )
    ingested = dict(view.query(sql, (view.size, voided)))
    synced = {name.source: event.entry for name, event in listings.captures(view)}
    found = []
    for source in sorted(ingested | synced):
        entry = max(ingested.get(source, 0), synced.get(source, 0))
        updated = view.recorded_at(entry)
        found.append(
            SourceAge(
                source=source,
                name=view.source(source)["name"],
                entry=entry,
                updated_at=times.iso(updated),
                age_days=max(0, times.now() - updated) // times.DAY,
                synced_at=times.iso(view.recorded_at(synced[source])) if source in synced else None,
            )
        )
    return found


def unlistings(run: Run) -> list[Unlisting]:
    absences = run.view.absences.get(run.digest, {})
    others = listings.still_listing(run.view, run.digest) if absences else []
    return [
        Unlisting(
            entry=absence.entry,
            recorded_at=times.iso(absence.at),
            source=absence.source,
            synced_as=absence.name,
            replaced_by=absence.replaced_by,
            still_listed_by=others,
        )
        for absence in absences.values()
    ]


def explanations(run: Run) -> Iterator[Explanation]:
    for each in unlistings(run):
        # It may be only a mirror, so nothing is said of the source that the run is filed under.
        day = each.recorded_at[:10]
        text = f"{each.synced_as} had stopped listing this run when it was synced on {day}"
        if each.replaced_by:
            text += f", and gave {short(each.replaced_by)} in its place"
        text += "".join(f"; {name} still lists it" for name in each.still_listed_by)
        yield Explanation(
            code="unlisted", text=f"{text}. That is no retraction", entries=[each.entry]
        )
