"""pytest-benchmark's rows: a test's name without its parameters, and those as axes."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from ledger.base.canonical import Json
from ledger.sources.large import whole

MAPPING = """\
rows = "benchmarks"

[columns]
operation = "family"
implementation = "test"
axes = "arguments"
value = "stats.median"
figures = ["stats.min", "stats.q1", "stats.q3", "stats.rounds"]
timer = "timer"
observed_at = "datetime"

[constants]
harness = "pytest-benchmark"
statistic = "median"
unit = "s"
"""


def rows(benchmarks: Sequence[Any]) -> Iterator[Any]:
    return (row | _implied(row) if isinstance(row, dict) else row for row in map(whole, benchmarks))


def _implied(row: Json) -> Json:
    # The full name, since many a module has a `test_forward`.
    test = str(row.get("fullname") or row.get("name") or "").partition("[")[0]
    options = row.get("options")
    return {
        "test": test,
        "family": row.get("group") or test,
        "arguments": _arguments(row),
        "timer": options.get("timer") if isinstance(options, dict) else None,
    }


def _arguments(row: Json) -> Json:
    """A parameter that was no JSON is written as `UNSERIALIZABLE[<its repr>]`. A repr such as
    `torch.float16` is a fine name. One with a memory address differs in every run, so the test's
    id takes its place."""
    params = row.get("params")
    if not isinstance(params, dict):  # old files have only the id
        return {"param": row["param"]} if row.get("param") else {}
    arguments = {}
    for name, value in params.items():
        if " at 0x" in json.dumps(value):
            value = row.get("param")
        elif isinstance(value, str) and value.startswith("UNSERIALIZABLE["):
            value = value.removeprefix("UNSERIALIZABLE[").removesuffix("]")
        arguments[name] = value
    return arguments
