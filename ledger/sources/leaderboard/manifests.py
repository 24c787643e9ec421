"""A kernel's detail and a submission, as the manifests that KernelIndex makes of them."""

import json
from collections.abc import Iterator
from functools import lru_cache
from hashlib import sha256
from statistics import geometric_mean
from typing import Any

from pydantic import AliasChoices, Field

from ledger.base.canonical import present
from ledger.base.errors import BadInput
from ledger.manifests import gpus
from ledger.manifests.identity import Manifest
from ledger.manifests.kinds import make_manifest
from ledger.sources.dates import observed_at
from ledger.sources.definitions import Definition, input_dtypes, keyed_by_token, operation_of
from ledger.sources.items import Bound, Described, Item, Register, Result
from ledger.sources.problems import Problems
from ledger.sources.values import Foreign, clip, duration, finite, measured, slug

PARSER = "sol-leaderboard/1"
SOURCE = "sol-execbench"
DESCRIBED = Described({"source": SOURCE, "name": "NVIDIA SOL-ExecBench"})

# These two sentences are KernelIndex's. They are hashed, so they must stand word for word.
_CORRECTNESS = "Correctness must pass on every case in the SOL evaluation stack."
_COMPARABILITY = (
    "Suite-mean latency and SOL-Score as published by the SOL-ExecBench leaderboard. "
    "Comparable only within one definition, GPU type, and evaluation stack version."
)


class _Case(Foreign):
    axes: dict[str, int]
    uuid: str | None = None
    sol_ms: Any = None


class KernelDetail(Definition):
    workloads: list[_Case]
    gpu_types: list[str] | None = None
    sol_is_dummy: bool | None = None


class BoardName(Foreign):
    kernel_name: str
    gpu_type: str
    evaluation_stack_version: str


class LeaderboardRow(BoardName):
    id: int = Field(validation_alias=AliasChoices("submission_id", "id"))
    username: str | None = None
    status: str = "COMPLETED"
    is_correct: bool | None = True
    sol_score: Any = None
    latency_ms: Any = None
    avg_speedup: Any = None
    fast_1_count: int | None = None
    fast_1_total: int | None = None
    worker_id: str | None = None
    is_disqualified: bool | None = None
    disqualification_reason: str | None = None
    submitted_at: str | None = None
    finished_at: str | None = None


def detail_items(detail: KernelDetail) -> Iterator[Item]:
    operation = operation_of(detail)
    spec = {
        "operationSpecDigest": operation.digest,
        "cases": [
            {"axes": keyed_by_token(case.axes), "externalId": case.uuid or _case_id(case.axes)}
            for case in detail.workloads
        ],
        "correctness": {"comparator": "sol_execbench_eval", "description": _CORRECTNESS},
        "aggregation": {"metric": "latency", "statistic": "mean"},
    }
    title = clip(f"SOL workload suite: {detail.name}")
    suite = make_manifest("WorkloadSuite", f"{slug(detail.name)}-suite", spec, title=title)
    yield DESCRIBED
    yield Register(operation, (clip(detail.name),))
    yield Register(suite)
    # The detail's own `baseline_latency_ms` is not what its name says, so it is never read.
    bounds = [bound for case in detail.workloads if (bound := measured(case.sol_ms))]
    if not detail.sol_is_dummy and len(bounds) == len(detail.workloads):
        for gpu in detail.gpu_types or ():
            yield from bound_items(suite, gpu, geometric_mean(bounds), None)


def _case_id(axes: dict[str, int]) -> str:
    return sha256(json.dumps(axes, sort_keys=True, separators=(",", ":")).encode()).hexdigest()[:12]


def bound_items(
    suite: Manifest, gpu: str, milliseconds: Any, protocol: str | None
) -> Iterator[Item]:
    if latency := duration(milliseconds, "ms"):
        where = {"source": SOURCE, "workload": suite.digest, "gpu": _product(gpu)}
        yield Bound(present(**where, protocol=protocol, latencyNs=latency))


def result_of(row: LeaderboardRow, problems: Problems) -> Result:
    operation, suite = problem_named(row.kernel_name, problems)
    protocol, environment = conditions_of(row.gpu_type, row.evaluation_stack_version)
    hardware, user = environment.spec["hardware"], row.username or "anonymous"
    name = f"sol-submission-{row.id}"
    implementation = make_manifest(
        "ImplementationRevision",
        name,
        {
            "projectRevision": {"version": f"submission-{row.id}"},
            "operation": {"specDigest": operation.digest},
            "callable": {"language": "unknown"},
            "support": {
                "hardwareArchitectures": [hardware["architecture"]],
                "productsTested": [hardware["product"]],
                "dtypes": input_dtypes(operation),
            },
            "licensing": {},
        },
        title=clip(f"{user} · {row.kernel_name}"),
    )
    if not (when := row.finished_at or row.submitted_at):
        raise BadInput("it has neither finished_at nor submitted_at")
    latency = duration(row.latency_ms, "ms")
    score = finite(row.sol_score)
    figures = present(
        sol_score=score if score is not None and score >= 0 else None,
        latency_ms=latency and measured(row.latency_ms),
        avg_speedup=latency and measured(row.avg_speedup),
        fast_1_count=row.fast_1_count,
        fast_1_total=row.fast_1_total,
    )
    spec = present(
        implementationDigest=implementation.digest,
        workloadDigest=suite.digest,
        protocolDigest=protocol.digest,
        environmentDigest=environment.digest,
        status="passed" if row.is_correct else "incorrect_numerical",
        timing=latency and {"primaryStatistic": "mean", "latencyNs": {"mean": latency}},
        sourceNative={
            "source": SOURCE,
            "benchmark": row.kernel_name,
            "externalId": str(row.id),
            "metrics": figures,
        },
        observedAt=observed_at(when),
    )
    title = clip(f"{user} · {row.kernel_name} · {row.gpu_type}")
    labels = {"worker": clip(row.worker_id)} if row.worker_id else None
    reason = (row.disqualification_reason or "").strip() or "disqualified, with no reason given"
    return Result(
        make_manifest("BenchmarkRun", name, spec, title=title, labels=labels),
        PARSER,
        parts=[Register(part) for part in (implementation, protocol, environment)],
        source=SOURCE,
        external_id=f"submission/{row.id}",
        project=clip(user),
        provisional=not row.finished_at,
        disqualified=reason if row.is_disqualified else None,
    )


def problem_named(name: str, problems: Problems) -> tuple[Manifest, Manifest]:
    found = [
        (operation, suite)
        for operation, suite in problems.named(name)
        if suite.spec["correctness"]["comparator"] == "sol_execbench_eval"
    ]
    found = [pair for pair in found if pair[1].title.endswith(f" {name}")] or found
    if len(found) != 1:
        state = f"has {len(found)} versions of" if found else "does not know"
        raise BadInput(
            f"the ledger {state} the problem {name!r}, and a run's digest depends on it; "
            "ingest that kernel's detail response with this file"
        )
    return found[0]


def _product(gpu_type: str) -> str:
    return gpu_type if gpus.vendor_of(gpu_type) != "unknown" else f"NVIDIA {gpu_type}"


@lru_cache(maxsize=32)
def conditions_of(gpu_type: str, stack: str) -> tuple[Manifest, Manifest]:
    harness, product = "SOL-ExecBench evaluation stack", _product(gpu_type)
    protocol = {
        "harness": {"name": harness, "version": stack},
        "correctness": {
            "reference": "definition reference implementation",
            "comparator": "sol_execbench_eval",
        },
        "measurement": {"timer": "harness_reported", "primaryStatistic": "mean"},
        "comparability": {"family": "sol_execbench_leaderboard", "notes": _COMPARABILITY},
    }
    hardware = {
        "vendor": gpus.vendor_of(product),
        "product": product,
        "architecture": gpus.architecture_of(product),
    }
    environment = {"hardware": hardware, "software": {"libraries": {"evaluation_stack": stack}}}
    return (
        make_manifest(
            "BenchmarkProtocol",
            slug(f"sol-execbench-leaderboard-{stack}"),
            protocol,
            title=clip(f"{harness} {stack}"),
        ),
        make_manifest(
            "ExecutionEnvironment",
            slug(f"sol-execbench-{gpu_type}-{stack}"),
            environment,
            title=clip(f"SOL-ExecBench {product}, stack {stack}"),
        ),
    )
