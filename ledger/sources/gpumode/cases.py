"""One case of a benchmark, as the harness logs it: `benchmark.N.spec`, `benchmark.N.mean`, ..."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from ledger.base import limits
from ledger.base.canonical import MAX_INTEGER, present
from ledger.base.errors import BadInput
from ledger.manifests.tokens import token
from ledger.sources.items import Skipped
from ledger.sources.values import clip, duration, finite, measured

FIELD = re.compile(r"benchmark\.([0-9]{1,6})\.(spec|runs|mean|std|err|best|worst|status|error)")
UNTIMED = Skipped("cases with no time")


class CaseSpec(NamedTuple):
    """`k: 7168; nomask: True` has the axis k, and nomask among the others."""

    axes: tuple[tuple[str, int], ...]
    others: tuple[tuple[str, str], ...]


class MeasuredCase(NamedTuple):
    """Times are in nanoseconds."""

    number: int
    spec: CaseSpec
    mean: float | None = None
    samples: int | None = None
    std: float | None = None
    standard_error: float | None = None
    best: float | None = None
    worst: float | None = None
    failure: str | None = None  # a run's status

    def timing(self) -> dict[str, Any]:
        latency = present(
            mean=duration(self.mean, "ns"),
            minimum=duration(self.best, "ns"),
            maximum=duration(self.worst, "ns"),
        )
        return present(primaryStatistic="mean", samples=self.samples, latencyNs=latency)


def fields_by_case(log: Mapping[str, Any]) -> dict[int, dict[str, Any]]:
    """The dataset gives every row the keys of every other, and leaves the unused ones null."""
    cases: dict[int, dict[str, Any]] = defaultdict(dict)
    for key, value in log.items():
        if value is not None and (found := FIELD.fullmatch(key)):
            cases[int(found[1])][found[2]] = value
    return dict(sorted(cases.items()))


def case_of(number: int, fields: Mapping[str, Any]) -> MeasuredCase | Skipped:
    """Raises BadInput if its spec cannot be read."""
    failed = fields.get("status") == "fail"
    if not failed and not duration(fields.get("mean"), "ns"):
        return UNTIMED
    if not isinstance(text := fields.get("spec"), str):
        raise BadInput(f"benchmark.{number}.spec is missing")
    if failed:
        return MeasuredCase(number, spec_of(text), failure=failure_of(str(fields.get("error", ""))))
    samples = measured(fields.get("runs"))
    return MeasuredCase(
        number,
        spec_of(text),
        mean=measured(fields["mean"]),
        samples=int(samples) if samples and samples.is_integer() else None,
        std=spread(fields.get("std")),
        standard_error=spread(fields.get("err")),
        best=measured(fields.get("best")),
        worst=measured(fields.get("worst")),
    )


def failure_of(error: str) -> str:
    """The harness gives only a text: what its comparison found, or an exception."""
    is_exception = re.search(r"Traceback|(?:Error|Exception)\b|CUDA error|HIP error", error)
    return "runtime_error" if is_exception else "incorrect_numerical"


def spread(value: Any) -> float | None:
    """Unlike a time, a spread may be 0."""
    number = finite(value)
    return number if number is not None and number >= 0 else None


def not_a_spec(text: str) -> BadInput:
    return BadInput(f"{clip(text, 80)!r} is not a case's spec, such as 'k: 7168; m: 1024'")


@lru_cache(maxsize=1024)
def spec_of(text: str) -> CaseSpec:
    axes, others = {}, {}
    parts = [part.partition(":") for part in text.strip().removesuffix(";").split(";")]
    if len(text) > limits.SPEC_CHARACTERS or not all(
        key.strip() and value for key, _, value in parts
    ):
        raise not_a_spec(text)
    for key, _, value in parts:
        name = token(key.strip())
        if name in axes or name in others:
            raise BadInput(f"the spec {clip(text, 80)!r} gives {name} twice")
        if re.fullmatch(r"[-+]?[0-9]{1,16}", value.strip()) and abs(int(value)) <= MAX_INTEGER:
            axes[name] = int(value)
        else:
            others[name] = "".join(value.split())  # `[1, 2]` and `[1,2]` are one list
    return CaseSpec(tuple(axes.items()), tuple(others.items()))
