"""An entrant's standings, records and runs."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response

from ledger.present import standings as said
from ledger.server import unknown_name
from ledger.server.host import Read
from ledger.server.links import entrant_path, name_in
from ledger.server.params import Position
from ledger.server.render import render
from projections.queries.entrants import Entrant, similar

router = APIRouter()

_FIRST_RECORDS, _FIRST_RUNS = 5, 10
_ROWS = 50  # where one list is asked for


@router.get("/entrants/{name:text}")
def entrant_page(
    request: Request,
    read: Read,
    name: str,
    listed: Annotated[Literal["", "records", "runs"], Query(alias="list")] = "",
    skip: Position = 0,
) -> Response:
    entrant = Entrant(read.view(), name_in(name))
    if not entrant.has_runs:
        return _unknown(request, read, entrant.name)

    # Each list shows its rows from `start` up to its own stop. One that is left out stops at 0.
    start = skip if listed else 0
    records_stop, runs_stop = {
        "": (_FIRST_RECORDS, _FIRST_RUNS),
        "records": (start + _ROWS, 0),
        "runs": (0, start + _ROWS),
    }[listed]
    runs = entrant.runs(start, runs_stop + 1) if runs_stop else []
    return render(
        request,
        read,
        "entrant.html",
        said=said,
        entrant=entrant,
        listed=listed,
        standings=entrant.standings(),
        records=entrant.records(start, records_stop),
        has_more_records=records_stop < entrant.record_count,
        runs=runs[: runs_stop - start],
        has_more_runs=len(runs) > runs_stop - start,
        more=start + _ROWS if listed else None,
    )


def _unknown(request: Request, read: Read, name: str) -> Response:
    is_known_now = Entrant(read.host.latest(), name).has_runs
    offered = {each: entrant_path(each) for each in similar(read.view(), name)}
    return unknown_name.page(
        request, read, "entrant", name, is_known_now=is_known_now, offered=offered
    )
