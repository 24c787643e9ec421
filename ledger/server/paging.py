"""Cursors. Each names the tree size of its first page, so later appends move nothing."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Annotated, Generic, NamedTuple, TypeVar

from fastapi import Depends, Query
from pydantic import BaseModel

from ledger.base.errors import BadInput
from projections.answers import Query as Understood
from projections.answers import TrustFile
from projections.model import beside_level
from projections.model.group import Group
from projections.model.run import Run
from projections.model.view import View
from projections.queries.search import Filters, understand

T = TypeVar("T")

FIRST_PAGE: dict[str, None] = dict.fromkeys(("cursor", "skip", "row", "before"))
"""The parameters that give a place in a list, unset. Another question starts without them."""


class Page(BaseModel, Generic[T]):
    size: int
    items: list[T]
    next: str | None  # give it as `cursor`, with the same other parameters
    trust: TrustFile | None = None  # of runs and records, even where there are none


class SearchPage(Page[T], Generic[T]):
    query: Understood  # how the words and filters were read


class Window(NamedTuple):
    limit: int
    size: int | None = None
    offset: int = 0  # items; for runs and records, groups
    within: int = 0  # items of that group

    def after(self, size: int, offset: int, within: int = 0) -> str:
        return f"{size}.{offset}.{within}"


async def _window(
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
    cursor: Annotated[str | None, Query(description="The `next` of the page before")] = None,
) -> Window:
    if not cursor:
        return Window(limit)
    if not re.fullmatch(r"[1-9][0-9]{0,14}(\.[0-9]{1,15}){2}", cursor):
        raise BadInput("cursor: give the `next` of the page before, unchanged")
    return Window(limit, *map(int, cursor.split(".")))


Paged = Annotated[Window, Depends(_window)]


def of_list(size: int, items: Sequence[T], window: Window) -> Page[T]:
    stop = window.offset + window.limit
    more = window.after(size, stop) if stop < len(items) else None
    return Page(size=size, items=list(items[window.offset : stop]), next=more)


def of_groups(
    view: View,
    filters: Filters,
    window: Window,
    items: Callable[[Group, Iterator[Run]], Iterable[T]],
) -> SearchPage[T]:
    search = understand(view, filters)
    found: list[T] = []

    def page(more: str | None) -> SearchPage[T]:
        query, trust = search.query(found=bool(found)), beside_level.trust(view)
        return SearchPage(size=view.size, items=found, next=more, trust=trust, query=query)

    for offset, pair in enumerate(search.groups(window.offset), window.offset):
        first = window.within if offset == window.offset else 0
        for within, item in enumerate(islice(items(*pair), first, None), first):
            if len(found) == window.limit:
                return page(window.after(view.size, offset, within))
            found.append(item)
    return page(None)
