"""The runs of harness output or a report. Neither names its board, author or date."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from statistics import geometric_mean

from ledger.base.errors import BadInput
from ledger.manifests import gpus
from ledger.manifests.identity import Manifest
from ledger.sources.constants import Constants, maps_a_table
from ledger.sources.gpumode import conditions, naming
from ledger.sources.gpumode.cases import MeasuredCase
from ledger.sources.gpumode.problems import BoardProblem
from ledger.sources.gpumode.runs import BoardEntry, as_own_problem, caveats
from ledger.sources.items import Invalid, Item, Located, Notice, Result, Skipped
from ledger.sources.reading import Reading, Undeclared

TESTS = Skipped("test cases, which have no times")
SECRET = Skipped("cases of the run with the secret seed; only the public one counts")
CHECK_FAILED = Skipped("cases of a run whose check failed")
_MODES = {"leaderboard": True, "ranked": True, "benchmark": False}  # whether it is ranked
_NO_MODE = Notice(
    "the file does not say its mode, so its cases are ranked with those of leaderboard runs. Say "
    "which it was with --constant mode=leaderboard or --constant mode=benchmark"
)


@dataclass
class HarnessRun:
    """The cases of one run of the harness, and what the text says about it."""

    is_complete: bool
    is_ranked: bool | None = None
    runner: str | None = None
    gpu: str | None = None
    cases: list[tuple[str, MeasuredCase | Skipped | Invalid]] = field(
        default_factory=list
    )  # with places

    def add(self, place: str, case: MeasuredCase | Skipped | Invalid) -> None:
        self.cases.append((place, case))


def may_be_text(reading: Reading) -> bool:
    return not maps_a_table(reading.declared)


class RunMaker:
    """Makes the runs of one file, with what its importer declared."""

    def __init__(self, reading: Reading, parser: str, what: str) -> None:
        """`what` names the kind of file in a message."""
        self._reading, self._parser, self._what = reading, parser, what
        self._constants = Constants(reading.declared)
        mode = self._constants.get("mode")
        if mode and mode.lower() not in _MODES:
            raise Undeclared(
                f"--constant mode={mode}: {what} has the mode leaderboard or benchmark"
            )
        self.is_ranked = _MODES[mode.lower()] if mode else None  # as declared
        self._version = self._constants.get("harness_version")

    def items(self, run: HarnessRun) -> Iterator[Located]:
        """Raises Undeclared, unless there is no run to make."""
        cases = [(place, case) for place, case in run.cases if isinstance(case, MeasuredCase)]
        yield from (
            (place, case) for place, case in run.cases if not isinstance(case, MeasuredCase)
        )
        if not cases:
            return
        is_ranked = self.is_ranked if run.is_ranked is None else run.is_ranked
        runner = self._runner(run)
        entry = self._entry(runner, names_runner=runner in conditions.OTHER_FLEETS)
        protocol = conditions.case_protocol(
            ranked=is_ranked is not False,
            version=self._version,
            clocks=self._reading.declared.clocks,
        )
        if is_ranked is None:
            yield "", _NO_MODE
        for place, case in cases:
            yield from ((place, item) for item in self._case_items(entry, protocol, case))
        if is_ranked and run.is_complete and len(cases) == len(run.cases):
            score_items = self._score_items(runner, [case for _, case in cases])
            yield from ((f"{cases[0][0]}, score", item) for item in score_items)

    @cached_property
    def _problem(self) -> BoardProblem:
        return BoardProblem(self._constants["operation"], self._reading.problems)

    def _runner(self, run: HarnessRun) -> str:
        """What was declared or the title says, unless the report names another model of GPU."""
        needed = {"operation": "BOARD", "implementation": "NAME", "observed_at": "DATE"}
        if not (run.runner or run.gpu):
            needed["gpu"] = "RUNNER"
        self._constants.require(self._what, **needed)
        said = self._constants.get("gpu") or run.runner or run.gpu or ""
        label = conditions.runner_named(said)
        product = conditions.product_of(label)
        if run.gpu and gpus.real_name(run.gpu, product) != product:
            return conditions.runner_named(run.gpu)
        return label

    def _entry(self, runner: str, *, names_runner: bool) -> BoardEntry:
        given = self._constants
        name = " ".join(filter(None, (given["implementation"], given.get("version"))))
        return BoardEntry(
            self._parser,
            name=name,
            version=name,
            environment=conditions.environment_of(runner, names_runner=names_runner),
            observed_at=given.observed_at(),
            source=given.get("source"),
            external_id=given.get("external_id"),
            project=given.get("project"),
            solution=name,
        )

    def _case_items(self, entry: BoardEntry, protocol: Manifest, case: MeasuredCase) -> list[Item]:
        problem = self._problem
        try:
            workload = problem.case(case.spec)
            result = entry.case_run(workload, protocol, case)
        except BadInput as error:
            return [Invalid(str(error))]
        result.with_less_known = partial(_on_own_problem, entry, problem.board, protocol, case)
        return [result, *workload.notices(), *map(Notice, caveats(workload, case))]

    def _score_items(self, runner: str, cases: list[MeasuredCase]) -> list[Item]:
        """The score that the board would give, where the ledger holds the board's suite."""
        if not self._problem.suite:
            return []
        workload = self._problem.whole()
        if (nanoseconds := _score(workload.board, workload.manifest, cases)) is None:
            why = "a score needs a time for each of the board's cases, and no extra cases"
            return [Notice(f"no score was computed for {workload.board}: {why}")]
        entry = replace(self._entry(runner, names_runner=True), score=nanoseconds / 1e9)
        protocol = conditions.score_protocol(
            workload.manifest.spec["aggregation"]["statistic"],
            version=self._version,
            clocks=self._reading.declared.clocks,
        )
        result = entry.score_run(workload, protocol)
        result.computed = True
        return [result, *map(Notice, caveats(workload, None))]


def _on_own_problem(
    entry: BoardEntry, board: str, protocol: Manifest, case: MeasuredCase
) -> list[Result]:
    return [entry.case_run(as_own_problem(board, case), protocol, case)]


def _score(board: str, suite: Manifest, cases: list[MeasuredCase]) -> float | None:
    """In nanoseconds. None unless the cases are the suite's: what is left is never averaged."""
    wanted = [case["axes"] for case in suite.spec["cases"]]
    if naming.times_last_case_only(board):
        wanted, cases = wanted[-1:], cases[-1:]
    elif suite.spec["aggregation"]["statistic"] != "geomean":
        return None
    means = [case.mean for case in cases if case.mean]
    if len(means) != len(cases) or [dict(case.spec.axes) for case in cases] != wanted:
        return None
    # Rounded, since an audit on another machine must get the same digits from its logarithms.
    return float(f"{geometric_mean(means):.10g}")
