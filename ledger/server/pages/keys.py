"""The keys, policy and sources, and how to audit."""

from fastapi import APIRouter, Request, Response

from ledger.server.host import Read
from ledger.server.render import render

router = APIRouter()


@router.get("/keys")
def keys(request: Request, read: Read) -> Response:
    view = read.answers()
    facts = {"status": view.status(), "policy": view.policy(), "sources": view.sources()}
    return render(request, read, "keys.html", keys=view.keys(), **facts)
