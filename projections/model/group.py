"""One comparison group in one view: its runs, ranks and records."""

from collections.abc import Container, Iterator
from functools import cached_property
from itertools import chain, groupby

from ledger.base import times
from ledger.manifests import identity
from projections.answers import Measured, Record, RunSummary
from projections.model import beside_level, ranking, reach, setup, subjects, variants
from projections.model.evidence import LEVELS
from projections.model.group_ranks import ranks_of
from projections.model.measured import Measurements
from projections.model.run import Run
from projections.model.view import View
from projections.tables.columns import Ingest, Rankable

_READ_WHOLE = 256  # runs; to list a group up to this size, all its rows are read at once


class Group:
    def __init__(self, view: View, group_id: str) -> None:
        self.view, self.id = view, group_id
        self.trust = beside_level.trust(view)
        self._runs: dict[str, Run] = {}
        self._ranked = found = ranks_of(view, group_id)
        self.rows, self.corrected = found.rows, found.corrected
        self.eligible, self.ranks = found.eligible, found.ranks
        self.holder = found.holder  # of the best runs, the first observed
        self.uses_intervals = found.uses_intervals

    @property
    def by_implementation(self) -> dict[str, list[Rankable]]:
        return self._ranked.by_implementation

    def run(self, digest: str) -> Run:
        if digest not in self._runs:
            self._runs[digest] = Run(self.view, self.view.ingests_of(digest))
        return self._runs[digest]

    def read_whole(self) -> None:
        """Read the runs in two queries, in place of several for each. It changes no answer."""
        if len(self._runs) == len(self.rows):
            return
        ingests: dict[str, list[Ingest]] = {}
        for row in self.view.ingests_in(self.id):
            ingests.setdefault(row.run, []).append(row)
        named = {mention.run for mention in reach.mentions_in_group(self.view, self.id)}
        for digest, rows in ingests.items():
            self._runs[digest] = Run(self.view, rows, untouched=digest not in named)

    def in_order(self, leaving_out: Container[str] = ()) -> Iterator[Run]:
        """By rank; in a tie by evidence, then the newer, then the digest. The unranked last."""
        if len(self.rows) <= _READ_WHOLE:
            self.read_whole()
        ties = (tie for _, tie in groupby(self.ranks, self.ranks.get))
        for tie in chain(ties, [(run for run in self.rows if run not in self.ranks)]):
            runs = [self.run(run) for run in tie if run not in leaving_out]
            if len(runs) > 1:
                runs.sort(key=lambda run: (-LEVELS.index(run.level), -run.row.observed, run.digest))
            yield from runs

    @cached_property
    def first(self) -> Ingest:
        return self.run(next(iter(self.rows))).row

    @cached_property
    def comparison_key(self) -> str | None:
        return comparison_key(self.view, self.first)

    @cached_property
    def operation(self) -> str | None:
        """The name of the operation, or of the model that is served."""
        return subjects.operation_name(self.view, self.first)

    @cached_property
    def variant(self) -> str | None:
        return variants.variant(self.view, self.first)

    @cached_property
    def workload(self) -> str | None:
        return setup.title_of(self.view, self.first.workload)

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
            variant=self.variant,
            project=run.known("project"),
            solution=run.known("solution"),
            source=row.source,
            external_id=run.known("external_id"),
            source_metrics=row.figures(),
            entry=row.entry,
            measured=_measured(run) if run.reruns else None,
            trust=self.trust,
            **beside_level.doubts(run),
        )

    def sample(self) -> RunSummary:
        """Any one run, from which the group can be titled."""
        return self.summary(self.run(self.first.run))

    def records(self, *, retracted: bool = False) -> list[Record]:
        """Record history. With `retracted`, also the runs that led until they were retracted."""
        rows = [self.run(row.run).row for row in ranking.records(self.eligible)]
        if retracted:
            rows += self._fallen_leaders(rows)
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
                    variant=self.variant,
                    evidence=run.level,
                    flags=list(run.flags),
                    retracted=bool(run.retraction),
                    trust=self.trust,
                    **beside_level.doubts(run),
                )
            )
            standing = standing if run.retraction else row
        return history

    def _fallen_leaders(self, leaders: list[Ingest]) -> list[Ingest]:
        """Retracted runs that beat every standing run observed before them."""
        runs = [self.run(digest) for digest in self.corrected]
        return [
            run.row
            for run in runs
            if run.reasons in (["RETRACTED"], ["RETRACTED", "BARRED"])
            and run.row in ranking.records([*leaders, run.row])
        ]


def _measured(run: Run) -> Measured | None:
    found = Measurements.of(run)
    if not (values := found.values) and not found.failed:
        return None
    return Measured(
        value=found.typical,
        low=min(values, default=None),
        high=max(values, default=None),
        reruns=len(values),
        runners=len(found.by_runner),
        failed=found.failed,
        typed=found.typed,
    )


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
