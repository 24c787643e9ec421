"""One line of a SOL-ExecBench or FlashInfer-Bench trace, as manifests.

FlashInfer lines get KernelIndex's workload, protocol and environment, digest for digest. SOL lines
get their own: the median that the harness really reports, its tolerances, and its reference code.
"""

from dataclasses import replace
from functools import lru_cache

from ledger.base.canonical import Json, digest, digest_bytes, present
from ledger.base.errors import BadInput
from ledger.manifests import gpus
from ledger.manifests.identity import Manifest
from ledger.manifests.kinds import make_manifest
from ledger.manifests.tokens import token
from ledger.sources import definitions
from ledger.sources.axes import Axes
from ledger.sources.dates import observed_at
from ledger.sources.definitions import file_of, keyed_by_token
from ledger.sources.items import Declared, File, Register, Result
from ledger.sources.traces.lines import (
    FLASHINFER,
    SOL,
    STATUSES,
    Tolerance,
    Trace,
    TraceLine,
    WorkloadInput,
)
from ledger.sources.values import clip, duration, finite, measured, slug, tidy

_COMPARATOR = "sol_execbench_eval"  # KernelIndex gives FlashInfer's workloads this name too
_HARNESSES = {
    SOL: ("SOL-ExecBench", "https://github.com/NVIDIA/SOL-ExecBench", "median"),
    FLASHINFER: ("flashinfer-bench", "https://github.com/flashinfer-ai/flashinfer-bench", "mean"),
}
_NOT_LIBRARIES = ("torch", "cuda", "device_name", "backend", "compute_capability")


def result_of(trace: Trace, declared: Declared) -> Result:
    line, evaluation, operation = trace.line, trace.line.evaluation, trace.operation
    if (status := STATUSES.get(evaluation.status.strip().lower())) is None:
        raise BadInput(
            f"evaluation.status: {evaluation.status!r} is not a status of either harness"
        )
    parts = {
        "protocol": _protocol(trace.harness, declared.harness_version, declared.clocks),
        "environment": _environment(gpu_of(line, declared), _libraries(line)),
    }
    revision = trace.solution.spec if trace.solution else _named_only(line.solution)
    if operation:
        parts["workload"] = _workload(trace, operation)
        parts["implementation"] = _implementation(trace, operation, revision)
    digests = {f"{part}Digest": manifest.digest for part, manifest in parts.items()}
    if not operation:  # there are then no such manifests, and these digests stand in for them
        unknown = {"unknownDefinition": line.definition}
        digests["workloadDigest"] = digest(unknown | {"workload": trace.workload})
        digests["implementationDigest"] = digest(unknown | revision)
    performance = (evaluation.performance or {}) if status == "passed" else {}
    latency, statistic = duration(performance.get("latency_ms"), "ms"), _HARNESSES[trace.harness][2]
    log = evaluation.log.encode() if evaluation.log and evaluation.log.strip() else None
    spec = present(
        **digests,
        status=status,
        observedAt=observed_at(evaluation.timestamp, declared.timezone),
        timing=latency and {"primaryStatistic": statistic, "latencyNs": {statistic: latency}},
        correctness=_errors(evaluation.correctness),
        sourceNative=present(
            source=trace.harness,
            benchmark=clip(line.definition),
            metrics=_figures(performance) if latency else None,
        ),
        evidence=log and {"logs": {"uri": digest_bytes(log), "digest": digest_bytes(log)}},
    )
    title = clip(f"{line.solution} · {line.definition} · {_axes(line)}")
    files = [trace.definition, trace.solution and trace.solution.file]
    files.append(file_of("workload", f"{line.definition}.workload.json", trace.workload))
    files.append(File(clip(f"{line.solution}.log"), "log", log) if log else None)
    return Result(
        make_manifest("BenchmarkRun", slug(title), spec, title=title),
        f"{trace.harness}-trace/1",
        parts=[
            *([Register(operation, (clip(line.definition),))] if operation else ()),
            *map(Register, parts.values()),
        ],
        source=FLASHINFER if trace.harness == FLASHINFER else None,
        project=clip(trace.solution.author) if trace.solution and trace.solution.author else None,
        solution=clip(line.solution),
        provisional=not trace.has_code,
        files=[file for file in files if file],
        former=_former_result(trace, declared),
    )


def _former_result(trace: Trace, declared: Declared) -> Result | None:
    if not trace.former_solution:
        return None
    return result_of(replace(trace, solution=trace.former_solution, former_solution=None), declared)


def _figures(performance: Json) -> Json:
    """A speedup over a reference that was not measured is no speedup."""
    names = ("latency_ms", "reference_latency_ms", "speedup_factor")
    figures = present(**{name: measured(performance.get(name)) for name in names})
    return figures if "reference_latency_ms" in figures else {"latency_ms": figures["latency_ms"]}


def _errors(correctness: Json | None) -> Json | None:
    if correctness is None:
        return None
    errors = {
        f"maximum{kind.title()}Error": error
        for kind in ("absolute", "relative")
        if (error := finite(correctness.get(f"max_{kind}_error"))) is not None and error >= 0
    }
    return {"comparator": _COMPARATOR, **errors}


def _axes(line: TraceLine) -> str:
    return ", ".join(f"{name}={value}" for name, value in sorted(line.workload.axes.items()))


def _workload(trace: Trace, operation: Manifest) -> Manifest:
    given = trace.line.workload
    axes, inputs = keyed_by_token(given.axes), keyed_by_token(given.inputs or {})
    size = Axes(operation, axes).size
    tensors, scalars = {}, {}
    for argument in operation.spec["inputs"]:
        name, kind = argument["name"], definitions.argument_type(argument)
        source = inputs.get(name)
        if source and source.type == "scalar":
            scalars[name] = {"dtype": kind.get("dtype"), "value": source.value}
        elif "shape" in kind:
            shape = [size(dimension) for dimension in kind["shape"]]
            data = _data(source, trace.harness) if source else None
            tensors[name] = present(shape=shape, dtype=kind["dtype"], data=data)
    spec = present(
        operationSpecDigest=operation.digest,
        axes=axes,
        tensors=tensors,
        scalars=scalars or None,
        correctness=_tolerances(given.tolerance),
    )
    title = clip(f"{trace.line.definition} · {_axes(trace.line)}")
    return make_manifest("WorkloadCase", slug(title), spec, title=title)


def _data(source: WorkloadInput, harness: str) -> Json:
    """Recorded inputs are not at hand, so a SOL case is told apart by the name of its file."""
    data: Json = {"generator": token(source.type)}
    if harness == SOL and source.path:
        uri = f"{source.path.removeprefix('./')}#{source.tensor_key or ''}"
        data["artifact"] = {"uri": uri, "digest": digest_bytes(uri.encode())}
    return data


def _tolerances(given: Tolerance | None) -> Json:
    if given is None:
        return {"comparator": _COMPARATOR}
    cap = "" if given.max_error_cap is None else f"_cap_{given.max_error_cap!r}"
    return present(
        comparator=token(_COMPARATOR + cap),  # the manifest has no field for the cap
        maxAbsoluteError=given.max_atol,
        maxRelativeError=given.max_rtol,
        requiredMatchedRatio=given.required_matched_ratio,
        infinityPolicy="exact_match" if given.allow_negative_inf else "reject",
    )


def _named_only(name: str) -> Json:
    version = name if len(name) <= 100 else f"{name[:80]}-{digest(name)[7:23]}"
    return {"projectRevision": {"version": version}, "callable": {"language": "unknown"}}


def _implementation(trace: Trace, operation: Manifest, revision: Json) -> Manifest:
    spec = revision | {
        "operation": {"specDigest": operation.digest},
        "support": {"hardwareArchitectures": [], "dtypes": definitions.input_dtypes(operation)},
        "licensing": {},
    }
    name = trace.line.solution
    return make_manifest("ImplementationRevision", slug(name), spec, title=clip(name))


@lru_cache(maxsize=16)
def _protocol(harness: str, version: str | None, clocks: str | None) -> Manifest:
    name, repository, statistic = _HARNESSES[harness]
    spec = present(
        harness=present(name=name, repository=repository, version=version),
        correctness={
            "reference": "definition reference implementation",
            "comparator": token(f"{harness}_eval"),
        },
        measurement={"timer": "harness_reported", "primaryStatistic": statistic},
        comparability={"family": token(f"{harness}_trace")},
        devicePolicy=clocks and {"clocksLocked": clocks == "locked"},
    )
    title = " ".join(filter(None, (name, version, "trace", clocks and f"(clocks {clocks})")))
    return make_manifest("BenchmarkProtocol", f"{harness}-trace", spec, title=clip(title))


def gpu_of(line: TraceLine, declared: Declared) -> str:
    environment = line.evaluation.environment
    device = None if ":" in (environment.device or "") else environment.device
    reported = environment.hardware or (environment.libs or {}).get("device_name") or device
    if not (product := gpus.real_name(reported and str(reported), declared.gpu)):
        raise BadInput("evaluation.environment names no GPU; give it with --gpu")
    return tidy(product)


def _libraries(line: TraceLine) -> tuple[tuple[str, str], ...]:
    libraries = keyed_by_token(line.evaluation.environment.libs or {})
    return tuple(sorted((name, str(value)) for name, value in libraries.items() if value))


@lru_cache(maxsize=64)
def _environment(product: str, libraries: tuple[tuple[str, str], ...]) -> Manifest:
    versions = dict(libraries)
    software = present(
        framework={"name": "pytorch", "version": versions["torch"]}
        if "torch" in versions
        else None,
        cudaToolkit=versions.get("cuda"),
        libraries={k: v for k, v in libraries if k not in _NOT_LIBRARIES} or None,
    )
    hardware = {"vendor": gpus.vendor_of(product), "product": product, "architecture": "unknown"}
    spec = {"hardware": hardware, "software": software}
    return make_manifest("ExecutionEnvironment", slug(product), spec, title=clip(product))
