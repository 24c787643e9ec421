"""The log."""

from typing import Any

from fastapi import APIRouter, Request, Response

from ledger.events.types import Type
from ledger.server.dead_ends import keeps_form
from ledger.server.host import Read
from ledger.server.params import LogFiltered, Position
from ledger.server.render import TEMPLATES, render

router = APIRouter()

_ROWS = 100
TEMPLATES.globals["event_types"] = list(Type)


@router.get("/log")
@keeps_form("log.html", "Log")
def log(request: Request, read: Read, filters: LogFiltered, before: Position = 0) -> Response:
    narrowed: dict[str, Any] = filters
    entries = list(read.answers().log(stop=before or None, limit=_ROWS, **narrowed))[::-1]
    more = entries[-1].index if len(entries) == _ROWS else None
    return render(request, read, "log.html", entries=entries, more=more)
