"""How an ingest's results sit among those that the ledger holds."""

from collections import defaultdict

from ledger.reports import PlannedRun, RetractedRun
from ledger.sources import items
from projections.model import ranking
from projections.model.group import Group
from projections.model.view import View
from projections.tables.columns import Ingest


def absent(view: View, boards: list[items.Board]) -> list[str]:
    """A board shows each entrant's best, so absence is reported and never a retraction."""
    return [
        row.external_id
        for board in boards
        for run in Group(view, board.group).in_order()
        if not run.reasons and (row := run.row).source == board.source and row.external_id
        if row.external_id not in board.external_ids
    ]


def retracted(view: View, reasons: dict[str, str], planned: list[Ingest]) -> list[RetractedRun]:
    """`planned` has the runs that a dry run would add, which the view lacks."""
    titles = {row.run: row.title for row in planned}
    titles |= {row.run: row.title for run in reasons for row in view.ingests_of(run)}
    return [
        RetractedRun(digest=run, title=titles[run], reason=reason)
        for run, reason in reasons.items()
        if run in titles
    ]


def ranks(view: View, rows: list[Ingest], withdrawn: set[str]) -> list[PlannedRun]:
    """Where each new run would rank, once the runs in `withdrawn` are out."""
    by_group = defaultdict(list)
    for row in rows:
        by_group[row.grp].append(row)
    planned = []
    for group_id, new in by_group.items():
        group = Group(view, group_id)
        field = [*group.eligible, *(row for row in new if not ranking.exclusions(row))]
        barred_by = {row.run: view.bars.entry_barring(row.protocol, row.observed) for row in new}
        field = [row for row in field if row.run not in withdrawn and not barred_by.get(row.run)]
        intervals = group.uses_intervals and not any(row.native for row in new)
        rank_of = ranking.ranks(field, intervals=intervals)
        planned += [
            PlannedRun(
                digest=row.run,
                title=row.title,
                value=row.value,
                unit=row.unit,
                group=group_id,
                rank=rank_of.get(row.run),
                ranked=len(field),
                barred_by=barred_by[row.run],
            )
            for row in sorted(new, key=lambda row: rank_of.get(row.run, len(rank_of) + 1))
        ]
    return planned
