"""The pages. Each takes `as_of`, `observed_before` and `trust`."""

from functools import partial
from itertools import islice
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from ledger.base.strict import b64
from ledger.events.types import Type
from ledger.server import chart, paging
from ledger.server.api import EntryIndex
from ledger.server.host import Read
from ledger.server.paging import Paged
from ledger.server.params import Filtered, Index, LogFiltered
from ledger.server.render import TEMPLATES, render
from ledger.server.run_page import page_of
from ledger.tlog.proof import ProofFile
from projections.model import beside_level
from projections.model.group import Group
from projections.queries import level_words, search
from projections.queries.lookup import find_group, find_run
from projections.queries.rank import ranking

router = APIRouter()

_GROUPS, _RUNS_OF_EACH, _ROWS = 20, 3, 100


@router.get("/")
def browse(request: Request, read: Read, filters: Filtered, skip: Index = 0) -> Response:
    cards: list[dict[str, Any]] = []
    more = None
    for offset, (group, runs) in enumerate(search.select(read.view(), filters, skip), skip):
        if shown := [group.summary(run) for run in islice(runs, _RUNS_OF_EACH)]:
            if len(cards) == _GROUPS:
                more = offset
                break
            cards.append({"runs": shown, "total": len(group.rows)})
    return render(request, read, "browse.html", cards=cards, more=more)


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
    return render(request, read, "history.html", run=view.show(name), moments=view.history(name))


@router.get("/runs/{name:path}")
def run_page(request: Request, read: Read, name: str) -> Response:
    run = find_run(read.view(), name)
    if name != run.digest:
        query = request.url.query
        return RedirectResponse(f"/runs/{run.digest}" + (f"?{query}" if query else ""), 302)
    writable = read.host.appender() is not None
    with read.host.one_transaction():
        return page_of(request, read, run, writable=writable)


@router.get("/groups/{name}")
def group_page(request: Request, read: Read, name: str, by: str = "", skip: Index = 0) -> Response:
    view = read.view()
    group = Group(view, find_group(view, name))
    records, ranked = group.records(retracted=True), ranking(group, by or None, _ROWS, skip)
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
        more=skip + _ROWS if skip + _ROWS < len(group.rows) else None,
    )


@router.get("/records")
def records(
    request: Request, read: Read, filters: Filtered, window: Paged, history: bool = False
) -> Response:
    view = read.view(window.size)
    page = paging.of_groups(
        view, filters, window, partial(search.records, history=history, retracted=history)
    )
    return render(request, read, "records.html", page=page, history=history)


@router.get("/compare")
def compare(
    request: Request, read: Read, run: Annotated[list[str] | None, Query()] = None
) -> Response:
    names = " ".join(run or ()).split()
    comparison = read.answers().compare(*names[:9]) if len(names) > 1 else None
    return render(request, read, "compare.html", names=names, comparison=comparison)


@router.get("/log")
def log(request: Request, read: Read, filters: LogFiltered, before: Index = 0) -> Response:
    narrowed: dict[str, Any] = filters
    entries = list(read.answers().log(stop=before or None, limit=_ROWS, **narrowed))[::-1]
    more = entries[-1].index if len(entries) == _ROWS else None
    return render(request, read, "log.html", entries=entries, more=more, types=list(Type))


@router.get("/log/{index}")
def entry(request: Request, read: Read, index: EntryIndex) -> Response:
    view = read.answers()
    proof = ProofFile.parse(view.prove(index))
    path, note = [*map(b64, proof.path)], proof.note.decode()
    return render(request, read, "entry.html", entry=view.entry(index), path=path, note=note)


@router.get("/keys")
def keys(request: Request, read: Read) -> Response:
    view = read.answers()
    facts = {"status": view.status(), "policy": view.policy(), "sources": view.sources()}
    return render(request, read, "keys.html", keys=view.keys(), **facts)


@router.get("/disputes")
def disputes(request: Request, read: Read, window: Paged, closed: bool = False) -> Response:
    view = read.answers(window.size)
    page = paging.of_list(view.size, view.disputes(closed=closed)[::-1], window)
    found = read.view(window.size)
    titles = {each.run: find_run(found, each.run).row.title for each in page.items}
    return render(request, read, "disputes.html", page=page, titles=titles, closed=closed)
