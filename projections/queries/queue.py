"""What is most worth rerunning: record holders that are flagged, unverified or have a caveat."""

from heapq import nsmallest
from typing import Literal

from ledger.manifests.identity import software_of
from projections.answers import Task
from projections.model.group import Group
from projections.model.run import Run
from projections.model.view import View
from projections.queries.conditions import declarations
from projections.queries.detail import artifacts
from projections.queries.search import Filters, select

_HELD = ("public", "private")


def queue(view: View, filters: Filters, limit: int) -> list[Task]:
    """Doubt first, then runs whose source is at hand, then those that beat the most rivals.

    A record is left out while a bar would cover its rerun, which could then change nothing.
    """

    def urgency(candidate: tuple[Group, Run]) -> tuple[int, ...]:
        group, run = candidate
        doubts = (flag not in run.flags for flag in ("disputed", "contested", "faster_than_bound"))
        return *doubts, _solution(run) not in _HELD, -len(group.eligible), -run.row.entry

    candidates = (
        (group, run)
        for group, runs in select(view, filters)
        for run in runs
        if group.ranks.get(run.digest) == 1
        and (run.flags or run.caveats or not run.support[1])
        and view.bars.entry_barring_new_reruns(view, run.row.protocol) is None
    )
    return [_task(group, run) for group, run in nsmallest(limit, candidates, urgency)]


def _task(group: Group, run: Run) -> Task:
    view, solution = run.view, _solution(run)
    return Task(
        run=group.summary(run),
        why=[*run.flags, *run.caveats, *([] if run.support[1] else ["unverified"])],
        rivals=len(group.eligible) - 1,
        software=software_of(view.manifest(run.row.environment)),
        declare=declarations(view.manifest(run.row.protocol)),
        source="held" if solution in _HELD else _source_not_held(run),
        public=solution == "public",
    )


def _solution(run: Run) -> str | None:
    if run.has_no_code:
        return None
    bodies = [run.view.body(row.entry) for row in run.ingests]
    return next((a.held for a in artifacts(run, bodies, None) if a.role == "solution"), None)


def _source_not_held(run: Run) -> Literal["digest_only", "unknown"]:
    implementation = run.view.registration(run.row.implementation)
    return "digest_only" if implementation and implementation.sourced else "unknown"
