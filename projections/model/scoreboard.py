"""What the groups of one source add up to, for each entrant. `queries.standings` orders that.

Every figure is a sum over groups, so a scoreboard is carried to a later tree size by taking out
what the changed groups gave then, and adding what they give now.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ledger.base.batches import batches
from projections.model import reach
from projections.model.carried import carried
from projections.model.group_ranks import GroupRanks
from projections.model.run import Run
from projections.model.view import View
from projections.tables.columns import Ingest
from projections.tables.lists import AMONG, json_list

SCORE = "sol_score"
"""The one figure of a source that is made to be averaged. Times and speedups are not."""
SCORE_UNITS = 10**9
"""Scores are summed in whole billionths, so that taking one out again leaves no rounding error."""

_LARGEST_SCORE = 1_000  # a real one is near 1 at most
_GROUPS_A_READ = 500

Figure = Literal[
    "entered", "rivalled", "wins", "tied_wins", "verified_wins", "flagged_wins", "scored", "score"
]


class GroupConditions(NamedTuple):
    """What standings can be narrowed by. All the runs of a group share it."""

    gpu: str | None
    environment: str | None
    protocol: str | None


class HeldRecord(NamedTuple):
    """A record that an entrant holds. They sort by when they were measured."""

    observed: int
    run: str


@dataclass
class Scoreboard:
    groups: Counter[GroupConditions] = field(default_factory=Counter)
    rivalled: Counter[GroupConditions] = field(default_factory=Counter)
    figures: dict[tuple[GroupConditions, Figure], Counter[str]] = field(
        default_factory=dict
    )  # by entrant
    records: dict[str, set[HeldRecord]] = field(default_factory=dict)  # likewise
    samples: dict[GroupConditions, Ingest] = field(default_factory=dict)  # a row to try filters on
    # Manifests that the runs name and the ledger lacks. One that arrives can change the figures.
    awaited: set[str] = field(default_factory=set)

    @property
    def group_count(self) -> int:
        return self.groups.total()

    def of(self, scope: GroupConditions, figure: Figure) -> Counter[str]:
        """To add to, while the scoreboard is being counted."""
        if (scope, figure) not in self.figures:
            self.figures[scope, figure] = Counter()
        return self.figures[scope, figure]

    def replacing(self, old: "Scoreboard", new: "Scoreboard") -> "Scoreboard":
        """`old` and `new` are of the same few groups, at this tree size and at a later one."""
        figures, records = dict(self.figures), dict(self.records)
        for key in {*old.figures, *new.figures}:
            figures[key] = figures.get(key, Counter()) + new.of(*key) - old.of(*key)
        for entrant in {*old.records, *new.records}:
            kept = records.get(entrant, set()) - old.records.get(entrant, set())
            records[entrant] = kept | new.records.get(entrant, set())
        return Scoreboard(
            groups=self.groups + new.groups - old.groups,
            rivalled=self.rivalled + new.rivalled - old.rivalled,
            figures=figures,
            records={entrant: held for entrant, held in records.items() if held},
            samples=self.samples | new.samples,
            awaited=self.awaited | new.awaited,
        )


def scoreboard(view: View, source: str) -> Scoreboard:
    def forward(earlier: Scoreboard, start: int) -> Scoreboard | None:
        if 2 * start < view.size:  # most groups are new, and reading the others twice gains nothing
            return None
        changed = reach.groups_changed(view, start, earlier.awaited)
        if changed is None:
            return None
        if not changed:
            return earlier
        old, new = (_count(each, source, changed) for each in (view.at(start), view))
        return earlier.replacing(old, new)

    return carried(view, ("scoreboard", source), lambda: afresh(view, source), forward)


def afresh(view: View, source: str) -> Scoreboard:
    sql = "SELECT DISTINCT grp FROM ingests WHERE source = ? AND +entry < ?"
    return _count(view, source, [group for (group,) in view.query(sql, (source, view.size))])


def _count(view: View, source: str, groups: Collection[str]) -> Scoreboard:
    board = Scoreboard()
    for ranked, runs in _read(view, groups):
        _add_group(board, source, ranked, runs)
    return board


def _read(view: View, groups: Collection[str]) -> Iterator[tuple[GroupRanks, list[Run]]]:
    """Each group's ranks and its ranked runs, the best first. Many groups take two queries."""
    for some in map(json_list, batches(groups, _GROUPS_A_READ)):
        by_group: dict[str, list[Ingest]] = {}
        by_run: dict[str, list[Ingest]] = {}
        for row in view.ingests(f"grp {AMONG}", (some,)):
            by_group.setdefault(row.grp, []).append(row)
            by_run.setdefault(row.run, []).append(row)

        mentions = reach.mentions(view, by_run)
        named = {each.run for each in mentions}
        corrected = {each.run for each in mentions if each.type in reach.CORRECTIONS}
        for rows in by_group.values():
            ranked = GroupRanks(view, rows, corrected)
            yield ranked, [Run(view, by_run[d], untouched=d not in named) for d in ranked.ranks]


def _add_group(board: Scoreboard, source: str, ranked: GroupRanks, runs: list[Run]) -> None:
    """The runs of other sources get no figures here, but they are rivals like any other."""
    entrants, leaders = set(), set()
    entered: dict[str, list[Run]] = {}  # the runs that this source gave, the best first
    for run in runs:
        entrants.add(entrant := run.entrant)
        if ranked.ranks[run.digest] == 1:
            leaders.add(entrant)
        if source in [row.source for row in run.ingests]:
            entered.setdefault(entrant, []).append(run)
    if not entered:
        return

    view, row = runs[0].view, runs[0].row
    scope = GroupConditions(view.gpu(row), row.environment, row.protocol)
    board.samples.setdefault(scope, row)
    board.groups[scope] += 1
    board.awaited.update(_unregistered(view, [row.environment]))
    board.of(scope, "entered").update(entered.keys())
    _add_scores(board, scope, entered)
    if has_rivals := len(entrants) > 1:
        board.rivalled[scope] += 1
        board.of(scope, "rivalled").update(entered.keys())

    for entrant in leaders & entered.keys():
        firsts = [run for run in entered[entrant] if ranked.ranks[run.digest] == 1]
        if has_rivals and firsts:
            for figure in _kinds_of_win(firsts, is_tied=len(leaders) > 1):
                board.of(scope, figure)[entrant] += 1
            rerun = (run.row.implementation for run in firsts if run.reruns)
            board.awaited.update(_unregistered(view, rerun))
        if (holder := ranked.holder) and any(run.digest == holder.run for run in firsts):
            board.records.setdefault(entrant, set()).add(HeldRecord(holder.observed, holder.run))


def _kinds_of_win(firsts: list[Run], *, is_tied: bool) -> Iterator[Figure]:
    """It is one win, however many of the entrant's runs share the first rank."""
    yield "wins"
    if is_tied:
        yield "tied_wins"
    if any(run.reruns and run.level in ("verified", "replicated") for run in firsts):
        yield "verified_wins"
    if any(run.flags for run in firsts):
        yield "flagged_wins"


def _add_scores(board: Scoreboard, scope: GroupConditions, entered: dict[str, list[Run]]) -> None:
    """Each entrant's is that of its best run. Of several with that value, the first recorded."""
    scored, sums = board.of(scope, "scored"), board.of(scope, "score")
    for entrant, own in entered.items():
        score = own[0].row.figures().get(SCORE)
        if isinstance(score, (int, float)) and 0 <= score <= _LARGEST_SCORE:
            scored[entrant] += 1
            sums[entrant] += round(score * SCORE_UNITS)


def _unregistered(view: View, digests: Iterable[str | None]) -> Iterator[str]:
    return (digest for digest in digests if digest and not view.registration(digest))
