"""The search page."""

from itertools import islice
from typing import Any

from fastapi import APIRouter, Request, Response

from ledger.server.dead_ends import keeps_form
from ledger.server.folds import folds_of
from ledger.server.host import Read
from ledger.server.params import Filtered, Index
from ledger.server.render import render
from projections.model.folding import folded
from projections.queries import search

router = APIRouter()

_GROUPS, _RUNS_OF_EACH = 20, 3


@router.get("/")
@keeps_form("browse.html", "Search")
def browse(request: Request, read: Read, filters: Filtered, skip: Index = 0) -> Response:
    cards: list[dict[str, Any]] = []
    more = None
    for offset, (group, runs) in enumerate(search.select(read.view(), filters, skip), skip):
        if shown := [group.summary(run) for run in islice(folded(group, runs), _RUNS_OF_EACH)]:
            if len(cards) == _GROUPS:
                more = offset
                break
            cards.append({"runs": shown, "total": len(group.rows), "folds": folds_of(group, shown)})
    return render(request, read, "browse.html", cards=cards, more=more)
