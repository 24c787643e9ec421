"""The harnesses whose JSON a mapping can read. Each adds the columns that its rows only imply."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from ledger.sources.large import LargeList, LargeObject
from ledger.sources.tables import google_benchmark, pytest_benchmark


class JsonHarness(NamedTuple):
    name: str
    mapping: str  # as the docs print it
    # It gives each row with more members, or Skipped in its place.
    rows: Callable[[Sequence[Any]], Iterator[Any]]


GOOGLE = JsonHarness("Google Benchmark", google_benchmark.MAPPING, google_benchmark.rows)
PYTEST = JsonHarness("pytest-benchmark", pytest_benchmark.MAPPING, pytest_benchmark.rows)


def harness_of(document: Any) -> JsonHarness | None:
    match document:
        case {"benchmarks": list() | LargeList(), "machine_info": dict() | LargeObject()}:
            return PYTEST
        case {"benchmarks": list() | LargeList(), "context": dict() | LargeObject()}:
            return GOOGLE
    return None


def needs_its_mapping(harness: JsonHarness) -> str:
    return (
        f"this is {harness.name}'s JSON, which needs a mapping and names no GPU.\n"
        "Save this as mapping.toml, and add --mapping mapping.toml --gpu NAME "
        f"(docs/tables.md explains it):\n\n{harness.mapping.rstrip()}"
    )
