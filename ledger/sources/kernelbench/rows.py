"""The layouts of KernelBench's files, brought to one kind of row.

Error texts quote private paths and host names. They decide a run's status, and are not kept.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from pydantic import AliasChoices, Field

from ledger.base.errors import BadInput
from ledger.base.model import validated
from ledger.sources.items import Invalid, Skipped
from ledger.sources.large import LIST, OBJECT, whole
from ledger.sources.values import Foreign, clip, duration

PROBLEM = re.compile(r"([0-9]{1,9})(?:_.*)?")  # "19", or a baseline's "19_ReLU.py"
_MOST_EXCESSIVE = 200  # problems; more than a notice has room for
# What the keys and texts of a failed sample's `metadata` say. The first that fits decides.
_FAILURES = (
    ("compilation_error", "compile_error"),
    ("out of memory", "resource_exceeded"),
    ("timed out", "timeout"),
    ("shape mismatch", "incorrect_shape"),
    ("error", "runtime_error"),  # a CUDA error has `compiled: false`, though the kernel ran
    ("correctness_issue", "incorrect_numerical"),
)


class Statistics(Foreign):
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
    runtime_stats: Statistics | None = None
    metadata: dict[str, Any] | None = None


class ResultRow(NamedTuple):
    """A generated sample, or a baseline."""

    problem: str  # as the file names it
    status: str
    statistics: Statistics
    level: str | None = None  # only a baseline has one
    sample: int | None = None  # and only a sample has one
    is_excessive: bool = False  # the harness found it over ten times as fast as the reference


class Survey(NamedTuple):
    """What must be known of all the rows before the first can be a run."""

    has_rows: bool
    has_samples: bool
    gpus: set[str]  # two at most, which is enough to know that there are several
    excessive: list[str]  # the first problems with an excessive speedup


def holds_rows(document: Any) -> bool:
    return isinstance(document, OBJECT) and any(
        _holds_samples(key, value) or _holds_baselines(key, value)
        for key, value in document.items()
    )


def _holds_samples(key: str, value: Any) -> bool:
    first = value[0] if isinstance(value, LIST) and value else value
    has_verdict = isinstance(first, OBJECT) and ("correctness" in first or "ok" in first)
    return bool(PROBLEM.fullmatch(key)) and has_verdict and "runtime" in first


def _holds_baselines(key: str, value: Any) -> bool:
    if not (key.startswith("level") and isinstance(value, OBJECT)):
        return False
    return any(isinstance(each, OBJECT) and "num_trials" in each for each in value.values())


def survey_of(rows: Iterable[ResultRow]) -> Survey:
    has_rows = has_samples = False
    named: set[str] = set()
    excessive: list[str] = []
    for row in rows:
        has_rows = True
        has_samples |= row.level is None
        if row.statistics.hardware and len(named) < 2:
            named.add(row.statistics.hardware)
        if row.is_excessive and len(excessive) < _MOST_EXCESSIVE:
            excessive.append(clip(row.problem, 20))
    return Survey(has_rows, has_samples, named, excessive)


def rows_of(document: Mapping[str, Any]) -> Iterator[tuple[str, ResultRow | Invalid | Skipped]]:
    for key, value in document.items():
        if key.startswith("level") and isinstance(value, OBJECT):
            for problem, statistics in value.items():
                yield f"{key}, {problem}", _baseline(key, problem, statistics)
        elif value == []:
            yield f"problem {key}", Skipped("problems with no samples")
        elif isinstance(value, LIST):
            for index, sample in enumerate(value):
                yield f"problem {key}, item {index + 1}", _sample(key, index, sample)
        else:  # older files have one sample for each problem
            yield f"problem {key}", _sample(key, 0, value)


def _baseline(level: str, problem: str, value: Any) -> ResultRow | Invalid | Skipped:
    try:
        statistics = validated(Statistics, {} if value is None else whole(value))
    except BadInput as error:
        return Invalid(str(error))
    if not duration(statistics.mean, "ms"):
        return Skipped("baselines that have no time")
    return ResultRow(problem, "passed", statistics, level=level)


def _sample(problem: str, index: int, value: Any) -> ResultRow | Invalid | Skipped:
    if value is None:
        return Skipped("problems with no samples")
    try:
        sample = validated(_Sample, whole(value))
    except BadInput as error:
        return Invalid(str(error))
    metadata, statistics = sample.metadata or {}, sample.runtime_stats or Statistics()
    if sample.runtime is not None:
        statistics.mean = sample.runtime
    if not statistics.hardware and isinstance(metadata.get("hardware"), str):
        statistics.hardware = metadata["hardware"]
    return ResultRow(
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
