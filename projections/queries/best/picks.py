"""The runs of one group that are worth naming. All are ranked, so none failed or was withdrawn."""

from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from ledger.manifests.identity import software_of
from projections.answers import BestGroup, Near, Pick
from projections.model import folding, ranking, reach, setup, subjects
from projections.model.evidence import LEVELS
from projections.model.group import Group
from projections.model.run import Run
from projections.queries.best.cases import GroupCase
from projections.queries.best.code import code_of
from projections.queries.search import Search
from projections.tables.lists import AMONG, json_list


class Choice(NamedTuple):
    """A group, and the fastest of its runs that the query allows."""

    group: Group
    run: Run
    near: Near | None = None


def choose(search: Search, case: GroupCase) -> Choice | None:
    group = Group(search.view, case.row.grp)
    run = fastest_of(group, search.runs_in(group)) if group.holder else None
    return Choice(group, run) if run else None


def leader_of(group: Group) -> Choice | None:
    return Choice(group, group.run(group.holder.run)) if group.holder else None


def fastest_of(group: Group, by_rank: Iterable[Run]) -> Run | None:
    """Of runs in the order of rank, the ranked one with the best value. It reads one tie.

    Runs whose intervals overlap share a rank, so the first is not always the one. Of equal values
    the first observed counts, as for a record.
    """
    for rank, tie in groupby(by_rank, lambda run: group.ranks.get(run.digest)):
        return None if rank is None else min(tie, key=_speed)
    return None


def _speed(run: Run) -> tuple[float, int, str]:
    return ranking.cost(run.row), run.row.observed, run.digest


def has_source_and_license(run: Run) -> bool:
    implementation = run.view.registration(run.row.implementation)
    return bool(implementation and implementation.sourced and implementation.license)


def best_group(choice: Choice) -> BestGroup:
    group, chosen, near = choice
    assert group.holder
    view, row, fastest = group.view, chosen.row, group.run(group.holder.run)
    made: dict[str, Pick] = {}  # one run often has several parts

    def pick(run: Run) -> Pick:
        if run.digest not in made:
            made[run.digest] = Pick(
                run=group.summary(run),
                gap=(run.row.value or 0) / (fastest.row.value or 1) - 1,
                passes=folding.passes(group, run.digest),
                code=code_of(run),
            )
        return made[run.digest]

    def pick_among(runs: Iterable[Run]) -> Pick | None:
        run = fastest_of(group, runs)
        return pick(run) if run else None

    unflagged = (run for run in group.in_order() if not run.flags)
    return BestGroup(
        group=group.id,
        comparison_key=group.comparison_key,
        operation=group.operation,
        workload=group.workload,
        axes=subjects.axes(view, row),
        dtypes=subjects.dtypes(view, row),
        gpu=view.gpu(row),
        protocol=row.protocol,
        protocol_title=setup.title_of(view, row.protocol),
        environment=row.environment,
        software=software_of(view.manifest(row.environment)),
        higher_is_better=ranking.sign(row) < 0,
        ranked=len(group.ranks),
        best=chosen.digest,
        chosen=pick(chosen),
        fastest=pick(fastest),
        verified=pick_among(_verified(group)),
        licensed=pick_among(_licensed(group)),
        unflagged=pick_among(unflagged) if fastest.flags else None,
        near=near,
    )


def _verified(group: Group) -> Iterable[Run]:
    """Those that are verified or better, by rank. No run without a rerun is read."""
    rerun = map(group.run, reach.rerun_among(group.view, group.ranks))
    return (run for run in rerun if LEVELS.index(run.level) >= LEVELS.index("verified"))


def _licensed(group: Group) -> Iterable[Run]:
    """Those whose source and licence are known, by rank. One query rules out the unlicensed."""
    sql = f"SELECT digest FROM manifests WHERE digest {AMONG} AND license IS NOT NULL"
    implementations = json_list(group.by_implementation)
    licensed = {digest for (digest,) in group.view.query(sql, (implementations,))}
    runs = (group.run(run) for run in group.ranks if group.rows[run].implementation in licensed)
    return filter(has_source_and_license, runs)
