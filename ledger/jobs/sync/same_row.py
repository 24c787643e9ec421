"""Telling that a run which left a source and one which came are the same row.

No single key does it: a row may have no id, and an edit may touch any field. So there are several,
each of which survives some kind of edit. They are tried from the strictest to the loosest.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable

from ledger.jobs.ingest.succession import State, result_key
from projections.tables.columns import Ingest

RowKey = Callable[[Ingest], Hashable]


def pairs_by(
    key: RowKey, old: Iterable[Ingest], new: Iterable[Ingest]
) -> list[tuple[Ingest, Ingest]]:
    """The old and new runs that alone have their key on each side. Any other pair is a guess."""
    old_by_key = _by_key(key, old)
    if not old_by_key:  # as in most syncs, and the new runs may be many
        return []
    new_by_key = _by_key(key, new)
    return [
        (rows[0], new_by_key[shared][0])
        for shared, rows in old_by_key.items()
        if len(rows) == len(new_by_key[shared]) == 1
    ]


def _by_key(key: RowKey, rows: Iterable[Ingest]) -> defaultdict[Hashable, list[Ingest]]:
    found = defaultdict(list)
    for row in rows:
        found[key(row)].append(row)
    return found


def outcome(row: Ingest) -> Hashable:
    """Its status, value and score."""
    return State.of(row).outcome


def _measurement(row: Ingest) -> Hashable:
    """What stays when a row is only read differently: by a later parser, or once its problem is
    known."""
    return row.external_id or row.title, row.benchmark, row.observed, outcome(row)


def _subject_and_time(row: Ingest) -> Hashable:
    """What stays when a row's value is edited."""
    return subject(row), row.observed


def subject(row: Ingest) -> Hashable:
    """What stays when a row is measured again. With no id, a row is known by what it measured.
    Its version of the software may change."""
    unit = row.unit or "ns"  # a row that lost its value is taken to have been a time
    who = row.solution or row.implementation
    return row.source, row.external_id, row.workload, row.protocol, row.environment, who, unit


def _id_on_its_board(row: Ingest) -> Hashable:
    """What stays when a board changes its problem, and measures its entries again."""
    if row.serving or not (row.external_id and row.benchmark):
        return row.run  # which pairs with no other
    return row.source, row.external_id, row.benchmark, row.protocol, row.environment


STRICT_KEYS: tuple[RowKey, ...] = (result_key, _measurement, _subject_and_time)
LOOSE_KEYS: tuple[RowKey, ...] = (subject, _id_on_its_board)
"""Two rows of one source may share these. So they pair only a run that is known to have left."""
