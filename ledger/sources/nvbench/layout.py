"""The parts of NVBench's JSON that are read.

Before 2022 the file had maps by name where it now has lists. Both are brought to one shape here.
"""

from typing import Any

from pydantic import Field, field_validator

from ledger.base.model import M, validated
from ledger.sources.large import Large, LargeList, LargeObject, whole
from ledger.sources.values import Foreign

SAMPLES_TAG = "nv/json/bin:nv/cold/sample_times"
_OLD_TITLES = {
    "Number of Samples (Cold)": "nv/cold/sample_size",
    "Average GPU Time (Cold)": "nv/cold/time/gpu/mean",
    "Average CPU Time (Cold)": "nv/cold/time/cpu/mean",
    "GPU Relative Standard Deviation (Cold)": "nv/cold/time/gpu/stdev/relative",
    "Number of Samples (Batch)": "nv/batch/sample_size",
    "Average GPU Time (Batch)": "nv/batch/time/gpu/mean",
    "Samples Times File": SAMPLES_TAG,
}


class NamedValue(Foreign):
    name: str
    type: str = "string"
    value: str | int | float | None = None


class _Summary(Foreign):
    tag: str = ""
    data: list[NamedValue] | None = None


class BenchmarkState(Foreign):
    device: int | None = None
    is_skipped: bool = False
    axis_values: list[NamedValue] | None = None
    summaries: list[_Summary] | None = None

    @field_validator("axis_values", mode="before")
    @classmethod
    def _axes_as_a_list(cls, given: Any) -> Any:
        return _listed(given)

    @field_validator("summaries", mode="before")
    @classmethod
    def _summaries_as_a_list(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        known = (title for title in given if title in _OLD_TITLES)
        return [{"tag": _OLD_TITLES[title], "data": _listed(given[title])} for title in known]


class Benchmark(Foreign):
    name: str = Field(min_length=1)
    states: list[Any] | dict[str, Any] | None = None


class Device(Foreign):
    id: int
    name: str = Field(min_length=1)
    sm_version: int | None = Field(None, gt=0, lt=100_000)


class NvbenchFile(Foreign):
    devices: list[Device] | None = None
    benchmarks: list[Any]


def _listed(given: Any) -> Any:
    """The old layout's `{name: {type, value}}`, as today's `[{name, type, value}]`."""
    if not isinstance(given, dict):
        return given
    return [each | {"name": n} if isinstance(each, dict) else each for n, each in given.items()]


def without_rows(model: type[M], value: Any, rows: str) -> M:
    """`value` as a `model`. Where the member `rows` is large, only its type is checked."""
    if not isinstance(value, LargeObject):
        return validated(model, whole(value))
    members = {name: value[name] for name in model.model_fields if name in value}
    if isinstance(members.get(rows), Large):
        members[rows] = [] if isinstance(members[rows], LargeList) else {}
    return validated(model, {name: whole(member) for name, member in members.items()})
