"""The disputes."""

from fastapi import APIRouter, Request, Response

from ledger.server import paging
from ledger.server.dead_ends import keeps_form
from ledger.server.host import Read
from ledger.server.paging import Paged
from ledger.server.params import FilteredOfAnyKind
from ledger.server.render import render
from projections.queries.lookup import find_run

router = APIRouter()


@router.get("/disputes")
@keeps_form("disputes.html", "Disputes")
def disputes(
    request: Request, read: Read, filters: FilteredOfAnyKind, window: Paged, closed: bool = False
) -> Response:
    view = read.answers(window.size)
    page = paging.of_list(view.size, view.disputes(filters, closed=closed)[::-1], window)
    found = read.view(window.size)
    titles = {each.run: find_run(found, each.run).row.title for each in page.items}
    return render(
        request,
        read,
        "disputes.html",
        page=page,
        titles=titles,
        closed=closed,
        filtered=bool(filters.as_texts()),
    )
