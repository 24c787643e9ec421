"""One group's ranking, by its primary value, a figure of the source's, or what runners measured."""

from collections.abc import Iterable, Iterator
from itertools import groupby, islice

from ledger.base.errors import BadInput
from ledger.base.units import direction
from projections.answers import Lead, Ranking, RunSummary
from projections.model import folding, reach
from projections.model.group import Group
from projections.model.measured import Measurements, contest
from projections.model.ranking import Tie, dense_ranks, sign
from projections.model.run import Run
from projections.queries import unmeasured

_HIGHER_IS_BETTER = ("score", "speedup", "speedup_factor", "count")


def ranking(
    group: Group, by: str | None, limit: int | None, offset: int = 0, *, fold: bool = False
) -> Ranking:
    """With `fold`, one implementation has one row, and `limit` and `offset` count rows."""
    stop = None if limit is None else offset + limit
    in_order: Iterator[RunSummary]
    if by is None or by == "measured":
        in_order = map(group.summary, islice(_in_order(group, by, fold), offset, stop))
    else:
        by_figure = _by_figure([group.summary(run) for run in group.in_order()], by)
        in_order = islice(folding.folded(group, by_figure) if fold else by_figure, offset, stop)
    runs = list(in_order)
    failed = unmeasured.failed_beside(group)
    return Ranking(
        size=group.view.size,
        group=group.id,
        comparison_key=group.comparison_key,
        operation=group.operation,
        workload=group.workload,
        gpu=group.view.gpu(group.first),
        variant=group.variant,
        by=by,
        total=len(group.rows),
        trust=group.trust,
        runs=runs,
        lead=_lead(group),
        failed=_newest(failed, limit) if failed else [],
        failed_total=len(failed.rows) if failed else 0,
        measured_groups=[each.id for each in unmeasured.measured_beside(group.view, group.first)],
    )


def _newest(group: Group, limit: int | None) -> list[RunSummary]:
    rows = sorted(group.rows.values(), key=lambda row: (-row.observed, row.run))
    return [group.summary(group.run(row.run)) for row in rows[:limit]]


def _in_order(group: Group, by: str | None, fold: bool) -> Iterator[Run]:
    if by is None:
        return folding.folded_in_order(group) if fold else group.in_order()
    return folding.folded(group, _by_measured(group)) if fold else _by_measured(group)


def _by_measured(group: Group) -> Iterator[Run]:
    """The ranked runs that runners measured, and then all others in their usual order."""
    first = _best_measured_first(group, group.ranks)
    yield from first
    given = {run.digest for run in first}
    yield from (run for run in group.in_order() if run.digest not in given)


def _best_measured_first(group: Group, ranked: Iterable[str]) -> list[Run]:
    """Those of these runs that have a measured value. No run without a rerun is read."""
    runs = map(group.run, reach.rerun_among(group.view, ranked))
    costs = {run: sign(run.row) * value for run in runs if (value := Measurements.of(run).typical)}
    return sorted(costs, key=costs.__getitem__)


def _lead(group: Group) -> Lead | None:
    """Where several runs share the second rank, the lead is over the one that measured best."""
    ties = [list(tie) for _, tie in islice(groupby(group.ranks, group.ranks.get), 2)]
    if len(ties) < 2 or len(ties[0]) > 1:
        return None
    [digest], seconds = ties
    leader = group.run(digest)
    second = next(iter(_best_measured_first(group, seconds)), None) or group.run(seconds[0])
    ours, theirs = group.summary(leader), group.summary(second)
    if not (ours.value and theirs.value and (ours.measured or theirs.measured)):
        return None
    found = contest(leader, second)
    return Lead(
        leader=ours,
        second=theirs,
        margin=abs(theirs.value / ours.value - 1),
        verdict=found.verdict,
        rerun_passes=found.passes,
        runners=found.runners,
    )


def _by_figure(runs: list[RunSummary], by: str) -> list[RunSummary]:
    """Ranked by one of the source's own figures. Runs that lack it, or are ineligible, go last."""
    figures = {n for run in runs for n, v in run.source_metrics.items() if isinstance(v, float)}
    if by not in figures:
        raise BadInput(
            f"no run in this group has a figure called {by!r}; they have: "
            f"{', '.join(sorted(figures)) or 'none'}"
        )
    better = -1 if by.endswith(_HIGHER_IS_BETTER) else direction(by.rpartition("_")[2])
    if better is None:
        raise BadInput(f"the ledger does not know whether more or less {by} is better")
    ranks = dense_ranks(
        {
            run.digest: Tie(better * figure)
            for run in runs
            if run.eligible
            and isinstance(figure := run.source_metrics.get(by), float)
            and figure > 0
        }
    )
    return [
        run.model_copy(update={"rank": ranks.get(run.digest)})
        for run in sorted(runs, key=lambda run: ranks.get(run.digest, len(runs) + 1))
    ]
