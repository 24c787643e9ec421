"""The records."""

from functools import partial

from fastapi import APIRouter, Request, Response

from ledger.server import paging
from ledger.server.dead_ends import keeps_form
from ledger.server.host import Read
from ledger.server.paging import Paged
from ledger.server.params import Filtered
from ledger.server.render import render
from projections.queries import search

router = APIRouter()


@router.get("/records")
@keeps_form("records.html", "Records")
def records(
    request: Request, read: Read, filters: Filtered, window: Paged, history: bool = False
) -> Response:
    view = read.view(window.size)
    page = paging.of_groups(
        view, filters, window, partial(search.records, history=history, retracted=history)
    )
    return render(request, read, "records.html", page=page, history=history)
