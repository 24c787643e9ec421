"""A group's ranking."""

from typing import Literal

from fastapi import APIRouter, Request, Response

from ledger.server import chart
from ledger.server.folds import folds_of
from ledger.server.host import Read
from ledger.server.params import Index
from ledger.server.render import render
from projections.model import folding
from projections.model.group import Group
from projections.queries.lookup import find_group
from projections.queries.rank import ranking

router = APIRouter()

_ROWS = 100


@router.get("/groups/{name}")
def group_page(
    request: Request,
    read: Read,
    name: str,
    by: str = "",
    skip: Index = 0,
    passes: Literal["", "each"] = "",
) -> Response:
    view = read.view()
    group = Group(view, find_group(view, name))
    fold = passes != "each"
    records = group.records(retracted=True)
    ranked = ranking(group, by or None, _ROWS, skip, fold=fold)
    rows = folding.row_count(group) if fold else len(group.rows)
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
        more=skip + _ROWS if skip + _ROWS < rows else None,
        folds=folds_of(group, ranked.runs) if fold else {},
        can_fold=folding.row_count(group) < len(group.rows),
    )
