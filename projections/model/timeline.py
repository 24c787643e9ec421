"""A run as it was after each entry that can have changed it."""

from collections.abc import Iterator

from ledger.events.types import Type
from projections.model import reach
from projections.model.run import Run
from projections.model.view import View
from projections.tables.columns import Ingest


def versions(view: View, row: Ingest, start: int) -> Iterator[tuple[int, Run | None]]:
    """Each such entry from `start` on, and the run just after it; None while it does not count.

    Read only the standing, evidence and flags of these runs. The rest may be of an earlier size.
    """
    entries = reach.entries_affecting_standing(view, [row.run])
    entries |= reach.entries_affecting_evidence(view, row)
    reruns = {event.entry: event for event in view.events(row.run) if event.type is Type.RERUN}
    run = None
    for index in sorted(entry for entry in entries if entry >= start):
        if run and index in reruns:
            run = run.after_rerun(reruns[index], view.at(index + 1))
        else:
            run = Run.find(view.at(index + 1), row.run)
        yield index, run
