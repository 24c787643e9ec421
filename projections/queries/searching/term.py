"""A term is one condition of a search: how it was read, and the criterion that decides it."""

from collections.abc import Callable
from typing import NamedTuple

from projections.answers import QueryTerm
from projections.model.run import Run
from projections.queries.searching.finder import Finder
from projections.tables.columns import Ingest


class Criterion(NamedTuple):
    """`holds` decides. `find` must find every ingest that it holds for, and may find others."""

    holds: Callable[[Ingest], object] = lambda row: True
    find: Callable[[Finder], set[int]] | None = None
    scans: bool = False  # whether `find` has no index to use
    holds_for_run: Callable[[Run], object] | None = None  # for what no row says, such as a level
    sieve: str | None = None  # SQL that passes the rows of `ingests` that `find` would find


class Term(NamedTuple):
    reading: QueryTerm
    criterion: Criterion


def either(*criteria: Criterion) -> Criterion:
    """Of criteria that each have a lookup, and ask only about rows."""
    return Criterion(
        holds=lambda row: any(criterion.holds(row) for criterion in criteria),
        find=lambda finder: set().union(
            *(criterion.find(finder) for criterion in criteria if criterion.find)
        ),
        scans=any(criterion.scans for criterion in criteria),
    )


def both(first: Criterion, *others: Criterion) -> Criterion:
    """Looked up as the first is."""
    return first._replace(
        holds=lambda row: all(criterion.holds(row) for criterion in (first, *others))
    )


def column_among(column: str, values: set[str], *, scans: bool = False) -> Criterion:
    return Criterion(
        holds=lambda row: getattr(row, column) in values,
        find=lambda finder: finder.named([column], values),
        scans=scans and bool(values),
    )


def column_between(column: str, span: tuple[str, str] | None, *, scans: bool = False) -> Criterion:
    if not span:
        return column_among(column, set())
    return Criterion(
        holds=lambda row: span[0] <= (getattr(row, column) or "") <= span[1],
        find=lambda finder: finder.ingests(f"{column} BETWEEN ? AND ?", *span),
        scans=scans,
    )
