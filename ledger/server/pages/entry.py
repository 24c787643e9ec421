"""One entry: what was signed, what became of it, and its proof."""

from fastapi import APIRouter, Request, Response

from ledger.base.strict import b64
from ledger.server.api import EntryIndex
from ledger.server.host import Read
from ledger.server.render import render
from ledger.tlog.proof import ProofFile

router = APIRouter()


@router.get("/log/{index}")
def entry(request: Request, read: Read, index: EntryIndex) -> Response:
    view = read.answers()
    if index >= view.size:
        page = render(request, read, "no_entry.html", index=index)
        page.status_code = 404
        return page
    found, proof = view.entry(index), ProofFile.parse(view.prove(index))
    now = found if view.size == read.latest.size else read.answers(read.latest.size).entry(index)
    return render(
        request,
        read,
        "entry.html",
        entry=found,
        closed_since=[closing for closing in now.closings if closing.entry >= view.size],
        path=[*map(b64, proof.path)],
        note=proof.note.decode(),
    )
