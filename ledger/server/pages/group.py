"""A group's ranking."""

from fastapi import APIRouter, Request, Response

from ledger.server import chart
from ledger.server.host import Read
from ledger.server.params import Index
from ledger.server.render import render
from projections.model.group import Group
from projections.queries.lookup import find_group
from projections.queries.rank import ranking

router = APIRouter()

_ROWS = 100


@router.get("/groups/{name}")
def group_page(request: Request, read: Read, name: str, by: str = "", skip: Index = 0) -> Response:
    view = read.view()
    group = Group(view, find_group(view, name))
    records, ranked = group.records(retracted=True), ranking(group, by or None, _ROWS, skip)
    return render(
        request,
        read,
        "group.html",
        ranking=ranked,
        records=records,
        chart=chart.chart(group.eligible, records),
        frame=chart,
        leader=group.holder,
        sources=[view.source(slug) for slug in sorted({run.source for run in ranked.runs})],
        more=skip + _ROWS if skip + _ROWS < len(group.rows) else None,
    )
