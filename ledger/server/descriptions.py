"""What a run's page says of the run itself, and keeping that from one commit to the next.

The page's frame and citation name the tree's size, so every commit changes them. A description does
not, and is kept while the only new entries are remarks on other runs.
"""

import threading
from collections.abc import Callable
from typing import NamedTuple

from cachetools import LRUCache
from markupsafe import Markup

from ledger.base import limits
from projections.model.view import View

_ROOM = 16 * limits.MIB  # characters, which mostly take two bytes each


class Description(NamedTuple):
    """The parts that `description.html` sets."""

    title: str
    headline: Markup
    notes: Markup
    facts: Markup
    manifest: Markup
    is_whole: bool  # False if it lacks something that another try may bring


class _Kept(NamedTuple):
    conditions: object
    description: Description

    def room(self) -> int:
        return sum(len(part) for part in self.description if isinstance(part, str))


class KeptDescriptions:
    """Those of the latest view and of the views that share its base. Threads may share it.

    Any entry but a remark starts a new base, and so drops them all. An erasure is such an entry.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._start_over(None)

    def of_run(
        self, view: View, digest: str, conditions: object, describe: Callable[[], Description]
    ) -> Description:
        """`conditions` must differ whenever the description does between views of one base."""
        with self._lock:
            if (base := view.base or view) is not self._base:
                self._start_over(base)
            by_run = self._by_run  # another thread may start over meanwhile
            kept = by_run.get(digest)
        if not kept or kept.conditions != conditions:
            kept = _Kept(conditions, describe())
            if kept.description.is_whole and kept.room() <= _ROOM:
                with self._lock:
                    by_run[digest] = kept
        return kept.description

    def _start_over(self, base: View | None) -> None:
        self._base = base
        self._by_run = LRUCache[str, _Kept](_ROOM, getsizeof=_Kept.room)
