"""Selecting runs. Groups come newest first, and each group's runs by rank."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice

from ledger.base.errors import BadInput
from ledger.manifests.tokens import distinct_token
from projections.answers import Obstacle, Query, QueryTerm, Record
from projections.model.group import Group
from projections.model.run import Run
from projections.model.view import View
from projections.queries.filters import Filters, axes_in
from projections.queries.searching import filter_terms, plan, release_1_0, word_terms
from projections.queries.searching.term import Term
from projections.tables.columns import Ingest

__all__ = ["Filters", "Search", "records", "refuse_corrections", "select", "understand"]

_COUNTED = 500  # runs, to say what a search would find without one of its terms
_EXAMINED = 2000  # ingests, likewise: the explanation must not cost a scan of the ledger


def understand(view: View, filters: Filters, *, literal: bool = False) -> "Search":
    """Read the words and the other filters. Raises BadInput.

    With `literal`, each word must also start a word of a name, as it had to in release 1.0.
    """
    named, text = list(filter_terms.terms_of(view, filters)), filters.words or ""
    if view.standard.as_release_1_0:
        return Search(view, [*release_1_0.terms_of(view, text), *named])
    words, ignored = word_terms.terms_of(view, text)
    if literal:
        words += release_1_0.terms_of(view, text)
    return Search(view, [*words, *named], ignored)


class Search:
    """The terms that a run must all meet. One of its ingests must meet those about rows."""

    def __init__(self, view: View, terms: list[Term], ignored: Sequence[str] = ()) -> None:
        self.view, self._terms, self._ignored = view, terms, list(ignored)
        # A GPU is quick to test and to look up, and then bounds what the words may cost.
        gpu_first = sorted(terms, key=lambda term: term.reading.kind != "gpu")
        self._criteria = [term.criterion for term in gpu_first]

    @property
    def terms(self) -> list[QueryTerm]:
        return [term.reading for term in self._terms]

    @property
    def axes(self) -> list[tuple[QueryTerm, str, int]]:
        """Each term that asks for a size, with the axis as manifests name it, and the size."""
        asked = ((term, *axes_in(term.value)[0]) for term in self.terms if term.kind == "axis")
        return [(term, distinct_token(name), size) for term, name, size in asked]

    def without(self, *dropped: QueryTerm) -> "Search":
        return Search(self.view, [term for term in self._terms if term.reading not in dropped])

    def with_whole_operation(self) -> "Search":
        """Where the filter `operation` is an operation's whole name, it selects no longer name."""

        def narrowed(term: Term) -> Term:
            if term.reading.filter != "operation":
                return term
            whole = filter_terms.whole_operation(self.view, term.reading.value)
            return term._replace(criterion=whole or term.criterion)

        return Search(self.view, list(map(narrowed, self._terms)), self._ignored)

    def matches(self, run: Run) -> bool:
        return any(map(self._holds, run.ingests)) and all(
            criterion.holds_for_run(run) for criterion in self._criteria if criterion.holds_for_run
        )

    def entries(self, most: int) -> set[int] | None:
        """At least those of the matching ingests, voided or not. None if they exceed `most`."""
        return plan.look_up(self.view, self._criteria, most)

    def groups(self, skip: int = 0) -> Iterator[tuple[Group, Iterator[Run]]]:
        """Each group that may have a matching run, after the first `skip`, and those runs."""
        for row in islice(self.latest_of_groups(), skip, None):
            group = Group(self.view, row.grp)
            yield group, self.runs_in(group)

    def runs_in(self, group: Group) -> Iterator[Run]:
        """The group's matching runs, by rank."""
        others = () if self._few is None else group.rows.keys() - self._few_runs
        return filter(self.matches, group.in_order(leaving_out=others))

    def latest_of_groups(self) -> Iterator[Ingest]:
        """Of each group, newest first, its last ingest that meets the terms about rows."""
        seen = set()
        for row in self._candidates():
            if row.grp not in seen and self._holds(row):
                seen.add(row.grp)
                yield row

    def runs(self) -> Iterator[Run]:
        """The matching runs, newest first. This ranks no group."""
        return self._runs_among(self._candidates())

    def _runs_among(self, rows: Iterable[Ingest]) -> Iterator[Run]:
        seen = set()
        for row in filter(self._holds, rows):
            if row.run not in seen:
                seen.add(row.run)
                if (run := Run.find(self.view, row.run)) and self.matches(run):
                    yield run

    def query(self, *, found: bool | None = None) -> Query:
        """How it was read, and why it is empty if it is. `found` saves asking whether it is."""
        found = found or any(self.runs())
        obstacles = [] if found else self._obstacles()
        return Query(terms=self.terms, emptied_by=obstacles, ignored=self._ignored)

    def _obstacles(self) -> list[Obstacle]:
        """The terms that match nothing by themselves, or else each whose loss would give runs."""
        hopeless = [
            term.reading
            for term in self._terms
            if Search(self.view, [term])._count(1) == (0, False)
        ]
        obstacles = []
        for term in hopeless or self.terms:
            count, more = self.without(term)._count(_COUNTED)
            if count or more or hopeless:
                obstacles.append(
                    Obstacle(term=term, matches_alone=not hopeless, runs_without=count, more=more)
                )
        return obstacles

    def _count(self, most: int) -> tuple[int, bool]:
        """How many runs match, and whether counting stopped before the last candidate."""
        candidates = iter(self._candidates())
        runs = self._runs_among(islice(candidates, _EXAMINED))
        count = sum(1 for _ in islice(runs, most))
        return count, next(candidates, None) is not None

    def _holds(self, row: Ingest) -> bool:
        return all(criterion.holds(row) for criterion in self._criteria)

    def _candidates(self) -> Iterable[Ingest]:
        return plan.newest_first(self.view, self._criteria) if self._few is None else self._few

    @cached_property
    def _few(self) -> list[Ingest] | None:
        entries = plan.look_up(self.view, self._criteria, plan.FEW)
        return None if entries is None else list(plan.rows(self.view, entries))

    @cached_property
    def _few_runs(self) -> set[str]:
        return {row.run for row in self._few or ()}


def refuse_corrections(terms: Iterable[QueryTerm]) -> None:
    """For what signs its selection, where a guess is not good enough. Raises BadInput."""
    for term in terms:
        if term.corrected:
            raise BadInput(f"no run matches {term.typed!r}; did you mean {term.value!r}?")


def select(view: View, filters: Filters, skip: int = 0) -> Iterator[tuple[Group, Iterator[Run]]]:
    """Each group that may have a matching run, after the first `skip`, and those runs."""
    return understand(view, filters).groups(skip)


def records(group: Group, runs: Iterator[Run], history: bool, retracted: bool) -> list[Record]:
    """The group's record, or with `history` each in turn, where it is among `runs`."""
    found = group.records(retracted=retracted)
    chosen = {run.digest for run in runs}
    return [r for r in (found if history or retracted else found[-1:]) if r.run in chosen]
