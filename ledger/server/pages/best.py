"""Which kernel is fastest: the page, and the API's route."""

import shlex

from fastapi import APIRouter, Request, Response

from ledger.server.address import address_of
from ledger.server.dead_ends import keeps_form
from ledger.server.host import Read
from ledger.server.paging import Paged
from ledger.server.params import FilteredOfAnyKind, Position
from ledger.server.render import render
from projections import answers

router, api = APIRouter(), APIRouter()

_GROUPS = 20


class BestPage(answers.Best):
    next: str | None


@router.get("/best")
@keeps_form("best.html", "Find the fastest kernel")
def best_page(
    request: Request, read: Read, filters: FilteredOfAnyKind, skip: Position = 0
) -> Response:
    found = read.answers().best(filters, limit=_GROUPS, offset=skip)
    site = address_of(request, read.latest.policy.get("url"))
    return render(request, read, "best.html", best=found, site=shlex.quote(site))


@api.get("/best")
def best(read: Read, filters: FilteredOfAnyKind, window: Paged) -> BestPage:
    """The fastest runs of each matching group. For a size that was not measured, the nearest."""
    view = read.answers(window.size)
    found = view.best(filters, limit=window.limit, offset=window.offset)
    more = None if found.next_offset is None else window.after(view.size, found.next_offset)
    return BestPage(**dict(found), next=more)
