"""KernelBench's `eval_results.json` and `baseline_time_*.json`. Their times are in milliseconds.

A problem is known only by its level and number, and its sizes have changed under the same names.
So the problem set's version is part of the problem. Where the version or the level is not
declared, the file's own digest takes its place, and the file shares no group with any other.
The same file with more declared supersedes those runs.
"""

import re
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from ledger.base.canonical import Json, canonical, present
from ledger.base.errors import BadInput
from ledger.base.units import unit_token
from ledger.manifests import gpus
from ledger.manifests.identity import Manifest
from ledger.manifests.kinds import make_manifest
from ledger.sources.constants import Constants, maps_a_table
from ledger.sources.items import Invalid, Item, Located, Notice, Placing, Register, Result
from ledger.sources.kernelbench.rows import (
    PROBLEM,
    ResultRow,
    Statistics,
    Survey,
    holds_rows,
    rows_of,
    survey_of,
)
from ledger.sources.large import content_id
from ledger.sources.reading import Reading, Undeclared
from ledger.sources.tables.manifests import (
    environment_of,
    implementation_of,
    problem_of,
    protocol_of,
)
from ledger.sources.values import clip, duration, measured, slug

PARSER = "kernelbench/1"
SOURCE = "kernelbench"

_LEVEL = re.compile(r"(?:kernelbench)?[ _/-]*(?:level|l)?[ _-]*([0-9]{1,9})", re.IGNORECASE)


class _Problem(NamedTuple):
    """A row's problem and id, which depend on the level and version that are known."""

    name: str
    operation: Manifest
    workload: Manifest
    protocol: Manifest
    external_id: str


def is_results(reading: Reading) -> bool:
    if maps_a_table(reading.declared) or len(reading.sample) != 1:
        return False
    return holds_rows(reading.sample[0][1])


def read(reading: Reading) -> Iterator[Located]:
    document = reading.only_object("KernelBench's results")
    survey = survey_of(row for _, row in rows_of(document) if isinstance(row, ResultRow))
    file = _RunMaker(
        Constants(reading.declared), reading.declared.clocks, content_id(document), survey
    )
    for place, row in rows_of(document):
        item: Item
        try:
            item = file.result(row) if isinstance(row, ResultRow) else row
        except BadInput as error:
            item = Invalid(str(error))
        yield place, item
    yield from (("", Notice(text)) for text in file.notices())
    yield from file.constants.unused()


def _level_name(text: str) -> str:
    """`1`, `L1` and `level 1` are all `level1`, as a baseline spells it."""
    found = _LEVEL.fullmatch(text)
    return f"level{int(found[1])}" if found else text


class _RunMaker:
    """What all of a file's rows share."""

    def __init__(
        self, constants: Constants, clocks: str | None, own_id: str, survey: Survey
    ) -> None:
        """Raises Undeclared."""
        self.constants, self._own_id = constants, own_id
        self._has_samples, self._excessive = survey.has_samples, survey.excessive
        constants.require(
            "a KernelBench file",
            implementation="MODEL" if self._has_samples else "eager",
            observed_at="YYYY-MM-DD",
            **({} if survey.gpus or not survey.has_rows else {"gpu": "NAME"}),
        )
        if unit_token(constants.get("unit") or "ms") != "ms":
            raise Undeclared("KernelBench's times are in ms; leave out --constant unit")
        # A failed row may name no GPU.
        self._only_gpu = next(iter(survey.gpus)) if len(survey.gpus) == 1 else None
        self._observed_at = constants.observed_at()
        self._version = constants.get("harness_version")
        self._level = constants.get("operation") if self._has_samples else None
        self._harness, self._clocks = constants.get("harness") or "KernelBench", clocks

    def result(self, row: ResultRow) -> Result:
        constants = self.constants
        problem, operation, workload, protocol, external_id = self._problem(
            row, self._level, self._version
        )
        gpu = gpus.real_name(row.statistics.hardware or self._only_gpu, constants.get("gpu"))
        if not gpu:
            raise BadInput("it names no GPU, and the file has several; add --gpu NAME")
        entrant = constants["implementation"]
        solution = entrant if row.sample is None else f"{entrant} sample {row.sample}"
        parts = {
            "implementation": implementation_of(
                operation.digest, solution, constants.get("version")
            ),
            "workload": workload,
            "protocol": protocol,
            "environment": environment_of(gpu, ()),
        }
        timing = _timing(row.statistics) if row.status == "passed" else None
        figures = present(
            std_ms=measured(row.statistics.std) if timing else None,
            excessive_speedup=1 if row.is_excessive else None,
        )
        spec = present(
            **{f"{part}Digest": manifest.digest for part, manifest in parts.items()},
            status=row.status,
            timing=timing,
            observedAt=self._observed_at,
            sourceNative=present(
                source=SOURCE,
                benchmark=clip(problem),
                externalId=external_id,
                metrics=figures or None,
            ),
        )
        names = (clip(row.problem.removesuffix(".py")),) if "_" in row.problem else ()
        title = clip(" · ".join((solution, f"KernelBench {problem}", *names)))
        return Result(
            make_manifest("BenchmarkRun", slug(title), spec, title=title),
            PARSER,
            parts=[Register(operation, names), *map(Register, parts.values())],
            source=constants.get("source") or SOURCE,
            external_id=external_id,
            project=clip(constants.get("project") or entrant),
            solution=clip(entrant),
            replaces=tuple(self._with_less_declared(row)),
        )

    def _problem(self, row: ResultRow, level: str | None, version: str | None) -> _Problem:
        constants = self.constants
        if not (number := PROBLEM.fullmatch(row.problem)):
            raise BadInput(f"{clip(row.problem, 60)!r} does not begin with a problem's number")
        level = row.level or level
        name = " ".join(filter(None, (level and _level_name(level), f"problem {int(number[1])}")))
        settings = present(
            set=version if version and level else f"file {self._own_id}",
            precision=constants.get("mode"),
        )
        operation, workload = problem_of(SOURCE, f"KernelBench {name}", canonical(settings))
        protocol = protocol_of(self._harness, version, "mean", self._clocks)
        run_name = constants.get("external_id") or constants["implementation"]
        external_id = f"{run_name}/{name}" + ("" if row.sample is None else f"/{row.sample}")
        return _Problem(name, operation, workload, protocol, external_id)

    def _with_less_declared(self, row: ResultRow) -> Iterator[Placing]:
        """Each of these workloads holds the file's digest, so it has no other file's runs."""
        for less in dict.fromkeys(product((None, self._level), (None, self._version))):
            if less != (self._level, self._version):
                problem = self._problem(row, *less)
                yield Placing(problem.external_id, problem.workload.digest, problem.protocol.digest)

    def notices(self) -> Iterator[str]:
        lacking = [] if self._version else ["--harness-version PROBLEM_SET"]
        if self._has_samples and not self._level:
            lacking.append("--constant operation=LEVEL")
        if lacking:
            yield (
                "these KernelBench runs share no group with any other file's, since the same "
                "problem number can mean different problems. If this file grows or changes, "
                "ingesting it adds all of its results again. To compare files, add "
                f"{' '.join(lacking)}"
            )
        if self._excessive:
            yield (
                "KernelBench found a speedup of over 10x, which may be a cheat, in problem "
                f"{clip(', '.join(self._excessive))}; those runs are flagged excessive_speedup"
            )


def _timing(statistics: Statistics) -> Json | None:
    """None for a correct sample that was not timed. It is kept, and not ranked."""
    if not (mean := duration(statistics.mean, "ms")):
        return None
    latency = present(
        mean=mean, minimum=duration(statistics.min, "ms"), maximum=duration(statistics.max, "ms")
    )
    return present(
        primaryStatistic="mean", samples=statistics.num_trials or None, latencyNs=latency
    )
