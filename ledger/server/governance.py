"""What the maintainers did, and the findings, as a page and as JSON."""

from typing import Any

from fastapi import APIRouter, Request, Response

from ledger.present import governance as said
from ledger.server import paging
from ledger.server.host import Read
from ledger.server.paging import Page, Paged
from ledger.server.render import render
from projections import answers
from projections.queries import governance

pages, api = APIRouter(), APIRouter()


@pages.get("/governance")
def page(request: Request, read: Read, window: Paged) -> Response:
    view, listed = read.answers(window.size), acts(read, window)
    found = view.findings()
    runs = {act.entry: view.entry(act.entry).run for act in listed.items}
    return render(
        request, read, "governance.html", page=listed, runs=runs, findings=found, said=said
    )


@api.get("/governance", response_model=Page[answers.Act])
def acts(read: Read, window: Paged) -> Any:
    """Grants, revocations, policies, corrections, hidings and erasures, newest first."""
    view = read.view(window.size)
    listed = paging.of_list(view.size, governance.folded(view, 0)[::-1], window)
    items = [governance.act(view, events) for events in listed.items]
    return Page(size=view.size, items=items, next=listed.next)


@api.get("/findings")
def findings(read: Read) -> list[answers.Finding]:
    """Reasons to doubt levels and times. An audit finds these, and more."""
    return read.answers().findings()
