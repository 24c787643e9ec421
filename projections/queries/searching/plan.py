"""Which ingests to look at, so that a search costs about what its answer does.

If some term has few ingests, they are looked up and the other terms are tested on them. If every
term has many, matches are probably common, so the newest ingests are tested one by one. Should the
reader want more than those gave, both limits grow, and a term may then count as having few.
A term with a sieve has SQLite drop rows on the way, so more entries are read in each step.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from ledger.base.batches import batches
from projections.model.view import View
from projections.queries.searching.finder import Finder, TooManyRows
from projections.queries.searching.term import Criterion
from projections.tables.columns import Ingest
from projections.tables.lists import AMONG, json_list

FEW = 1000
_GROWTH = 8  # to test a row costs about as much as to look this many up
_BATCH = 200


def look_up(view: View, criteria: Sequence[Criterion], most: int) -> set[int] | None:
    """The ingests of the narrowest criterion. None if each has more than `most`."""
    fewest: set[int] | None = None
    for criterion in sorted(criteria, key=lambda criterion: criterion.scans):
        if criterion.find and not (criterion.scans and fewest is not None):
            with suppress(TooManyRows):
                found = criterion.find(Finder(view, most))
                if len(found) <= most:
                    fewest, most = found, len(found)
    return fewest


def rows(view: View, entries: Iterable[int]) -> Iterator[Ingest]:
    """Newest first."""
    for batch in map(json_list, batches(sorted(entries, reverse=True), _BATCH)):
        yield from reversed(view.ingests(f"entry {AMONG}", [batch]))


def newest_first(view: View, criteria: Sequence[Criterion]) -> Iterator[Ingest]:
    """Every ingest that may meet the criteria, where none of them has as few as `FEW`."""
    stop, most = view.size, FEW
    sieves = [criterion.sieve for criterion in criteria if criterion.sieve]
    where = " AND ".join(["entry >= ? AND entry < ? AND +observed < ?", *sieves])
    sql = f"SELECT * FROM ingests WHERE {where} ORDER BY 1 DESC"
    while True:
        start = stop - (most * _GROWTH if sieves else most)
        yield from map(Ingest._make, view.db.stream(sql, (start, stop, view.observed_limit)))
        stop, most = start, most * _GROWTH
        if stop <= 0:
            return
        if (entries := look_up(view, criteria, most)) is not None:
            yield from rows(view, (entry for entry in entries if entry < stop))
            return
