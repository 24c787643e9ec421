"""The protocols and environments that KernelIndex gives to GPU MODE's runs."""

import re
from functools import lru_cache

from ledger.base.canonical import Json, present
from ledger.manifests import gpus
from ledger.manifests.identity import Manifest
from ledger.manifests.kinds import make_manifest
from ledger.sources.values import clip, slug

COMPARATOR = "kernelbot_eval"

# These two notes are KernelIndex's. They are hashed, so they must stand word for word.
_OF_A_CASE = (
    "Per-case wall-clock statistics as published in the KernelBot dataset. Comparable only within "
    "one leaderboard problem and GPU type; runner software versions ride each run's labels."
)
_OF_A_SCORE = (
    "Aggregate leaderboard score in seconds over the problem's published benchmark suite, as "
    "computed by the upstream ranked run. Comparable only within one leaderboard problem and "
    "runner type."
)
_UNRANKED = (
    "Per-case statistics of the harness's benchmark mode. A ranked run checks each repetition on "
    "new inputs and this does not, so the two are not comparable."
)

_MI300X = "amd", "AMD Instinct MI300X", "gfx942"
_B200 = "nvidia", "NVIDIA B200", "sm_100"
_RUNNERS = {  # label: vendor, product and architecture
    "MI300": _MI300X,
    "AMD Instinct MI300X": _MI300X,
    "AMD Instinct MI325X": ("amd", "AMD Instinct MI325X", "gfx942"),
    "MI355X": ("amd", "AMD Instinct MI355X", "gfx950"),
    "B200": _B200,
    "B200_Nebius": _B200,
    "NVIDIA": _B200,
    "A100": ("nvidia", "NVIDIA A100", "sm_80"),
    "H100": ("nvidia", "NVIDIA H100", "sm_90"),
    "L4": ("nvidia", "NVIDIA L4", "sm_89"),
    "T4": ("nvidia", "NVIDIA T4", "sm_75"),
}
OTHER_FLEETS = ("B200_Nebius", "NVIDIA")  # runners whose GPU does not tell them from `B200`


def runner_named(name: str) -> str:
    """The label for what someone typed: `mi300x` is MI300, and `NVIDIA H100` is H100."""
    for label, (_, product, _) in _RUNNERS.items():
        if name.lower() in (label.lower(), product.lower(), product.lower().split()[-1]):
            return label
    return name


def product_of(label: str) -> str:
    return _RUNNERS[label][1] if label in _RUNNERS else label


@lru_cache(maxsize=64)
def environment_of(label: str, *, names_runner: bool) -> Manifest:
    vendor, product, architecture = _RUNNERS.get(label) or (_vendor_of(label), label, "unknown")
    hardware = present(
        vendor=vendor,
        product=product,
        architecture=architecture,
        formFactor=f"runner:{label}" if names_runner else None,
    )
    return make_manifest(
        "ExecutionEnvironment",
        slug(f"gpumode-kernelbot-{label}"),
        {"hardware": hardware, "software": {}},
        title=clip(f"KernelBot runner · {product}"),
    )


def _vendor_of(label: str) -> str:
    """A label is seldom more than a model, such as MI300x8 or L4x4."""
    if re.search(r"mi[0-9]", label.lower()):
        return "amd"
    return "nvidia" if re.match(r"rtx|[abhlt][0-9]", label.lower()) else gpus.vendor_of(label)


@lru_cache(maxsize=16)
def case_protocol(
    *, ranked: bool = True, version: str | None = None, clocks: str | None = None
) -> Manifest:
    spec = _protocol("mean", _OF_A_CASE if ranked else _UNRANKED, version, clocks)
    mode = "evaluation harness" if ranked else "benchmark mode"
    title = f"GPU MODE KernelBot {mode}"
    return make_manifest("BenchmarkProtocol", slug(title), spec, title=title)


@lru_cache(maxsize=16)
def score_protocol(
    statistic: str, *, version: str | None = None, clocks: str | None = None
) -> Manifest:
    return make_manifest(
        "BenchmarkProtocol",
        slug(f"gpumode-kernelbot-leaderboard-{statistic}"),
        _protocol(statistic, _OF_A_SCORE, version, clocks),
        title="GPU MODE KernelBot ranked leaderboard run",
    )


def _protocol(statistic: str, notes: str, version: str | None, clocks: str | None) -> Json:
    return present(
        harness=present(
            name="reference-kernels eval.py",
            repository="https://github.com/gpu-mode/reference-kernels",
            version=version,
        ),
        correctness={"reference": "problem reference implementation", "comparator": COMPARATOR},
        # Most of the scripts time with GPU events. The label is hashed, so it stays.
        measurement={"timer": "wall_clock", "primaryStatistic": statistic},
        devicePolicy=clocks and {"clocksLocked": clocks == "locked"},
        comparability={"family": "gpumode_kernelbot", "notes": notes},
    )
