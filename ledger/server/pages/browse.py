"""The search page."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from fastapi import APIRouter, Request, Response

from ledger.server.dead_ends import keeps_form
from ledger.server.folds import Fold, folds_of
from ledger.server.host import Read
from ledger.server.pages import home
from ledger.server.params import Filtered, Position, parameters_of
from ledger.server.render import render
from projections.answers import RunSummary
from projections.model.folding import folded
from projections.model.group import Group
from projections.model.run import Run
from projections.queries.search import understand

router = APIRouter()

_GROUPS, _ROWS_OF_EACH = 20, 3
_ROWS_OF_ONE = 100  # where the search names its group
_COUNTED = 500  # of the runs that a card leaves out


class Card(NamedTuple):
    runs: list[RunSummary]
    folds: dict[str, Fold]
    total: int  # runs in the group
    unshown: int  # runs that match too
    uncounted: bool  # whether there are more than that


@router.get("/")
@keeps_form("browse.html", "Search")
def browse(
    request: Request, read: Read, filters: Filtered, skip: Position = 0, row: Position = 0
) -> Response:
    if home.is_asked_for(request):
        return home.page(request, read)
    if "kind" not in request.query_params:
        filters = filters.model_copy(update={"kind": None})
    search = understand(read.view(), filters)
    rows = range(row, row + _ROWS_OF_ONE) if filters.group else range(_ROWS_OF_EACH)
    cards: list[Card] = []
    more = None
    for offset, (group, runs) in enumerate(search.groups(skip), skip):
        if card := _card(group, runs, rows):
            if len(cards) == _GROUPS:
                more = offset
                break
            cards.append(card)
    return render(
        request,
        read,
        "browse.html",
        cards=cards,
        more=more,
        next_row=rows.stop if filters.group else None,
        understood=search.query(found=bool(cards)),
        parameters=parameters_of(filters),
    )


def _card(group: Group, runs: Iterator[Run], rows: range) -> Card | None:
    met: set[str] = set()
    chosen = islice(folded(group, runs, met), rows.start, rows.stop)
    if not (shown := [group.summary(run) for run in chosen]):
        return None
    others = (run for run in runs if run.digest not in met)
    unshown = sum(1 for _ in islice(others, _COUNTED + 1))
    return Card(
        runs=shown,
        folds=folds_of(group, shown),
        total=len(group.rows),
        unshown=min(unshown, _COUNTED),
        uncounted=unshown > _COUNTED,
    )
