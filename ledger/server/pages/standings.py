"""The standings of a source."""

from fastapi import APIRouter, Request, Response

from ledger.base.canonical import Json, short
from ledger.base.errors import NotFound
from ledger.present import standings as said
from ledger.server.host import Read
from ledger.server.params import Position
from ledger.server.render import render
from projections.model.view import View
from projections.queries.standings import Standings, find_source, sources
from projections.queries.totals import totals

router = APIRouter()

_ROWS = 100


@router.get("/standings")
def standings_page(
    request: Request,
    read: Read,
    source: str = "",
    gpu: str = "",
    protocol: str = "",
    skip: Position = 0,
) -> Response:
    view = read.view()
    offered = [view.source(slug) for slug in sources(view)]
    if not source.strip():
        return _choose_a_source(request, read, offered)
    try:
        slug = find_source(view, source)
    except NotFound:
        page = _choose_a_source(request, read, offered, unknown=source)
        page.status_code = 404
        return page
    table = Standings(view, slug, gpu.strip() or None, protocol.strip() or None)
    return render(
        request,
        read,
        "standings.html",
        said=said,
        sources=offered,
        source=view.source(slug),
        coverage=table.coverage,
        rows=table.between(skip, skip + _ROWS),
        most_wins=table.rows[0].figures["wins"] if table.rows else 0,
        entrants=len(table.rows),
        gpus={name: name for name in sorted({each.gpu for each in table.offered if each.gpu})},
        protocols=_protocols(view, table),
        more=skip + _ROWS if skip + _ROWS < len(table.rows) else None,
    )


def _choose_a_source(
    request: Request, read: Read, offered: list[Json], unknown: str | None = None
) -> Response:
    runs = totals(read.view()).runs_by_source
    context = {"said": said, "sources": offered, "runs": runs, "unknown": unknown}
    return render(request, read, "standings_sources.html", **context)


def _protocols(view: View, table: Standings) -> dict[str, str]:
    """Their names by their digests. Two can have one title, so each name ends with its digest."""
    names = {}
    for digest in {each.protocol for each in table.offered if each.protocol}:
        known = view.registration(digest)
        names[digest] = f"{known.title} ({short(digest)})" if known else short(digest)
    return dict(sorted(names.items(), key=lambda pair: pair[1]))
