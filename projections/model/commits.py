"""The commit that an entry came in. A commit's entries share their time, which never goes back."""

from bisect import bisect_left, bisect_right
from typing import NamedTuple

from projections.model.view import View


class AroundCommit(NamedTuple):
    before: View
    after: View


class Commits:
    def __init__(self, view: View) -> None:
        self._view = view
        self._by_time: dict[int, AroundCommit] = {}

    def of(self, entry: int) -> AroundCommit:
        """A view that ends inside a commit has only the first part of it."""
        view, at = self._view, self._view.recorded_at(entry)
        if at not in self._by_time:
            start = bisect_left(range(view.size), at, key=view.recorded_at)
            stop = bisect_right(range(view.size), at, key=view.recorded_at)
            self._by_time[at] = AroundCommit(view.at(start), view.at(stop))
        return self._by_time[at]
