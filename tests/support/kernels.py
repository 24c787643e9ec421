"""A small ledger of varied kernels, beside a plain list of what each run is."""

import random
from itertools import product
from typing import NamedTuple

from ledger import Ledger
from ledger.base.canonical import digest
from ledger.manifests.identity import API_VERSION, manifest_digest
from tests.support import ORIGIN, write_lines

GPUS = {
    "NVIDIA B200": "unknown",
    "NVIDIA GB200": "unknown",
    "NVIDIA H100 PCIe": "sm_90",
    "NVIDIA Prototype": "sm_90",
}
# Each with its family, the dtype of its tensors and its constant axis `n`.
OPERATIONS = {
    "rmsnorm_h512": ("normalization", "bf16", 512),
    "rmsnorm_h5120": ("normalization", "float32", 5120),
    "fused_rms_norm": ("normalization", "bfloat16", 4096),
    "projection": ("gemm", "fp8_e4m3", 4096),
}
SIZES = (128, 1280, 32768)


class Kernel(NamedTuple):
    digest: str
    operation: str
    m: int
    gpu: str
    entrant: str
    language: str
    license: str | None
    has_source: bool


def manifest(kind, title, spec):
    metadata = {"name": "manifest", "title": title}
    return {"apiVersion": API_VERSION, "kind": kind, "metadata": metadata, "spec": spec}


def operation_of(name):
    family, dtype, n = OPERATIONS[name]
    tensor = {"shape": ["m", "n"], "dtype": dtype}
    spec = {
        "family": family,
        "axes": {
            "m": {"role": "variable", "type": "integer"},
            "n": {"role": "constant", "type": "integer", "value": n},
        },
        "inputs": [{"name": "x", "tensor": tensor}, {"name": "eps", "scalar": {"dtype": "fp64"}}],
        "outputs": [{"name": "y", "tensor": tensor}],
        "semantics": {"mutation": "none", "determinism": "unspecified"},
    }
    return manifest("OperationSpec", name, spec)


def workload_of(name, m):
    _, dtype, n = OPERATIONS[name]
    spec = {
        "operationSpecDigest": manifest_digest(operation_of(name)),
        "axes": {"m": m},
        "tensors": {"x": {"shape": [m, n], "dtype": dtype}},
        "scalars": {"eps": {"dtype": "fp64", "value": 0.25}},
        "correctness": {"comparator": "allclose"},
    }
    return manifest("WorkloadCase", "a case", spec)


def _implementation(kernel, number):
    spec = {
        "projectRevision": {"version": f"v{number}"},
        "operation": {"specDigest": manifest_digest(operation_of(kernel.operation))},
        "callable": {"language": kernel.language},
        "support": {"hardwareArchitectures": [], "dtypes": []},
        "licensing": {"declared": kernel.license} if kernel.license else {},
    }
    if kernel.has_source:
        spec["source"] = {"contentDigest": digest(number)}
    return manifest("ImplementationRevision", "a kernel", spec)


def _documents(kernel, number):
    hardware = {"vendor": "nvidia", "product": kernel.gpu, "architecture": GPUS[kernel.gpu]}
    measurement = {"timer": "cupti", "primaryStatistic": "mean"}
    parts = {
        "implementation": _implementation(kernel, number),
        "workload": workload_of(kernel.operation, kernel.m),
        "protocol": manifest(
            "BenchmarkProtocol", "timing", {"harness": {"name": "h"}, "measurement": measurement}
        ),
        # Its title says B200 whatever the GPU is, as a careless source's may.
        "environment": manifest(
            "ExecutionEnvironment", "B200 pool", {"hardware": hardware, "software": {}}
        ),
    }
    spec = {
        **{f"{part}Digest": manifest_digest(each) for part, each in parts.items()},
        "status": "passed",
        "timing": {"primaryStatistic": "mean", "latencyNs": {"mean": 1000 + number}},
        "observedAt": f"2026-01-{1 + number % 28:02}T00:00:00.000Z",
    }
    run = manifest("BenchmarkRun", "a run", spec)
    return run, [
        operation_of(kernel.operation),
        parts.pop("implementation"),
        parts.pop("workload"),
        {"run": run, "project": kernel.entrant, **parts},
    ]


def write_kernels(folder):
    """Returns the ledger's location and its kernels. The first group holds six of them."""
    chance, kernels, lines = random.Random(1), [], []
    places = list(product(OPERATIONS, SIZES, GPUS))
    for number, place in enumerate([places[0]] * 5 + places):
        kernel = Kernel(
            "",
            *place,
            entrant=chance.choice(["entrant 1", "entrant 10", "Zoë Müller"]),
            language=chance.choice(["cuda", "triton"]),
            license=chance.choice(["Apache-2.0", "GPL-3.0", "LGPL-2.1", None]),
            has_source=chance.random() < 0.5,
        )
        run, documents = _documents(kernel, number)
        kernels.append(kernel._replace(digest=manifest_digest(run)))
        lines += documents
    with Ledger.create(folder / "ledger", origin=ORIGIN) as ledger:
        ledger.ingest(write_lines(folder / "kernels.jsonl", lines))
    return folder / "ledger", kernels
