"""The home page, which is `/` when nothing is searched for."""

from fastapi import Request, Response

from ledger.server.host import Visit
from ledger.server.params import POINT
from ledger.server.render import render
from projections.queries import gpus
from projections.queries.highlights import WINDOW, highlights
from projections.queries.standings import sources
from projections.queries.totals import totals


def is_asked_for(request: Request) -> bool:
    """A form sends its empty fields too."""
    given = request.query_params.multi_items()
    return not any(value.strip() for name, value in given if name not in POINT)


def page(request: Request, read: Visit) -> Response:
    view = read.view()
    return render(
        request,
        read,
        "home.html",
        totals=totals(view),
        highlights=highlights(view),
        window=WINDOW,
        sources=[view.source(slug) for slug in sources(view)],
        gpus=gpus.of_kernels(view),
    )
