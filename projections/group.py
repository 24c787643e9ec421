"""One comparison group in one view: its runs, ranks and records."""

from collections.abc import Iterator
from functools import cached_property

from ledger.base import times
from ledger.events.types import Type
from ledger.manifests import identity
from projections import ranking
from projections.answers import Record, RunSummary
from projections.evidence import LEVELS
from projections.rows import Ingest
from projections.run import Run
from projections.view import CORRECTIONS, View

_TOUCHES = """
    SELECT run, e.entry, type FROM ingests i JOIN entries e ON subject = run
        WHERE grp = ?1 AND +e.entry < ?2
    UNION ALL
    SELECT run, e.entry, type FROM ingests i JOIN entries e ON other = run
        WHERE grp = ?1 AND +e.entry < ?2
"""


class Group:
    def __init__(self, view: View, group_id: str) -> None:
        self.view, self.id = view, group_id
        self.ingests: dict[str, list[Ingest]] = {}
        for row in view.ingests("grp = ?", (group_id,)):
            self.ingests.setdefault(row.run, []).append(row)
        self.touches: list[tuple[str, int, Type]] = view.query(_TOUCHES, (group_id, view.size))
        self._touched = {run for run, _, _ in self.touches}
        self.corrected = {run for run, _, kind in self.touches if kind in CORRECTIONS}
        self._runs: dict[str, Run] = {}

    def run(self, digest: str) -> Run:
        if digest not in self._runs:
            untouched = digest not in self._touched
            self._runs[digest] = Run(self.view, self.ingests[digest], untouched=untouched)
        return self._runs[digest]

    @cached_property
    def eligible(self) -> list[Ingest]:
        return [
            rows[0]
            for digest, rows in self.ingests.items()
            if not ranking.exclusions(rows[0])
            and not (digest in self.corrected and self.run(digest).reasons)
        ]

    @cached_property
    def uses_intervals(self) -> bool:
        return not any(rows[0].native for rows in self.ingests.values())

    @cached_property
    def ties(self) -> list[list[Ingest]]:
        return ranking.ties(self.eligible, intervals=self.uses_intervals)

    @cached_property
    def ranks(self) -> dict[str, int]:
        return {row.run: rank for rank, tie in enumerate(self.ties, 1) for row in tie}

    @cached_property
    def holder(self) -> Ingest | None:
        """The run that holds the record: of the best, the first observed."""
        return min(self.eligible, key=lambda r: (ranking.cost(r), r.observed, r.run), default=None)

    def in_order(self) -> Iterator[Run]:
        """By rank; in a tie by evidence, then the newer, then the digest. The unranked last."""
        unranked = [rows[0] for run, rows in self.ingests.items() if run not in self.ranks]
        for tie in (*self.ties, unranked):
            runs = [self.run(row.run) for row in tie]
            if len(runs) > 1:
                runs.sort(key=lambda run: (-LEVELS.index(run.level), -run.row.observed, run.digest))
            yield from runs

    @cached_property
    def first(self) -> Ingest:
        return next(iter(self.ingests.values()))[0]

    @cached_property
    def comparison_key(self) -> str | None:
        return comparison_key(self.view, self.first)

    @cached_property
    def operation(self) -> str | None:
        """The name of the operation, or of the model that is served."""
        workload = self.view.registration(self.first.workload)
        named = self.view.registration((workload and workload.operation) or self.first.model)
        return named.title if named else self.first.benchmark

    @cached_property
    def workload(self) -> str | None:
        workload = self.view.registration(self.first.workload)
        return workload.title if workload else None

    def summary(self, run: Run) -> RunSummary:
        row, reasons = run.row, run.reasons
        metric, statistic, _ = row.metric.split(":") if row.unit else (None, None, None)
        return RunSummary(
            digest=run.digest,
            kind="serving" if row.serving else "kernel",
            title=row.title,
            status=row.status,
            value=row.value,
            unit=row.unit,
            metric=metric,
            statistic=statistic,
            group=self.id,
            comparison_key=self.comparison_key,
            rank=self.ranks.get(run.digest),
            eligible=not reasons,
            reasons=reasons,
            evidence=run.level,
            flags=list(run.flags),
            observed_at=times.iso(row.observed),
            operation=self.operation,
            workload=self.workload,
            gpu=self.view.gpu(row),
            project=run.known("project"),
            solution=run.known("solution"),
            source=row.source,
            external_id=run.known("external_id"),
            source_metrics=row.figures(),
            entry=row.entry,
        )

    def records(self, *, retracted: bool = False) -> list[Record]:
        """Record history. With `retracted`, also the runs that led until they were retracted."""
        rows = list(ranking.records(self.eligible))
        if retracted:
            rows += self._fallen_leaders()
            rows.sort(key=lambda row: (row.observed, row.run))
        history: list[Record] = []
        standing: Ingest | None = None
        for row in rows:
            run = self.run(row.run)
            history.append(
                Record(
                    group=self.id,
                    comparison_key=self.comparison_key,
                    run=row.run,
                    previous=standing.run if standing else None,
                    value=row.value or 0,
                    previous_value=standing.value if standing else None,
                    unit=row.unit or "",
                    observed_at=times.iso(row.observed),
                    title=row.title,
                    project=run.known("project"),
                    solution=run.known("solution"),
                    operation=self.operation,
                    workload=self.workload,
                    gpu=self.view.gpu(row),
                    evidence=run.level,
                    flags=list(run.flags),
                    retracted=bool(run.retraction),
                )
            )
            standing = standing if run.retraction else row
        return history

    def _fallen_leaders(self) -> list[Ingest]:
        """Retracted runs that beat every standing run observed before them."""
        runs = [self.run(digest) for digest in self.corrected if digest in self.ingests]
        leaders = list(ranking.records(self.eligible))
        return [
            run.row
            for run in runs
            if run.reasons == ["RETRACTED"] and run.row in ranking.records([*leaders, run.row])
        ]


def comparison_key(view: View, run: Ingest) -> str | None:
    """None until the manifests that it is made from are known."""
    if run.serving:
        model, traffic = view.manifest(run.model), view.manifest(run.workload)
        if not model or not traffic or (model["kind"], traffic["kind"]) != _SERVING_KINDS:
            return None
        spec = view.body(run.entry)["manifest"]["spec"]
        return identity.serving_key(spec, model["spec"], traffic["spec"])
    workload = view.registration(run.workload)
    if not (workload and workload.operation and workload.correctness):
        return None
    return identity.comparison_key(
        operation=workload.operation,
        workload=run.workload,
        protocol=run.protocol or "",
        environment=run.environment or "",
        correctness=workload.correctness,
        metric=run.metric,
    )


_SERVING_KINDS = ("ModelRevision", "ServingWorkload")
