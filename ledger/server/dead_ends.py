"""What a page shows when its question has no answer: its own form, why, and views that work."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from fastapi import Request
from fastapi.responses import HTMLResponse

from ledger.base.errors import BadInput
from ledger.server import ways_out
from ledger.server.host import Visit, host_of
from ledger.server.params import POINT
from ledger.server.render import render

Route = TypeVar("Route", bound=Callable[..., object])


class _Form(NamedTuple):
    template: str
    heading: str


_FORMS: dict[object, _Form] = {}


def keeps_form(template: str, heading: str) -> Callable[[Route], Route]:
    """Marks a page's route, so that bad input shows the template's `form` block again.

    That block, and the template's top level, may then use only what `render` gives every page.
    """

    def mark(route: Route) -> Route:
        _FORMS[route] = _Form(template, heading)
        return route

    return mark


def page(request: Request, error: Exception) -> HTMLResponse:
    read, unusable = _nearest_reading(request)
    found = ways_out.explain(request, read, error, unusable)
    form = _FORMS.get(request.scope.get("endpoint"), _Form("page.html", found.heading))
    return render(request, read, "dead_end.html", form=form, dead_end=found)


def _nearest_reading(request: Request) -> tuple[Visit, list[str]]:
    """The view that was asked for, less the parameters that cannot be used, and their names."""
    host = host_of(request)
    usable: dict[str, str | None] = dict.fromkeys(POINT)
    unusable = []
    for name in usable:
        given = request.query_params.get(name)
        try:
            Visit(host, **usable | {name: given}).view()
            usable[name] = given
        except BadInput:
            unusable.append(name)
    return Visit(host, **usable), unusable
