"""Finding groups by their comparison keys.

A key joins a run to its workload, so no row holds it. One is computed for every group once, and
the list is then carried forward.
"""

from bisect import bisect_left
from contextlib import suppress
from typing import NamedTuple

from projections.model.carried import carried
from projections.model.group import comparison_key
from projections.model.view import View
from projections.tables.columns import Ingest

_FIRST_OF_NEW_GROUPS = """
    SELECT * FROM ingests WHERE entry IN (
        SELECT min(entry) FROM ingests WHERE entry >= ?1 AND entry < ?2 GROUP BY +grp
    ) AND NOT EXISTS (
        SELECT 1 FROM ingests earlier
        WHERE workload = ingests.workload AND grp = ingests.grp AND entry < ?1
    )
"""


class _Keys(NamedTuple):
    pairs: list[tuple[str, str]]  # each key with its group, sorted
    awaited: set[str]  # manifests that a key is made from, and that the ledger may lack

    @property
    def group_count(self) -> int:
        return len(self.pairs)


def groups_between(view: View, low: str, high: str) -> set[str]:
    """The groups whose keys lie from `low` up to `high`, even if the view hides all their runs."""
    pairs = keys_and_groups(view)
    return {group for _, group in pairs[bisect_left(pairs, (low,)) : bisect_left(pairs, (high,))]}


def keys_and_groups(view: View) -> list[tuple[str, str]]:
    def forward(earlier: _Keys, start: int) -> _Keys | None:
        sql = "SELECT digest FROM manifests WHERE entry >= ? AND entry < ?"
        if any(digest in earlier.awaited for (digest,) in view.query(sql, (start, view.size))):
            return None
        new = _keys_from(view, start)
        if not (new.pairs or new.awaited):
            return earlier
        return _Keys(sorted(earlier.pairs + new.pairs), earlier.awaited | new.awaited)

    return carried(view, "comparison keys", lambda: _keys_from(view, 0), forward).pairs


def _keys_from(view: View, start: int) -> _Keys:
    """Of the groups that begin at entry `start` or later.

    Until a group's manifests are known, it goes by the key that its source stated.
    """
    pairs, awaited = [], set[str]()
    for row in map(Ingest._make, view.db.stream(_FIRST_OF_NEW_GROUPS, (start, view.size))):
        key = comparison_key(view, row)
        if key is None:
            awaited.update(filter(None, (row.workload, row.model)))
            with suppress(KeyError):
                key = view.body(row.entry)["stated"]["comparisonKey"]
        if key:
            pairs.append((key, row.grp))
    return _Keys(sorted(pairs), awaited)
