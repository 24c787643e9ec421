"""KernelBench's `eval_results.json` and `baseline_time_*.json`. Their times are in milliseconds.

A problem is known only by its level and number, and its sizes have changed under the same names.
So the problem set's version is part of the problem. Where the version or the level is not
declared, the file's own digest takes its place, and the file shares no group with any other.
The same file with more declared supersedes those runs.

Error texts quote private paths and host names. They decide a run's status, and are not kept.
"""

import re
from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

from pydantic import AliasChoices, Field

from ledger.base.canonical import Json, canonical, present
from ledger.base.errors import BadInput
from ledger.base.model import validated
from ledger.base.units import unit_token
from ledger.manifests import gpus
from ledger.manifests.identity import Manifest
from ledger.manifests.kinds import make_manifest
from ledger.sources.constants import Constants, maps_a_table
from ledger.sources.items import Invalid, Item, Located, Notice, Placing, Register, Result, Skipped
from ledger.sources.reading import Reading, Undeclared
from ledger.sources.tables.manifests import (
    environment_of,
    implementation_of,
    problem_of,
    protocol_of,
)
from ledger.sources.values import Foreign, clip, content_id, duration, measured, slug

PARSER = "kernelbench/1"
SOURCE = "kernelbench"

_LEVEL = re.compile(r"(?:kernelbench)?[ _/-]*(?:level|l)?[ _-]*([0-9]{1,9})", re.IGNORECASE)
_PROBLEM = re.compile(r"([0-9]{1,9})(?:_.*)?")  # "19", or a baseline's "19_ReLU.py"
# What the keys and texts of a failed sample's `metadata` say. The first that fits decides.
_FAILURES = (
    ("compilation_error", "compile_error"),
    ("out of memory", "resource_exceeded"),
    ("timed out", "timeout"),
    ("shape mismatch", "incorrect_shape"),
    ("error", "runtime_error"),  # a CUDA error has `compiled: false`, though the kernel ran
    ("correctness_issue", "incorrect_numerical"),
)


class _Statistics(Foreign):
    mean: Any = None
    std: Any = None
    min: Any = None
    max: Any = None
    num_trials: int | None = Field(None, ge=0)
    hardware: str | None = None


class _Sample(Foreign):
    correctness: bool = Field(validation_alias=AliasChoices("correctness", "ok"))
    compiled: bool = True
    sample_id: int | None = None
    runtime: Any = None
    runtime_stats: _Statistics | None = None
    metadata: dict[str, Any] | None = None


class _Row(NamedTuple):
    """A generated sample, or a baseline."""

    problem: str  # as the file names it
    status: str
    statistics: _Statistics
    level: str | None = None  # only a baseline has one
    sample: int | None = None  # and only a sample has one
    is_excessive: bool = False  # the harness found it over ten times as fast as the reference


class _Problem(NamedTuple):
    """A row's problem and id, which depend on the level and version that are known."""

    name: str
    operation: Manifest
    workload: Manifest
    protocol: Manifest
    external_id: str


_Rows = list[tuple[str, _Row | Invalid | Skipped]]


def is_results(reading: Reading) -> bool:
    if maps_a_table(reading.declared) or len(reading.sample) != 1:
        return False
    document = reading.sample[0][1]
    return isinstance(document, dict) and any(
        _holds_samples(key, value) or _holds_baselines(key, value)
        for key, value in document.items()
    )


def _holds_samples(key: str, value: Any) -> bool:
    first = value[0] if isinstance(value, list) and value else value
    has_verdict = isinstance(first, dict) and ("correctness" in first or "ok" in first)
    return bool(_PROBLEM.fullmatch(key)) and has_verdict and "runtime" in first


def _holds_baselines(key: str, value: Any) -> bool:
    if not (key.startswith("level") and isinstance(value, dict)):
        return False
    return any(isinstance(each, dict) and "num_trials" in each for each in value.values())


def read(reading: Reading) -> Iterator[Located]:
    document = reading.only_object("KernelBench's results")
    rows = list(_rows(document))
    file = _File(Constants(reading.declared), reading.declared.clocks, content_id(document), rows)
    for place, row in rows:
        item: Item
        try:
            item = file.result(row) if isinstance(row, _Row) else row
        except BadInput as error:
            item = Invalid(str(error))
        yield place, item
    yield from (("", Notice(text)) for text in file.notices())
    yield from file.constants.unused()


def _rows(document: Json) -> Iterator[tuple[str, _Row | Invalid | Skipped]]:
    for key, value in document.items():
        if key.startswith("level") and isinstance(value, dict):
            for problem, statistics in value.items():
                yield f"{key}, {problem}", _baseline(key, problem, statistics)
        elif value == []:
            yield f"problem {key}", Skipped("problems with no samples")
        elif isinstance(value, list):
            for index, sample in enumerate(value):
                yield f"problem {key}, item {index + 1}", _sample(key, index, sample)
        else:  # older files have one sample for each problem
            yield f"problem {key}", _sample(key, 0, value)


def _baseline(level: str, problem: str, value: Any) -> _Row | Invalid | Skipped:
    try:
        statistics = validated(_Statistics, {} if value is None else value)
    except BadInput as error:
        return Invalid(str(error))
    if not duration(statistics.mean, "ms"):
        return Skipped("baselines that have no time")
    return _Row(problem, "passed", statistics, level=level)


def _sample(problem: str, index: int, value: Any) -> _Row | Invalid | Skipped:
    if value is None:
        return Skipped("problems with no samples")
    try:
        sample = validated(_Sample, value)
    except BadInput as error:
        return Invalid(str(error))
    metadata, statistics = sample.metadata or {}, sample.runtime_stats or _Statistics()
    if sample.runtime is not None:
        statistics.mean = sample.runtime
    if not statistics.hardware and isinstance(metadata.get("hardware"), str):
        statistics.hardware = metadata["hardware"]
    return _Row(
        problem,
        _status(sample),
        statistics,
        sample=index if sample.sample_id is None else sample.sample_id,
        is_excessive=metadata.get("excessive_speedup") in (True, "True", "true"),
    )


def _status(sample: _Sample) -> str:
    if sample.compiled and sample.correctness:
        return "passed"
    said = str(sample.metadata).lower()
    otherwise = "incorrect_numerical" if sample.compiled else "compile_error"
    return next((status for words, status in _FAILURES if words in said), otherwise)


def _level_name(text: str) -> str:
    """`1`, `L1` and `level 1` are all `level1`, as a baseline spells it."""
    found = _LEVEL.fullmatch(text)
    return f"level{int(found[1])}" if found else text


class _File:
    """What all of a file's rows share."""

    def __init__(self, constants: Constants, clocks: str | None, own_id: str, rows: _Rows) -> None:
        """Raises Undeclared."""
        self.constants, self._own_id = constants, own_id
        self._rows = [row for _, row in rows if isinstance(row, _Row)]
        self._has_samples = any(row.level is None for row in self._rows)
        named = {row.statistics.hardware for row in self._rows if row.statistics.hardware}
        constants.require(
            "a KernelBench file",
            implementation="MODEL" if self._has_samples else "eager",
            observed_at="YYYY-MM-DD",
            **({} if named or not self._rows else {"gpu": "NAME"}),
        )
        if unit_token(constants.get("unit") or "ms") != "ms":
            raise Undeclared("KernelBench's times are in ms; leave out --constant unit")
        self._only_gpu = named.pop() if len(named) == 1 else None  # failed rows may name none
        self._observed_at = constants.observed_at()
        self._version = constants.get("harness_version")
        self._level = constants.get("operation") if self._has_samples else None
        self._harness, self._clocks = constants.get("harness") or "KernelBench", clocks

    def result(self, row: _Row) -> Result:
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

    def _problem(self, row: _Row, level: str | None, version: str | None) -> _Problem:
        constants = self.constants
        if not (number := _PROBLEM.fullmatch(row.problem)):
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

    def _with_less_declared(self, row: _Row) -> Iterator[Placing]:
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
                "these KernelBench runs share no group with any other file's, since problems of "
                "one number differ. A file that has grown or changed is another file, and adds all "
                f"of its results again. To compare files, add {' '.join(lacking)}"
            )
        if excessive := [clip(row.problem, 20) for row in self._rows if row.is_excessive]:
            yield (
                "KernelBench found a speedup of over 10x, which may be a cheat, in problem "
                f"{clip(', '.join(excessive))}; those runs are flagged excessive_speedup"
            )


def _timing(statistics: _Statistics) -> Json | None:
    """None for a correct sample that was not timed. It is kept, and not ranked."""
    if not (mean := duration(statistics.mean, "ms")):
        return None
    latency = present(
        mean=mean, minimum=duration(statistics.min, "ms"), maximum=duration(statistics.max, "ms")
    )
    return present(
        primaryStatistic="mean", samples=statistics.num_trials or None, latencyNs=latency
    )
