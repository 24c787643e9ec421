"""The news as an Atom feed (RFC 4287)."""

import re
from urllib.parse import urlencode
from uuid import NAMESPACE_URL, uuid5
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from fastapi import APIRouter, Request, Response

from ledger.base import times
from ledger.base.characters import BIDI_CONTROLS, UNSAFE, spelled_out
from ledger.present import news as wording
from ledger.server.address import cited_address
from ledger.server.changes import PerTopic, Topics
from ledger.server.host import Read
from ledger.server.params import POINT, FilteredOfAnyKind
from projections.answers import News, NewsItem
from projections.queries.news.latest import PER_TOPIC
from projections.queries.search import Filters

router = APIRouter()

MEDIA_TYPE = "application/atom+xml"
_NOT_TEXT = re.compile(f"(?![\t\n])(?:{UNSAFE.pattern}|[{BIDI_CONTROLS}\ufffe\uffff])")


@router.get("/feed.xml")
def feed(
    request: Request,
    read: Read,
    filters: FilteredOfAnyKind,
    topic: Topics = (),
    limit: PerTopic = PER_TOPIC,
) -> Response:
    view, site = read.view(), cited_address(request, read.latest)
    news = read.answers().news(filters, topics=topic, limit=limit)
    asked = sorted(pair for pair in request.query_params.multi_items() if pair[1])
    point = _query([pair for pair in asked if pair[0] in POINT])
    ledger_id, origin = read.host.opened.id, view.created.body["origin"]
    # Only the items date the feed, so its ETag outlasts the commits that bring it no news.
    updated = news.items[0].recorded_at if news.items else times.iso(view.recorded_at(0))

    root = Element("feed", xmlns="http://www.w3.org/2005/Atom")
    _text(root, "id", _urn(ledger_id, f"feed{_query(asked)}"))
    _text(root, "title", _title(origin, filters))
    _text(root, "subtitle", _subtitle(news, limit))
    _text(root, "updated", updated)
    _text(SubElement(root, "author"), "name", origin)
    _link(root, "self", f"{site}/feed.xml{_query(asked)}", type=MEDIA_TYPE)
    _link(root, "alternate", f"{site}/{point}", type="text/html")
    for item in news.items:
        entry = SubElement(root, "entry")
        _text(entry, "id", _urn(ledger_id, item.id))
        _text(entry, "title", wording.headline(item, filters.entrant))
        _text(entry, "updated", item.recorded_at)
        SubElement(entry, "category", term=item.topic)
        _link(entry, "alternate", f"{site}{_page_of(item)}{point}", type="text/html")
        _link(entry, "via", f"{site}/log/{item.entry}", type="text/html")
        _text(entry, "content", "\n".join(wording.sentences(item)))
    indent(root)
    document = tostring(root, encoding="utf-8", xml_declaration=True)
    return Response(document, media_type=f"{MEDIA_TYPE}; charset=utf-8")


def _title(origin: str, filters: Filters) -> str:
    chosen = filters.as_texts()
    named = ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in chosen.items())
    return f"{origin}: news of {named}" if named else f"{origin}: news"


def _subtitle(news: News, limit: int) -> str:
    said = f"Records, levels, disputes and corrections: the latest {limit} of each topic."
    return f"{said} {wording.left_out(news)}" if news.more else said


def _page_of(item: NewsItem) -> str:
    """A voided run has no page, and may have been the only one in its group."""
    if not item.run or item.run.standing == "voided":
        return f"/log/{item.entry}"
    return f"/groups/{item.group}" if item.kind == "leader" else f"/runs/{item.run.digest}"


def _urn(ledger_id: str, name: str) -> str:
    """It names no address, so a ledger that moves, or is read at a mirror, repeats no item."""
    return uuid5(NAMESPACE_URL, f"urn:kernel-ledger:{ledger_id}:{name}").urn


def _query(pairs: list[tuple[str, str]]) -> str:
    return f"?{urlencode(pairs)}" if pairs else ""


def _text(parent: Element, tag: str, text: str) -> None:
    """Atom takes this for plain text. What XML or a reader cannot show is spelled out."""
    SubElement(parent, tag).text = spelled_out(text, _NOT_TEXT)


def _link(parent: Element, relation: str, url: str, **more: str) -> None:
    SubElement(parent, "link", {"rel": relation, "href": url, **more})
