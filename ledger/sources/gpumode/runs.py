"""The runs of one entry to a board, whichever shape it came in."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ledger.base.canonical import Json, digest, present
from ledger.manifests.identity import Manifest
from ledger.manifests.kinds import make_manifest
from ledger.sources.definitions import input_dtypes
from ledger.sources.gpumode import naming
from ledger.sources.gpumode.cases import MeasuredCase
from ledger.sources.gpumode.problems import BoardWorkload, own_case, own_suite
from ledger.sources.items import Register, Result
from ledger.sources.values import clip, slug

SOURCE = "gpumode-kernelbot"
_AT_THAT_TIME = "the ledger did not hold the board's problem"


@dataclass
class BoardEntry:
    """A submission, or a solution that someone measured and named."""

    parser: str
    name: str  # as titles show it: `submission 30771`
    version: str  # as its digest has it: `submission-30771`
    environment: Manifest
    observed_at: str
    source: str | None = SOURCE
    external_id: str | None = None
    project: str | None = None
    solution: str | None = None
    code: Json | None = None  # its digest, file name and size
    provisional: bool = False
    score: float | None = None  # in seconds
    labels: dict[str, str] = field(default_factory=dict)
    _implementations: dict[str, Manifest] = field(default_factory=dict)  # by operation

    def score_run(self, workload: BoardWorkload, protocol: Manifest) -> Result:
        statistic = workload.manifest.spec["aggregation"]["statistic"]
        score = {"metric": "score", "unit": "s", "statistic": statistic, "value": self.score}
        return self._result(workload, protocol, None, {}, status="passed", measurements=[score])

    def case_run(self, workload: BoardWorkload, protocol: Manifest, case: MeasuredCase) -> Result:
        if case.failure:
            return self._result(workload, protocol, case.number, {}, status=case.failure)
        return self._result(
            workload,
            protocol,
            case.number,
            present(mean_ns=case.mean, best_ns=case.best),
            status="passed",
            timing=case.timing(),
            measurements=_spread(case),
        )

    def _result(
        self,
        workload: BoardWorkload,
        protocol: Manifest,
        case: int | None,
        figures: Json,
        **found: Any,
    ) -> Result:
        implementation = self._implementation(workload)
        native = present(
            source=SOURCE,
            benchmark=naming.benchmark_of(workload.board, case),
            externalId=self.external_id,
            metrics=figures | present(leaderboard_score_s=self.score) or None,
        )
        spec = present(
            implementationDigest=implementation.digest,
            workloadDigest=workload.manifest.digest,
            protocolDigest=protocol.digest,
            environmentDigest=self.environment.digest,
            observedAt=self.observed_at,
            sourceNative=native,
            **found,
        )
        title = naming.run_title(workload.board, self.name, case, is_own=bool(workload.why_own))
        parts = map(Register, (implementation, protocol, self.environment))
        return Result(
            make_manifest(
                "BenchmarkRun", slug(title), spec, title=title, labels=self.labels or None
            ),
            self.parser,
            parts=[*workload.parts(), *parts],
            source=self.source,
            external_id=self.external_id,
            project=self.project and clip(self.project),
            solution=self.solution and clip(self.solution),
            provisional=self.provisional,
        )

    def _implementation(self, workload: BoardWorkload) -> Manifest:
        operation, hardware = workload.operation, self.environment.spec["hardware"]
        if made := self._implementations.get(operation.digest):
            return made
        version = self.version if len(self.version) <= 100 else digest(self.version)
        spec = present(
            projectRevision={"version": version},
            operation={"specDigest": operation.digest},
            callable={"language": "python"},
            support={
                "hardwareArchitectures": [hardware["architecture"]],
                "productsTested": [hardware["product"]],
                "dtypes": input_dtypes(operation),
            },
            source=self.code,
            licensing={},
        )
        name, title = slug(f"kernelbot-{version}"), naming.entry_title(workload.board, self.name)
        made = make_manifest("ImplementationRevision", name, spec, title=title)
        self._implementations[operation.digest] = made
        return made


def _spread(case: MeasuredCase) -> list[Json] | None:
    """A report has only the standard error."""
    for statistic, value in (("std", case.std), ("standard_error", case.standard_error)):
        if value is not None:
            spread = {"metric": "latency", "unit": "ns", "statistic": statistic, "value": value}
            return [spread | present(sampleCount=case.samples)]
    return None


def as_own_problem(board: str, case: MeasuredCase | None) -> BoardWorkload:
    """The workload that a run had if it was ingested before its board's problem was."""
    return own_case(board, case.spec, _AT_THAT_TIME) if case else own_suite(board, _AT_THAT_TIME)


def caveats(workload: BoardWorkload, case: MeasuredCase | None) -> Iterator[str]:
    """What the figures of a run do not show."""
    if case and case.samples and case.samples <= 3:
        yield f"some means of {workload.board} rest on 3 samples or fewer"
    if not case and naming.times_last_case_only(workload.board):
        yield "the score of a *_v2 board is the time of its last case alone"
