"""The disputes."""

from fastapi import APIRouter, Request, Response

from ledger.server import paging
from ledger.server.host import Read
from ledger.server.paging import Paged
from ledger.server.render import render
from projections.queries.lookup import find_run

router = APIRouter()


@router.get("/disputes")
def disputes(request: Request, read: Read, window: Paged, closed: bool = False) -> Response:
    view = read.answers(window.size)
    page = paging.of_list(view.size, view.disputes(closed=closed)[::-1], window)
    found = read.view(window.size)
    titles = {each.run: find_run(found, each.run).row.title for each in page.items}
    return render(request, read, "disputes.html", page=page, titles=titles, closed=closed)
