"""Reading ingests from the newest back, so that a page pays only for as many as it takes."""

from collections.abc import Iterator

from ledger.events.types import Type
from projections.model.subjects import Condition
from projections.model.view import View
from projections.tables.columns import Ingest

_FIRST_READ, _LARGEST_READ = 16, 1024  # rows; each read takes twice as many as the one before


def ingests(view: View, where: Condition) -> Iterator[Ingest]:
    """The unvoided ingests that match.

    The condition should ask for one value of an index. SQLite keeps the rows of one value in log
    order, and so need not sort them.
    """
    sql = (
        f"SELECT * FROM ingests WHERE ({where.sql}) AND entry < ? AND +observed < ? "
        "ORDER BY entry DESC LIMIT ?"
    )
    stop, limit = view.size, _FIRST_READ
    while True:
        found = view.query(sql, (*where.parameters, stop, view.observed_limit, limit))
        rows = list(map(Ingest._make, found))
        yield from (row for row in rows if not view.voided(Type.INGESTED, row.signer, row.entry))
        if len(rows) < limit:
            return
        stop, limit = rows[-1].entry, min(2 * limit, _LARGEST_READ)


def latest(view: View, where: Condition) -> Ingest | None:
    return next(ingests(view, where), None)
