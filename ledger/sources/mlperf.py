"""MLPerf Inference's `summary_results.json`: a row for each system, model and scenario.

A row gives KernelIndex's digests if the ledger holds KernelIndex's model and workload, which come
with the catalog export. Otherwise it gets a model and workload that claim only the row's names for
them. Such a run is provisional, and gives way when the same result comes with KernelIndex's.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from pydantic import Field

from ledger.base.canonical import Json, present
from ledger.base.errors import BadInput
from ledger.base.model import validated
from ledger.manifests.identity import Manifest
from ledger.manifests.kinds import make_manifest
from ledger.manifests.tokens import token
from ledger.sources import arrays
from ledger.sources.constants import Constants, maps_a_table
from ledger.sources.items import (
    Described,
    Invalid,
    Item,
    Located,
    Notice,
    Register,
    Result,
    Skipped,
)
from ledger.sources.reading import Reading, Undeclared
from ledger.sources.values import Foreign, clip, measured, slug

PARSER = "mlperf-inference/1"
SOURCE = "mlperf-inference"
LATE_KEYS = ("Performance_Result",)  # a catalog in the same ingest is read first

# A file has no dates. These are the ones that KernelIndex gives each round.
_ROUND_DATES = {"v5.1": "2025-09-04T19:30:14Z", "v6.0": "2026-03-26T19:39:54Z"}
_BENCHMARKS = (
    "deepseek-r1",
    "gpt-oss-120b",
    "llama2-70b-99",
    "llama2-70b-99.9",
    "llama3.1-405b",
    "llama3.1-8b",
    "mixtral-8x7b",
)
_VENDORS = ("nvidia", "amd", "intel", "google", "cerebras")
_COUNT = re.compile(r"\s*\(x([0-9]{1,9})\)$")  # as in "AMD Instinct MI355X (x87)"
_DESCRIPTION = {
    "source": SOURCE,
    "name": "MLPerf Inference",
    "url": "https://mlcommons.org/benchmarks/inference-datacenter/",
    "credit": "MLPerf™ Inference results by MLCommons; MLPerf™ is a trademark of MLCommons",
}
_OWN_PROBLEM = Notice(
    "the ledger lacks KernelIndex's model or workload for some rows, so those rows get their own, "
    "and their digests differ from KernelIndex's. If you ingest its catalog export later, the "
    "same results in it supersede them"
)


class _RowScope(Foreign):
    """What tells whether a row is in scope. MLPerf's `Category` is its rules' division."""

    division: str = Field(alias="Category")
    suite: str = Field(alias="Suite")
    benchmark: str = Field(alias="Model")
    units: str | None = Field(None, alias="Performance_Units")
    accelerator: str | None = Field(None, alias="Accelerator")
    per_node: Any = Field(None, alias="a#")
    result: Any = Field(None, alias="Performance_Result")


class _Row(_RowScope):
    id: str = Field(alias="ID", min_length=1)
    submitter: str = Field(alias="Submitter", min_length=1)
    scenario: str = Field(alias="Scenario", min_length=1)
    system: str = Field(alias="System")
    availability: str = Field(alias="Availability")
    per_node: int = Field(alias="a#", gt=0)
    nodes: int = Field(alias="Nodes", gt=0)
    software: str | None = Field(None, alias="Software")
    notes: str | None = Field(None, alias="Notes")
    weight_data_types: str | None = None
    version: str | None = None
    errors: Any = None


def is_summary(reading: Reading) -> bool:
    if maps_a_table(reading.declared) or '"Submitter"' not in reading.file.head:
        return False
    first = arrays.first_item(reading.file) or next(iter(reading.outlines), None)
    return isinstance(first, dict) and {"Submitter", "Category", "Suite", "Scenario"} <= set(first)


def read(reading: Reading) -> Iterator[Located]:
    maker = _RunMaker(reading)
    is_array = arrays.first_item(reading.file) is not None
    for place, value in arrays.items(reading.file) if is_array else reading.values():
        try:
            found = [value] if isinstance(value, Invalid) else list(maker.read(value))
        except Undeclared:
            raise
        except BadInput as error:
            found = [Invalid(str(error))]
        for item in found:
            yield place, item
    if maker.lacks_problems:
        yield "", _OWN_PROBLEM
    yield from maker.constants.unused()


class _RunMaker:
    def __init__(self, reading: Reading) -> None:
        self.constants = Constants(reading.declared)
        self._source = self.constants.get("source") or SOURCE
        self._problems = reading.problems
        self._held = lru_cache(maxsize=64)(self._held_problem)
        self._rounds: set[str] = set()
        self.lacks_problems = False

    def read(self, value: Any) -> Iterator[Item]:
        if reason := _why_out_of_scope(validated(_RowScope, value)):
            yield Skipped(reason)
            return
        row = validated(_Row, value)
        if not row.version:
            self.constants.require("this MLPerf summary", harness_version="ROUND")
        round_ = row.version or self.constants["harness_version"]
        held = self._held(row.benchmark, row.scenario)
        model, workload = held or _own_problem(row.benchmark, row.scenario)
        stack, configuration = _configuration(row)
        spec: Json = _run_spec(row, round_) | {
            "modelDigest": model.digest,
            "workloadDigest": workload.digest,
            "configurationDigest": configuration.digest,
            "observedAt": self._date(round_),
        }
        title = clip(f"{row.submitter} · {row.benchmark} · {row.scenario}")
        run = make_manifest("ServingRun", slug(f"mlperf {round_} {row.id}"), spec, title=title)
        yield from self._describe(round_)
        yield from _remarks(row)
        self.lacks_problems |= not held
        yield Result(
            run,
            PARSER,
            parts=[Register(part) for part in (model, workload, stack, configuration)],
            source=self._source,
            external_id=spec["sourceNative"]["externalId"],
            project=stack.spec["project"]["name"],
            provisional=not held,
        )

    def _date(self, round_: str) -> str:
        if round_ in _ROUND_DATES:
            return _ROUND_DATES[round_]
        self.constants.require(f"MLPerf's round {clip(round_, 40)}", observed_at="YYYY-MM-DD")
        return self.constants.observed_at()

    def _describe(self, round_: str) -> Iterator[Item]:
        if round_ in self._rounds:
            return
        self._rounds.add(round_)
        if self._source == SOURCE:
            licence = "Apache-2.0" if round_ in _ROUND_DATES else None
            yield Described(_DESCRIPTION | present(licence=licence))
        if round_ == "v5.0":
            yield Notice("MLPerf's results of v5.0 state no licence; check before you publish them")

    def _held_problem(self, benchmark: str, scenario: str) -> tuple[Manifest, Manifest] | None:
        model, workload = _names(benchmark, scenario)
        models = self._problems.manifests("ModelRevision", slug(f"mlperf-{model}"))
        workloads = self._problems.manifests("ServingWorkload", workload)
        return (models[0], workloads[0]) if models and workloads else None


def _why_out_of_scope(row: _RowScope) -> str | None:
    if row.division != "closed":
        return "rows outside the closed division, whose models may differ from the reference"
    if row.suite != "datacenter":
        return "rows whose suite is not datacenter alone"
    if row.units != "Tokens/s":
        return "rows that are not in Tokens/s, such as latencies and samples a second"
    if row.benchmark not in _BENCHMARKS:
        return f"rows of other benchmarks than {', '.join(_BENCHMARKS)}"
    if (row.accelerator or "").strip() in ("", "N/A") or row.per_node in ("", None, 0, "0"):
        return "rows with no accelerator"
    if not measured(row.result):
        return "rows whose result is a placeholder (empty, 0, negative, NaN or words)"
    return None


def _names(benchmark: str, scenario: str) -> tuple[str, str]:
    """Of the model and the workload. A `-99.9` benchmark differs only in its quality target."""
    model = re.sub(r"-99(\.9)?$", "", benchmark)
    return model, f"{benchmark.replace('-99.9', '-99')} · {scenario}"


@lru_cache(maxsize=64)
def _own_problem(benchmark: str, scenario: str) -> tuple[Manifest, Manifest]:
    """Their names differ from KernelIndex's, so that a later ingest never takes them for those."""
    model, workload = (clip(f"{name} (MLPerf, by name)") for name in _names(benchmark, scenario))
    is_offline = scenario.lower() == "offline"
    traffic = {
        "dataset": {"name": workload},
        "streaming": not is_offline,
        "loadGeneration": "offline" if is_offline else "open_loop",
    }
    return (
        make_manifest("ModelRevision", slug(model), {"model": model}, title=model),
        make_manifest("ServingWorkload", slug(workload), traffic, title=workload),
    )


def _configuration(row: _Row) -> tuple[Manifest, Manifest]:
    """The stack and the configuration. Many rows share them."""
    options = present(
        system=row.system,
        software=row.software or "",
        availability=row.availability,
        notes=row.notes or None,
    )
    return _manifests_of(row.submitter, row.weight_data_types, tuple(options.items()))


@lru_cache(maxsize=256)
def _manifests_of(
    submitter: str, weights: str | None, options: tuple[tuple[str, str], ...]
) -> tuple[Manifest, Manifest]:
    given = dict(options)
    version = given["software"].strip()[:120]
    spec = {
        "project": {"name": f"{submitter} (MLPerf submitter)"},
        "revision": {"version": version},
        "apiProtocol": "loadgen_sut",
    }
    stack = make_manifest("ServingStackRevision", slug(f"mlperf stack {submitter} {version}"), spec)
    spec = present(
        stackDigest=stack.digest,
        dtype=_dtype(weights) if weights else None,
        options={name: text[:500] for name, text in given.items()},
    )
    title = clip(f"{submitter} · {given['system']}")
    return stack, make_manifest("ServingConfiguration", slug(f"mlperf {title}"), spec, title=title)


def _dtype(weights: str) -> str:
    words = re.sub(r"[^a-z0-9]+", "_", weights.lower())
    return words.lstrip("_0123456789").rstrip("_") or "unknown"


def _run_spec(row: _Row, round_: str) -> Json:
    """The result is the whole system's, as MLPerf's rules ask, and is never divided by GPUs."""
    accelerator = _COUNT.sub("", (row.accelerator or "").strip())
    vendor = accelerator.partition(" ")[0].lower()
    rate = measured(row.result)
    is_available = row.availability == "available"
    return present(
        topology=present(
            acceleratorVendor=vendor if vendor in _VENDORS else None,
            acceleratorModel=accelerator,
            acceleratorsPerNode=row.per_node,
            nodeCount=row.nodes,
        ),
        harness={"name": "mlperf_loadgen", "version": round_},
        qualityPolicy="mlperf_closed_99" + ("_9" if row.benchmark.endswith("-99.9") else ""),
        status="invalid" if measured(row.errors) else "valid",  # the submission checker's count
        measurements=[
            {
                "metric": "output_token_throughput_tps",
                "unit": "tokens_s",
                "statistic": "reported",
                "value": rate,
            }
        ],
        sourceNative={
            "source": SOURCE,
            "benchmark": row.benchmark,
            "scenario": token(row.scenario),
            "division": row.division,
            "category": row.suite,
            "externalId": f"{round_}/{row.id}",
            "metrics": {"performance_result": rate, "performance_units": row.units},
        },
        caveats=None if is_available else [f"Availability: {row.availability}"],
    )


def _remarks(row: _Row) -> Iterator[Notice]:
    """Where a row's hardware is not what its topology suggests."""
    name, total = (row.accelerator or "").strip(), row.per_node * row.nodes
    if name.count("(x") > 1:
        yield Notice(f"{name!r} mixes GPU models; it is ranked only against the same mix")
    elif (count := _COUNT.search(name)) and int(count[1]) != total:
        yield Notice(f"{name!r} is kept as {row.per_node} x {row.nodes} nodes, which is {total}")
