"""NVBench's JSON. Each state, which is a benchmark on one device with one set of axes, is a run."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from ledger.base.canonical import MAX_INTEGER, Json, canonical, digest_bytes, present
from ledger.base.errors import BadInput
from ledger.base.model import validated
from ledger.manifests import gpus
from ledger.manifests.identity import Manifest
from ledger.manifests.kinds import make_manifest
from ledger.sources import raw_samples, side_files
from ledger.sources.constants import Constants, maps_a_table
from ledger.sources.items import File, Invalid, Item, Located, Notice, Register, Result, Skipped
from ledger.sources.large import OBJECT, LargeList, content_id, whole
from ledger.sources.nvbench.layout import (
    SAMPLES_TAG,
    Benchmark,
    BenchmarkState,
    Device,
    NamedValue,
    NvbenchFile,
    without_rows,
)
from ledger.sources.reading import Reading
from ledger.sources.tables.manifests import implementation_of, problem_of
from ledger.sources.values import clip, duration, finite, measured, slug

PARSER = "nvbench/1"
SOURCE = "nvbench"

_LATENCIES = {"mean": "mean", "median": "median", "minimum": "min", "maximum": "max"}
_AXIS = re.compile(r"\{([^{}]+)\}")  # in `--constant implementation={Algorithm}`
_UNCHECKED = Notice("NVBench does not check results, so each timed state counts as passed")


def is_results(reading: Reading) -> bool:
    if maps_a_table(reading.declared) or len(reading.sample) != 1:
        return False
    match reading.sample[0][1]:
        case {"devices": _, "benchmarks": list() | LargeList() as benchmarks}:
            return any(isinstance(each, OBJECT) and "states" in each for each in benchmarks)
    return False


def read(reading: Reading) -> Iterator[Located]:
    file = _RunMaker(reading)
    for number, value in enumerate(file.benchmarks):
        place = f"benchmarks[{number}]"
        try:
            benchmark = without_rows(Benchmark, value, "states")
        except BadInput as error:
            yield place, Invalid(str(error))
            continue
        states = value.get("states") or []
        if not states:
            yield place, Skipped("benchmarks with no states")
        for index, state in enumerate(states.values() if isinstance(states, OBJECT) else states):
            try:
                found = list(file.read(benchmark.name, f"{number}.{index}", whole(state)))
            except BadInput as error:
                found = [Invalid(str(error))]
            yield from ((f"{place}, states[{index}]", item) for item in found)
    yield from file.constants.unused()


class _RunMaker:
    def __init__(self, reading: Reading) -> None:
        """Raises Undeclared."""
        given = reading.only_object("NVBench's results")
        document = without_rows(NvbenchFile, given, "benchmarks")
        self.benchmarks = given["benchmarks"]
        self.constants = constants = Constants(reading.declared)
        names = {} if constants.get("operation") else {"implementation": "NAME"}
        constants.require("an NVBench file", **names, observed_at="YYYY-MM-DD")
        self._reading, self._observed_at = reading, constants.observed_at()
        self._devices: dict[int | None, Device] = {d.id: d for d in document.devices or ()}
        # A file has no date to tell one measurement from the next, so its digest does that.
        self._own_id = content_id(given)

    def read(self, benchmark: str, position: str, value: Any) -> Iterator[Item]:
        state, constants = validated(BenchmarkState, value), self.constants
        if state.is_skipped:
            yield Skipped("states that NVBench skipped")
            return
        data = {s.tag: {v.name: v.value for v in s.data or ()} for s in state.summaries or ()}
        figures = {tag: values.get("value") for tag, values in data.items()}
        # A batch runs with a warm cache. It is ranked only against other batches.
        cache = "cold" if "nv/cold/time/gpu/mean" in figures else "batch"
        if not (timing := _timing(figures, cache)):
            yield Skipped("states with no GPU time")
            return
        files = []
        names_samples = cache == "cold" and SAMPLES_TAG in data
        if names_samples:
            try:
                files.append(self._samples(data[SAMPLES_TAG], timing))
                digest = digest_bytes(files[0].data)
                timing["rawSamples"] = {"uri": digest, "digest": digest}
            except BadInput as error:
                yield Notice(f"raw samples were left out: {error}")
        axes = {axis.name: _axis_value(axis) for axis in state.axis_values or ()}
        name, solution, axes = self._names(benchmark, axes)
        operation, workload = problem_of(constants.get("operation") or name, name, canonical(axes))
        parts = {
            "implementation": implementation_of(
                operation.digest, solution, constants.get("version")
            ),
            "workload": workload,
            "protocol": _protocol(
                cache, constants.get("harness_version"), self._reading.declared.clocks
            ),
            "environment": self._environment(state.device),
        }
        external_id = f"{self._own_id}/{position}"
        spec = {
            **{f"{part}Digest": manifest.digest for part, manifest in parts.items()},
            "status": "passed",
            "timing": timing,
            "observedAt": self._observed_at,
            "sourceNative": present(
                source=SOURCE,
                benchmark=clip(benchmark),
                externalId=external_id,
                metrics=_beside_cold(figures) if cache == "cold" else None,
            ),
        }
        title = clip(f"{solution} · {workload.title}")
        yield _UNCHECKED
        yield Result(
            make_manifest("BenchmarkRun", slug(title), spec, title=title),
            PARSER,
            parts=[Register(operation), *map(Register, parts.values())],
            source=constants.get("source") or SOURCE,
            external_id=external_id,
            project=constants.get("project"),
            solution=clip(solution),
            provisional=names_samples and not files,  # the same run with its samples succeeds it
            files=files,
        )

    def _names(self, benchmark: str, axes: Json) -> tuple[str, str, Json]:
        """The operation, the implementation, and the axes that are left to fix the workload.

        The benchmark's name is whichever of the two was not declared. If both were, it stays in
        the operation's name, so that a file's different benchmarks are never ranked together.
        """
        operation, solution = self.constants.get("operation"), self.constants.get("implementation")
        if operation and not solution:
            return operation, benchmark, axes
        named = _AXIS.findall(solution or "")
        if missing := [name for name in named if name not in axes]:
            raise BadInput(
                f"the implementation's name uses the axis {missing[0]!r}, which this state lacks"
            )
        return (
            benchmark if operation in (None, benchmark) else f"{operation} {benchmark}",
            _AXIS.sub(lambda found: str(axes[found[1]]), solution or ""),
            {name: value for name, value in axes.items() if name not in named},
        )

    def _environment(self, number: int | None) -> Manifest:
        if not (device := self._devices.get(number)):
            raise BadInput(f"device: {number} is not among the file's devices")
        gpu = gpus.real_name(device.name, self.constants.get("gpu")) or device.name
        return _environment(gpu, device.sm_version)

    def _samples(self, summary: Json, timing: Json) -> File:
        """The path was relative to where the benchmark ran. Only its last two parts are used."""
        name = "/".join(re.split(r"[/\\]", str(summary.get("filename")))[-2:])
        folder = self._reading.library.folder_beside(self._reading.file)
        try:
            data = side_files.read_bytes(name, folder, "results file")
        except BadInput as error:
            raise BadInput(f"{clip(name)!r} {error}") from None
        if finite(summary.get("size")) != timing.get("samples"):
            raise BadInput(
                f"{clip(name)!r} is listed with a different number of samples from its state"
            )
        if fault := raw_samples.why_not_of(timing, data):
            raise BadInput(f"{clip(name)!r} {fault}")
        return File(name, "samples", data)


def _axis_value(axis: NamedValue) -> str | int | float:
    """Numbers are written as text. One that JSON cannot hold exactly stays so."""
    number = finite(axis.value) if axis.type in ("int64", "float64") else None
    if number is None or abs(number) > MAX_INTEGER:
        return str(axis.value)
    return int(number) if number.is_integer() else number


def _timing(figures: Json, cache: str) -> Json | None:
    """It has no interval: one run's samples agree far better than two runs do."""
    latency = {
        slot: nanoseconds
        for slot, tag in _LATENCIES.items()
        if (nanoseconds := duration(figures.get(f"nv/{cache}/time/gpu/{tag}"), "s"))
    }
    if "mean" not in latency:
        return None
    count = int(measured(figures.get(f"nv/{cache}/sample_size")) or 0)
    return present(primaryStatistic="mean", samples=count or None, latencyNs=latency)


def _beside_cold(figures: Json) -> Json | None:
    found = present(
        batch_mean_ns=duration(figures.get("nv/batch/time/gpu/mean"), "s"),
        cpu_mean_ns=duration(figures.get("nv/cold/time/cpu/mean"), "s"),
        relative_stdev=measured(figures.get("nv/cold/time/gpu/stdev/relative")),  # a fraction
    )
    return found or None


@lru_cache(maxsize=16)
def _protocol(cache: str, version: str | None, clocks: str | None) -> Manifest:
    spec = present(
        harness=present(name="NVBench", version=version),
        measurement={"timer": "cuda_events", "primaryStatistic": "mean"},
        comparability={"family": f"nvbench_{cache}"},
        devicePolicy=clocks and {"clocksLocked": clocks == "locked"},
    )
    title = clip(" ".join(filter(None, ("NVBench", version, cache))))
    return make_manifest("BenchmarkProtocol", slug(title), spec, title=title)


@lru_cache(maxsize=64)
def _environment(gpu: str, sm_version: int | None) -> Manifest:
    architecture = f"sm_{sm_version // 10}" if sm_version else gpus.architecture_of(gpu)
    hardware = {"vendor": "nvidia", "product": gpu, "architecture": architecture}
    spec = {"hardware": hardware, "software": {}}
    return make_manifest("ExecutionEnvironment", slug(gpu), spec, title=clip(gpu))
