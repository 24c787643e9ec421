"""A group's ranking."""

from typing import Literal

from fastapi import APIRouter, Request, Response

from ledger.server import record_chart
from ledger.server.folds import folds_of
from ledger.server.host import Read
from ledger.server.params import Position
from ledger.server.render import render
from projections.answers import Ranking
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
    skip: Position = 0,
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
        chart=record_chart.chart(group.eligible, records),
        first_value=_value_of_first(group, ranked, skip),
        conditions=_conditions(group),
        sources=[view.source(slug) for slug in sorted({run.source for run in ranked.runs})],
        more=skip + _ROWS if skip + _ROWS < rows else None,
        folds=folds_of(group, ranked.runs) if fold else {},
        can_fold=folding.row_count(group) < len(group.rows),
    )


def _value_of_first(group: Group, ranked: Ranking, skip: int) -> float | None:
    """Of the run that the page calls #1. Ordering by a source's figure gives other ranks."""
    if ranked.by in (None, "measured"):
        return group.holder.value if group.holder else None
    first = (ranking(group, ranked.by, 1) if skip else ranked).runs[0]
    return first.value if first.rank else None


def _conditions(group: Group) -> list[str]:
    """The titles of the protocol and the environment, where the ledger has them."""
    found = map(group.view.registration, (group.first.protocol, group.first.environment))
    return [manifest.title for manifest in found if manifest]
