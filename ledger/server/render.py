"""Templates. All that they print is escaped, and links keep the point and the trust file."""

from collections.abc import MutableMapping
from typing import Any
from urllib.parse import urlencode

import orjson
from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from ledger.base import times
from ledger.base.canonical import short
from ledger.base.units import format_quantity
from ledger.present import best as best_words
from ledger.present import measured, signature, witnesses, words
from ledger.present import passes as passes_words
from ledger.present import query as query_words
from ledger.present import run as record
from ledger.server import links, misspelt, sections
from ledger.server.bidi import escaped_in_json, isolated
from ledger.server.host import Reading
from ledger.server.linkify import linked
from ledger.server.paging import FIRST_PAGE
from ledger.server.stopping import stop_if_told
from ledger.server.term_links import dropping
from ledger.tlog.tiles import blob_path
from projections.model import beside_level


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
)
TEMPLATES.globals |= {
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


def render(request: Request, read: Reading, template: str, **context: Any) -> HTMLResponse:
    view, query = read.view(), request.query_params.multi_items()
    point = {"as_of": read.as_of and view.size, "observed_before": read.observed_before}
    trust = beside_level.trust(view)
    point["trust"] = trust.as_text() if trust else None

    def link(path: str, **parameters: Any) -> str:
        stop_if_told()  # a long page makes no queries by now, but a link for every row
        if not (parameters or read.as_of or read.observed_before or trust):
            return path
        given = {name: value for name, value in (point | parameters).items() if value}
        return f"{path}?{urlencode(given, doseq=True)}" if given else path

    def feed(**filters: str) -> str:
        """Fixed at an earlier point, a feed would never bring news."""
        return link("/feed.xml", as_of=None, observed_before=None, **filters)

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
            trust=trust,
            page_path=request.scope["path"],
            query=query,
            asked=request.query_params,
            taken=misspelt.names_taken(request),
            misspelt=misspelt.names_in(request),
            link=link,
            feed=feed,
            here=here,
            **context,
        )
    )
