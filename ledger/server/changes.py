"""The JSON API's routes for what changed. Docstrings here are published in the OpenAPI document."""

from typing import Annotated

from fastapi import APIRouter, Query

from ledger.server.host import Read
from ledger.server.params import FilteredOfAnyKind
from projections import answers
from projections.queries.news.latest import PER_TOPIC

api = APIRouter()

Since = Annotated[str, Query(description="The earlier point: a tree size, or a time")]
PerTopic = Annotated[int, Query(ge=1, le=200, description="Items of each topic")]
Topics = Annotated[tuple[answers.Topic, ...], Query(description="Any of these; all by default")]


@api.get("/diff")
def diff(read: Read, filters: FilteredOfAnyKind, since: Since) -> answers.Diff:
    """What differs between the point `since` and the point `as_of`, and the entry behind it."""
    return read.answers().diff(since, filters=filters)


@api.get("/news")
def news(
    read: Read,
    filters: FilteredOfAnyKind,
    since: Since = "",
    topic: Topics = (),
    limit: PerTopic = PER_TOPIC,
) -> answers.News:
    """The items of `/feed.xml`, the latest first. Give `to_size` as the next `since`."""
    return read.answers().news(filters, since=since or 0, topics=topic, limit=limit)
