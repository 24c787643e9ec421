"""Google Benchmark's rows: what their names hold, and which of them are results.

A name is a family, its arguments and its options: `BM_copy/size:16/8/min_time:0.1/manual_time`.
With repetitions a case has a row for each, and then rows for their mean, median, deviation and so
on. The mean stands for the case. Were each repetition ranked, the luckiest would win.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ledger.base.canonical import Json
from ledger.sources.items import Skipped
from ledger.sources.large import whole
from ledger.sources.scratch import NamesOnDisk

MAPPING = """\
rows = "benchmarks"

[columns]
operation = "family"
implementation = "family"
axes = "arguments"
value = "real_time"
unit = "time_unit"
status = "outcome"
timer = "timer"
observed_at = "context.date"

[constants]
harness = "Google Benchmark"
statistic = "mean"
"""

_OPTIONS = ("min_time", "min_warmup_time", "iterations", "repeats")
_TIMERS = ("manual_time", "real_time", "process_time")
_AGGREGATE = re.compile(r"(.*)_(mean|median|stddev|cv|BigO|RMS)")
_INTEGER = re.compile(r"-?[0-9]{1,15}")


class _Kind(NamedTuple):
    case: str  # the name, without an aggregate's ending
    aggregate: str | None = None


def rows(benchmarks: Sequence[Any]) -> Iterator[Any]:
    """A mean comes after its repetitions, so the rows are first searched for the means."""

    def named() -> Iterator[Json]:
        return filter(_is_named, map(whole, benchmarks))

    names = NamesOnDisk(
        row["name"] for row in named() if row["name"].endswith(("_mean", "_stddev"))
    )
    kinds = (_kind(row, names) for row in named())
    averaged = NamesOnDisk(kind.case for kind in kinds if kind.aggregate == "mean")
    for row in map(whole, benchmarks):
        yield _row(row, _kind(row, names), averaged) if _is_named(row) else row


def _is_named(row: Any) -> bool:
    return isinstance(row, dict) and isinstance(row.get("name"), str)


def _kind(row: Json, names: NamesOnDisk) -> _Kind:
    name = row["name"]
    if row.get("run_type") == "aggregate" and "aggregate_name" in row:
        aggregate = str(row["aggregate_name"])
        return _Kind(name.removesuffix(f"_{aggregate}"), aggregate)
    # Old files mark an aggregate only by its ending. But `BM_row_mean` may be a family's own name.
    found = _AGGREGATE.fullmatch(name)
    if not found or row.get("run_type") == "iteration":
        return _Kind(name)
    has_siblings = f"{found[1]}_mean" in names and f"{found[1]}_stddev" in names
    is_aggregate = has_siblings or found[2] in ("BigO", "RMS")
    return _Kind(found[1], found[2]) if is_aggregate else _Kind(name)


def _row(row: Json, kind: _Kind, averaged: NamesOnDisk) -> Json | Skipped:
    failed = bool(row.get("error_occurred"))
    if row.get("skipped"):
        return Skipped("benchmarks that the harness skipped")
    if kind.aggregate not in (None, "mean"):
        return Skipped("aggregates other than the mean, such as _median and _stddev")
    if not kind.aggregate and kind.case in averaged and not failed:
        return Skipped("repetitions, for which their mean stands")
    return row | _in_name(kind.case) | {"outcome": "runtime_error" if failed else "passed"}


def _in_name(name: str) -> Json:
    first, *parts = name.split("/")
    family, timers = [first], []
    arguments: Json = {}
    for part in parts:
        label, colon, value = part.partition(":")
        if part in _TIMERS:
            timers.append(part)
        elif colon and label in _OPTIONS:
            continue
        elif colon and not value.startswith(":"):  # `std::less` is a word
            arguments[label] = _number_or_word(value)
        elif arguments or _INTEGER.match(part):  # such as `16` or `64x64`
            arguments[f"arg{len(arguments)}"] = _number_or_word(part)
        else:  # a fixture's method, or a captured case
            family.append(part)
    # The other two choose only how long the benchmark runs, and what `cpu_time` counts.
    timer = "manual_time" if "manual_time" in timers else "wall_clock"
    return {"family": "/".join(family), "arguments": arguments, "timer": timer}


def _number_or_word(text: str) -> int | str:
    return int(text) if _INTEGER.fullmatch(text) else text
