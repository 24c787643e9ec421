"""A run's page, history, badge and code."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from ledger.base.errors import NotFound
from ledger.server import code
from ledger.server.host import Read
from ledger.server.render import TEMPLATES, render
from ledger.server.run_page import page_of
from projections.model import beside_level
from projections.queries import level_words
from projections.queries.detail import artifacts
from projections.queries.lookup import find_run
from projections.queries.since import since

router = APIRouter()


@router.get("/runs/{name}/badge.svg")
def badge(read: Read, name: str) -> Response:
    """The level, unless something more pressing must be said of the run."""
    run = find_run(read.view(), name)
    fallen = [
        reason.lower() for reason in run.reasons if reason in ("RETRACTED", "SUPERSEDED", "BARRED")
    ]
    doubts = [flag for flag in ("disputed", "contested") if flag in run.flags]
    said = fallen[:1] or ([run.level, *doubts] if run.passed else ["failed"])
    tone = said[-1]
    if said[0] == run.level and (more := level_words.doubts(beside_level.tally(run), run.caveats)):
        said, tone = [*said, *more], "contested"
    if run.view.standard.from_trust_file:
        said = [*said, "by a trust file"]
    svg = TEMPLATES.get_template("badge.svg").render(said=said, tone=tone)
    return Response(svg, media_type="image/svg+xml")


@router.get("/runs/{name}/history")
def history(request: Request, read: Read, name: str) -> Response:
    view = read.answers()
    later = since(find_run(read.view(), name), read.latest) if read.as_of else []
    run, moments = view.show(name), view.history(name)
    return render(request, read, "history.html", run=run, moments=moments, since=later)


@router.get("/runs/{name}/code/{number}")
def code_file(read: Read, name: str, number: int) -> Response:
    """One file of the run's public source code, counted from 1, to save under its own name."""
    view = read.view()
    run = find_run(view, name)
    implementation = view.manifest(run.row.parts.get("implementation"))
    bodies = [view.body(ingest.entry) for ingest in run.ingests]
    files = code.files_of(view, artifacts(run, bodies, implementation), implementation)
    if not 1 <= number <= len(files):
        raise NotFound("this run has no such file of public source code")
    file = files[number - 1]
    headers = {"Content-Disposition": file.disposition}
    return Response(file.content, media_type="application/octet-stream", headers=headers)


@router.get("/runs/{name:text}")
def run_page(request: Request, read: Read, name: str) -> Response:
    run = find_run(read.view(), name)
    if name != run.digest:
        query = request.url.query
        return RedirectResponse(f"/runs/{run.digest}" + (f"?{query}" if query else ""), 302)
    writable = read.host.appender() is not None
    with read.host.one_transaction():
        return page_of(request, read, run, writable=writable)
