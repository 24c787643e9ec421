"""Runs side by side."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from ledger.server.dead_ends import keeps_form
from ledger.server.host import Read
from ledger.server.render import render
from projections.queries.pairing import SeveralComparisons

router = APIRouter()


@router.get("/compare")
@keeps_form("compare.html", "Compare")
def compare(
    request: Request, read: Read, run: Annotated[list[str] | None, Query()] = None
) -> Response:
    names = " ".join(run or ()).replace(", ", " ").split()
    comparison, choices = None, []
    try:
        comparison = read.answers().compare(*names[:9]) if len(names) > 1 else None
    except SeveralComparisons as several:
        choices = several.choices
    return render(
        request, read, "compare.html", names=names, comparison=comparison, choices=choices
    )
