"""The keys, policy and sources, and how to audit."""

import shlex

from fastapi import APIRouter, Request, Response

from ledger.server.address import address_of
from ledger.server.host import Read
from ledger.server.render import render

router = APIRouter()


@router.get("/keys")
def keys(request: Request, read: Read) -> Response:
    view = read.answers()
    status = view.status()
    address = address_of(request, read.latest.policy.get("url"))
    audit = ["kledger", "audit", "--ledger", address, "--vkey", status.first_vkey]
    facts = {"status": status, "policy": view.policy(), "sources": view.sources()}
    return render(request, read, "keys.html", keys=view.keys(), audit=shlex.join(audit), **facts)
