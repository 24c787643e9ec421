"""What is most worth rerunning: record holders that are disputed, contested or unverified."""

from heapq import nsmallest
from typing import Literal

from ledger.base.canonical import Json
from projections.answers import RunSummary, Task
from projections.detail import artifacts
from projections.run import Run
from projections.search import Filters, select
from projections.view import View


def queue(view: View, filters: Filters, limit: int) -> list[Task]:
    """Doubt first, then runs whose source is at hand, then those that beat the most rivals."""

    def urgency(candidate: tuple[RunSummary, int, bool]) -> tuple[int, ...]:
        run, rivals, traced = candidate
        doubts = (flag not in run.flags for flag in ("disputed", "contested", "faster_than_bound"))
        return *doubts, not traced, -rivals, -run.entry

    candidates = (
        (group.summary(run), len(group.eligible) - 1, _source(run) == "held")
        for group, runs in select(view, filters)
        for run in runs
        if group.ranks.get(run.digest) == 1 and (run.flags or not run.support[1])
    )
    return [_task(view, run, rivals) for run, rivals, _ in nsmallest(limit, candidates, urgency)]


def software(environment: Json | None) -> dict[str, str]:
    """An environment's software, as names and versions."""
    found = dict(environment["spec"].get("software", {})) if environment else {}
    framework, libraries = found.pop("framework", None), found.pop("libraries", {})
    return {
        **({framework["name"]: framework["version"]} if framework else {}),
        **libraries,
        **found,
    }


def declarations(protocol: Json | None) -> list[str]:
    """The options that a run's traces were ingested with, which a rerun's must repeat."""
    spec = protocol["spec"] if protocol else {}
    if not spec.get("comparability", {}).get("family", "").endswith("_trace"):
        return []
    version, locked = (
        spec["harness"].get("version"),
        spec.get("devicePolicy", {}).get("clocksLocked"),
    )
    options = [f"--harness-version={version}"] if version else []
    return options if locked is None else [*options, f"--clocks={'' if locked else 'un'}locked"]


def _task(view: View, summary: RunSummary, rivals: int) -> Task:
    run = Run.find(view, summary.digest)
    assert run
    return Task(
        run=summary,
        why=[*run.flags, *([] if run.support[1] else ["unverified"])],
        rivals=rivals,
        software=software(view.manifest(run.row.environment)),
        declare=declarations(view.manifest(run.row.protocol)),
        source=_source(run),
        public=_solution(run) == "public",
    )


def _solution(run: Run) -> str | None:
    bodies = [run.view.body(row.entry) for row in run.ingests]
    return next((a.held for a in artifacts(run, bodies, None) if a.role == "solution"), None)


def _source(run: Run) -> Literal["held", "digest_only", "unknown"]:
    if _solution(run) in ("public", "private"):
        return "held"
    implementation = run.view.registration(run.row.implementation)
    return "digest_only" if implementation and implementation.sourced else "unknown"
