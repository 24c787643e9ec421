"""The groups that match a query, or else the nearest, or else why there are none.

A query may match a great many groups, and a page of them should not cost more for that. So they are
taken in blocks, the newest block first, and are sorted within their block. Most queries fit in one.
"""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from projections.answers import Best, BestGroup
from projections.model import beside_level
from projections.model.view import View
from projections.queries.best import nearest
from projections.queries.best.cases import GroupCase, choices, differences, in_order
from projections.queries.best.picks import Choice, best_group, choose
from projections.queries.filters import Filters
from projections.queries.search import Search, understand

BLOCK = 200  # groups
_DEMANDS = ("min_level", "level", "license", "with_source")


def best(view: View, filters: Filters, limit: int | None = None, offset: int = 0) -> Best:
    """`offset` is the `next_offset` of the page before."""
    search = understand(view, filters).with_whole_operation()
    matches = _Matches(search)
    exact, next_offset = _page(matches.choices(offset), limit)
    is_exact = bool(exact or next_offset is not None or (offset and _has_a_choice(search)))
    found: dict[str, Any] = {"exact": exact, "nearest": [], "next_offset": next_offset}
    if is_exact:
        found |= {
            "outcome": "exact",
            "more": 0 if next_offset is None else matches.count_from(next_offset),
            "differ_in": differences(matches.first_block),
            "narrow_by": choices(matches.first_block),
        }
    else:
        found |= _without_a_match(search, limit, offset)
    return Best(
        size=view.size,
        query=search.query(found=is_exact),
        trust=beside_level.trust(view),
        **found,
    )


class _Matches:
    """The groups that a search may match, in the order of the answer."""

    def __init__(self, search: Search) -> None:
        self._search = search
        cases = (GroupCase.of(search.view, row) for row in search.latest_of_groups())
        self._unread = (case for case in cases if case.is_measured)
        self.first_block = self._next_block()
        self._cases = list(self.first_block)

    def choices(self, start: int) -> Iterator[tuple[int, Choice]]:
        """Those from this place on that have a run to offer, each with its place."""
        place = start
        while self._read_up_to(place):
            if choice := choose(self._search, self._cases[place]):
                yield place, choice
            place += 1

    def count_from(self, place: int) -> int | None:
        """None where there may be another block. Some of those counted may have no run to offer."""
        return len(self._cases) - place if len(self._cases) % BLOCK else None

    def _read_up_to(self, place: int) -> bool:
        while place >= len(self._cases) and (block := self._next_block()):
            self._cases += block
        return place < len(self._cases)

    def _next_block(self) -> list[GroupCase]:
        return in_order(islice(self._unread, BLOCK), self._search.terms)


def _has_a_choice(search: Search) -> bool:
    return any(choose(search, GroupCase.of(search.view, row)) for row in search.latest_of_groups())


def _page(
    placed: Iterator[tuple[int, Choice]], limit: int | None
) -> tuple[list[BestGroup], int | None]:
    """The first few, and the place of the next."""
    groups = [best_group(choice) for _, choice in islice(placed, limit)]
    return groups, next((place for place, _ in placed), None)


def _without_a_match(search: Search, limit: int | None, offset: int) -> dict[str, Any]:
    """Why there is none, and for a size the nearest cases."""
    demands = [term for term in search.terms if term.kind in _DEMANDS]
    lenient = search.without(*demands)
    found: dict[str, Any] = {"outcome": "unranked" if any(search.runs()) else "no_match"}
    if demands and _has_a_choice(lenient):
        found = {"outcome": "ruled_out", "unmet": demands}
    if not nearest.size_terms(search):
        return found
    try:
        if near := nearest.nearest(search):
            groups, next_offset = _page(islice(enumerate(near), offset, None), limit)
            cases = [GroupCase.of(search.view, choice.group.first) for choice in near]
            found |= {
                "nearest": groups,
                "next_offset": next_offset,
                "more": 0 if next_offset is None else len(near) - next_offset,
                "differ_in": differences(cases),
                "narrow_by": [each for each in choices(cases) if not each.axis],
            }
        elif demands and nearest.nearest(lenient):
            found["unmet"] = demands
        elif found["outcome"] == "no_match":
            found["unmeasured"] = nearest.unmeasured(search)
    except nearest.TooBroad:
        found["too_broad_for_nearest"] = True
    return found
