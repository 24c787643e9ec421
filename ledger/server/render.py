"""Templates. All that they print is escaped, and links keep the point and the trust file."""

from collections.abc import Hashable, MutableMapping
from functools import lru_cache
from typing import Any
from urllib.parse import urlencode

import orjson
from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ledger.base import limits, times
from ledger.base.canonical import short
from ledger.base.units import format_quantity
from ledger.present import best as best_words
from ledger.present import measured, signature, witnesses, words
from ledger.present import passes as passes_words
from ledger.present import query as query_words
from ledger.present import run as record
from ledger.server import links, misspelt, sections
from ledger.server.bidi import escaped_in_json, isolated
from ledger.server.host import Visit
from ledger.server.linkify import linked
from ledger.server.paging import FIRST_PAGE
from ledger.server.term_links import dropping
from ledger.tlog.tiles import blob_path
from projections.model import beside_level

_KEPT_PIECES = 32  # few, since a piece may repeat a long query


class _Templates(Environment):
    def make_globals(self, d: MutableMapping[str, Any] | None) -> dict[str, Any]:
        """Jinja's own is a ChainMap, which is slow to go through, and each page does so twice."""
        return {**self.globals, **(d or {})}


TEMPLATES = _Templates(
    loader=PackageLoader("ledger.server"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
    cache_size=-1,  # all of them
)


@lru_cache(_KEPT_PIECES, typed=True)
def piece(template: str, /, **arguments: Hashable) -> Markup:
    """A piece that many pages have in common, which is therefore made once.

    Unlike an included template, it sees its arguments and nothing else of the page. So whatever
    could change it is among them, and a kept piece is never out of date.
    """
    return Markup(TEMPLATES.get_template(template).render(arguments))


TEMPLATES.globals |= {
    "limits": limits,
    "piece": piece,
    # Answers in words
    "best_words": best_words,
    "measured": measured,
    "passes_words": passes_words,
    "quantity": format_quantity,
    "query_words": query_words,
    "record": record,
    "signature": signature,
    "witnesses": witnesses,
    "words": words,
    # Links
    "blob_path": blob_path,
    "dropping": dropping,
    "entrant_path": links.entrant_path,
    "first_page": FIRST_PAGE,
    "gpu_path": links.gpu_path,
    "navigation": [sections.ABOUT_RESULTS, sections.ABOUT_THE_LEDGER],
    "operation_path": links.operation_path,
}
# What a date picker can show. A time of day, or a mistake, needs a text field.
TEMPLATES.tests["picked_date"] = lambda text: not text or times.is_timestamp(f"{text}T00:00Z")
TEMPLATES.filters |= {
    "short": short,
    "linked": linked,
    "pretty": lambda value: escaped_in_json(
        orjson.dumps(value, option=orjson.OPT_INDENT_2).decode()
    ),
}


def html(template: str, /, **context: Any) -> str:
    return isolated(TEMPLATES.get_template(template).render(context))


def variables_of(template: str, /, **context: Any) -> dict[str, Any]:
    """What the template sets at its top level."""
    return vars(TEMPLATES.get_template(template).make_module(context))


def render(request: Request, read: Visit, template: str, **context: Any) -> HTMLResponse:
    view, point, path = read.view(), read.point, request.scope["path"]
    query = tuple(request.query_params.multi_items())

    def here(**changes: Any) -> str:
        kept = [(name, value) for name, value in query if value and name not in changes]
        return "?" + urlencode(kept + [item for item in changes.items() if item[1]])

    return HTMLResponse(
        html(
            template,
            origin=view.created.body["origin"],
            size=view.size,
            latest=read.latest.size,
            recorded_at=times.iso(view.recorded_at(view.size - 1)),
            witnessed=read.witnessed,
            point=point,
            trust=beside_level.trust(view),
            section=path if path in sections.SECTIONS else None,
            query=query,
            asked=request.query_params,
            taken=misspelt.names_taken(request),
            misspelt=misspelt.names_in(request),
            link=point.link,
            feed=point.feed,
            here=here,
            **context,
        )
    )
