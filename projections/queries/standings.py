"""One source's entrants, by the groups that they won against a rival."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ledger.base.characters import fold, trim
from ledger.base.errors import BadInput, NotFound
from projections.answers import Coverage, Standing
from projections.model import beside_level, newest
from projections.model.run import Run
from projections.model.scoreboard import SCORE, SCORE_UNITS, Figure, scoreboard
from projections.model.subjects import Condition
from projections.model.view import View
from projections.queries.lookup import at_this_point
from projections.queries.search import Filters, understand


class Row(NamedTuple):
    place: int | None
    entrant: str
    figures: Counter[Figure]


class Standings:
    """The table of one source. A page makes answers only of the rows that it shows."""

    def __init__(
        self, view: View, source: str, gpu: str | None = None, protocol: str | None = None
    ) -> None:
        """`source` is a slug, as `find_source` gives it."""
        search = understand(view, Filters(gpu=gpu, protocol=protocol))
        board = scoreboard(view, source)
        scopes = {each for each in board.groups if search.matches(Run(view, [board.samples[each]]))}
        by_entrant: dict[str, Counter[Figure]] = defaultdict(Counter)
        for (scope, figure), amounts in board.figures.items():
            if scope in scopes:
                for entrant, amount in amounts.items():
                    by_entrant[entrant][figure] += amount

        self._trust = beside_level.trust(view)
        self.offered = list(board.groups)  # all that it can be narrowed to
        self.rows = list(_placed(by_entrant))
        self.coverage = Coverage(
            source=source,
            name=view.source(source)["name"],
            groups=sum(board.groups[scope] for scope in scopes),
            rivalled=sum(board.rivalled[scope] for scope in scopes),
            protocols=len({scope.protocol for scope in scopes if scope.protocol}),
            score=SCORE if any(row.figures["scored"] for row in self.rows) else None,
        )

    def between(self, start: int = 0, stop: int | None = None) -> list[Standing]:
        return [self._standing(row) for row in self.rows[start:stop]]

    def of(self, entrant: str) -> Standing | None:
        return next((self._standing(row) for row in self.rows if row.entrant == entrant), None)

    def _standing(self, row: Row) -> Standing:
        figures = row.figures
        return Standing(
            place=row.place,
            entrant=row.entrant,
            entered=figures["entered"],
            rivalled=figures["rivalled"],
            wins=figures["wins"],
            tied_wins=figures["tied_wins"],
            verified_wins=figures["verified_wins"],
            flagged_wins=figures["flagged_wins"],
            mean_score=_mean_score(figures),
            scored=figures["scored"],
            coverage=self.coverage,
            trust=self._trust,
        )


def sources(view: View) -> list[str]:
    """The slugs of those that have a run. It hops along the index from one slug to the next."""
    found, slug = [], ""
    while slug := view.query("SELECT min(source) FROM ingests WHERE source > ?", (slug,))[0][0]:
        if newest.latest(view, Condition("source = ?", (slug,))):
            found.append(slug)
    return found


def find_source(view: View, name: str) -> str:
    """By its slug or its printed name, in any case."""
    if not name.strip():
        raise BadInput("the filter source is empty")
    printed = {slug: view.source(slug)["name"] for slug in sources(view)}
    wanted = fold(trim(name))
    if wanted in printed:
        return wanted
    named = [slug for slug in printed if fold(printed[slug]) == wanted]
    if len(named) > 1:
        raise BadInput(f"source: {name!r} is the name of {' and '.join(named)}; give one of these")
    if not named:
        known = [slug if text == slug else f"{slug} ({text})" for slug, text in printed.items()]
        choices = f"the sources are {', '.join(known)}" if known else "no source has one"
        raise NotFound(f"source: no run is from {name!r} {at_this_point(view)}; {choices}")
    return named[0]


def _mean_score(figures: Counter[Figure]) -> float | None:
    return figures["score"] / (figures["scored"] * SCORE_UNITS) if figures["scored"] else None


def _placed(by_entrant: dict[str, Counter[Figure]]) -> Iterator[Row]:
    """Equal wins share a place. Among them come first more groups entered, then a higher score."""

    def order(entrant: str) -> tuple[int, int, float, str]:
        figures = by_entrant[entrant]
        return -figures["wins"], -figures["entered"], -(_mean_score(figures) or 0), entrant

    places: dict[int, int] = {}
    for position, entrant in enumerate(sorted(by_entrant, key=order), 1):
        wins = by_entrant[entrant]["wins"]
        yield Row(places.setdefault(wins, position) if wins else None, entrant, by_entrant[entrant])
