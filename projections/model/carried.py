"""Figures over a whole source or ledger, kept between views and carried forward by new entries.

To count them afresh costs as much as the ledger holds. To carry them from an earlier tree size
costs only as much as the entries in between touch.
"""

import threading
from collections.abc import Callable, Hashable
from typing import TypeVar
from weakref import WeakValueDictionary

from projections.model.view import View

T = TypeVar("T")
Forward = Callable[[T, int], T | None]
"""Given the figures at an earlier tree size, and that size, it returns those of the view.

It returns None if the entries since then can have changed too much.
"""

_KEEPING = threading.Lock()  # the cache is not safe for threads
_COUNTING: WeakValueDictionary[Hashable, threading.Lock] = WeakValueDictionary()  # by question


def carried(
    view: View, subject: Hashable, afresh: Callable[[], T], forward: Forward[T] | None = None
) -> T:
    """The figures of a subject in this view. Threads share them, so never change them.

    Without `forward`, they are only kept for the same tree size.
    """
    question = (subject, view.before, view.standard)
    if (figures := _from_kept(view, question, forward)) is not None:
        return figures

    with _KEEPING:
        turn = _COUNTING.setdefault(question, threading.Lock())
    with turn:  # those who ask meanwhile wait for this count, and do not make their own
        if (figures := _from_kept(view, question, forward)) is None:
            figures = afresh()
            _keep(view, question, figures)
    return figures


def _from_kept(view: View, question: Hashable, forward: Forward[T] | None) -> T | None:
    cache = view.db.kept_figures
    with _KEEPING:
        start = _latest_kept(view, question)
        earlier: T | None = cache.get((question, start))
    if earlier is None or start == view.size:
        return earlier
    figures = forward(earlier, start) if forward else None
    if figures is not None:
        _keep(view, question, figures)
    return figures


def _keep(view: View, question: Hashable, figures: object) -> None:
    """In the place of those that came before. Later ones stay, for those who ask about now."""
    with _KEEPING:
        view.db.kept_figures.pop((question, _latest_kept(view, question)), None)
        view.db.kept_figures[question, view.size] = figures


def _latest_kept(view: View, question: Hashable) -> int:
    """The largest tree size up to the view's at which figures are kept, or 0."""
    sizes = (size for asked, size in view.db.kept_figures if asked == question)
    return max((size for size in sizes if size <= view.size), default=0)
