"""The manifests of a table's row. They claim no more about a problem than the table does."""

from collections.abc import Callable
from functools import lru_cache

from ledger.base.canonical import MAX_INTEGER, canonical, digest, present
from ledger.base.strict import load_json
from ledger.manifests import gpus
from ledger.manifests.identity import Manifest
from ledger.manifests.kinds import make_manifest
from ledger.manifests.tokens import distinct_token, token
from ledger.sources.unspecified import operation_spec
from ledger.sources.values import clip, slug

REPORTED_TIMER = "harness_reported"  # where a file does not say which it used
Spelling = Callable[[str], str]  # of a name as a token


@lru_cache(maxsize=1024)
def problem_of(
    family: str, name: str, settings: bytes, spell: Spelling = distinct_token
) -> tuple[Manifest, Manifest]:
    """Whole numbers are axes. Any other setting changes what is computed, so it is hashed with the
    operation's name, which is all that a table says of an operation."""
    axes, others, shown_as = {}, {}, {}
    for key, value in load_json(settings).items():
        if type(value) is int and abs(value) <= MAX_INTEGER and spell(key) not in axes:
            axes[spell(key)] = value
            if spell(key) != token(key):
                shown_as[spell(key)] = key
        else:
            others[key] = value
    meaning = f"{name} {canonical(others).decode()}" if others else name
    spec = operation_spec(slug(family), meaning, axes)
    operation = make_manifest("OperationSpec", slug(name), spec, title=clip(name))
    case = {
        "operationSpecDigest": operation.digest,
        "axes": axes,
        "tensors": {},
        "correctness": {"comparator": "unspecified"},
    }
    shown = ", ".join(f"{shown_as.get(key, key)}={value}" for key, value in (axes | others).items())
    title = clip(f"{name} · {shown}" if shown else name)
    return operation, make_manifest("WorkloadCase", slug(title), case, title=title)


@lru_cache(maxsize=1024)
def implementation_of(operation: str, name: str, version: str | None) -> Manifest:
    label = f"{name} {version}" if version else name
    spec = {
        "projectRevision": {"version": label if len(label) <= 100 else digest(label)},
        "operation": {"specDigest": operation},
        "callable": {"language": "unknown"},
        "support": {"hardwareArchitectures": [], "dtypes": []},
        "licensing": {},
    }
    return make_manifest("ImplementationRevision", slug(label), spec, title=clip(label))


@lru_cache(maxsize=64)
def protocol_of(
    harness: str,
    version: str | None,
    statistic: str,
    clocks: str | None,
    timer: str = REPORTED_TIMER,
) -> Manifest:
    spec = present(
        harness=present(name=harness, version=version or None),
        measurement={"timer": timer, "primaryStatistic": statistic},
        devicePolicy=clocks and {"clocksLocked": clocks == "locked"},
    )
    title = clip(f"{harness} {version or 'table'}")
    return make_manifest("BenchmarkProtocol", slug(title), spec, title=title)


@lru_cache(maxsize=64)
def environment_of(gpu: str, software: tuple[tuple[str, str], ...]) -> Manifest:
    hardware = {
        "vendor": gpus.vendor_of(gpu),
        "product": gpu,
        "architecture": gpus.architecture_of(gpu),
    }
    spec = {"hardware": hardware, "software": present(libraries=dict(software) or None)}
    return make_manifest("ExecutionEnvironment", slug(gpu), spec, title=clip(gpu))
