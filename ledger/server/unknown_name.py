"""The page for an entrant or a GPU that the ledger does not know."""

from fastapi import Request, Response

from ledger.server.host import Visit
from ledger.server.render import render


def page(
    request: Request,
    read: Visit,
    noun: str,
    name: str,
    *,
    is_known_now: bool,
    offered: dict[str, str],
) -> Response:
    """`offered` has the paths of those that may be meant, by their names."""
    context = {"noun": noun, "name": name, "is_known_now": is_known_now, "offered": offered}
    response = render(request, read, "unknown_name.html", **context)
    response.status_code = 404
    return response
