"""Digests, primary values, groups and comparison keys, as KernelIndex computes them.

These are functions of checked manifests as plain JSON, so reading a ledger loads no model.
"""

from functools import lru_cache
from typing import NamedTuple

from ledger.base.canonical import Json, digest, digest_bytes

API_VERSION = "kernelindex.dev/v1alpha1"
RUN_KINDS = ("BenchmarkRun", "ServingRun")
PASSING = ("passed", "valid")
NO_METRIC = "none"  # of a run that gave no measurement
_EMPTY = digest_bytes(b"")


class Manifest(NamedTuple):
    digest: str
    document: Json

    @property
    def kind(self) -> str:
        return str(self.document["kind"])

    @property
    def spec(self) -> Json:
        spec: Json = self.document["spec"]
        return spec

    @property
    def title(self) -> str:
        return title_of(self.document)


class Primary(NamedTuple):
    """The one figure by which a run is ranked."""

    metric: str
    statistic: str
    unit: str
    value: float

    @property
    def label(self) -> str:
        return f"{self.metric}:{self.statistic}:{self.unit}"


def manifest_digest(document: Json) -> str:
    return digest({"apiVersion": API_VERSION, "kind": document["kind"], "spec": document["spec"]})


def title_of(document: Json) -> str:
    return str(document["metadata"].get("title") or document["metadata"]["name"])


def primary_of(spec: Json) -> Primary | None:
    if timing := spec.get("timing"):
        statistic, latency = timing["primaryStatistic"], timing["latencyNs"]
        first, second = ("mean", "median") if statistic == "mean" else ("median", "mean")
        value = latency.get(first, latency.get(second))
        return None if value is None else Primary("latency", statistic, "ns", value)
    for first_one in spec.get("measurements", ()):
        return Primary(*(first_one[field] for field in Primary._fields))
    return None


def metric_of(spec: Json) -> str:
    primary = primary_of(spec)
    return primary.label if primary else NO_METRIC


def parts_of(spec: Json) -> dict[str, str]:
    """The manifests that a run names, by the part that each plays."""
    return {key[:-6]: value for key, value in spec.items() if key.endswith("Digest")}


def names_code(implementation_spec: Json) -> bool:
    """Whether it has the digest of its main file. An empty file is none: release 1.0 signed that
    for a solution whose code lay in a file beside it."""
    return bool(implementation_spec.get("source", {}).get("contentDigest", _EMPTY) != _EMPTY)


def artifacts_of(spec: Json) -> dict[str, Json]:
    """The logs and raw samples that a run names. An empty file is none."""
    evidence = spec.get("evidence", {})
    named = {
        "logs": evidence.get("logs"),
        "raw samples": evidence.get("rawSamples") or spec.get("timing", {}).get("rawSamples"),
    }
    return {kind: item for kind, item in named.items() if item and item["digest"] != _EMPTY}


def software_of(environment: Json | None) -> dict[str, str]:
    """An environment's software, as names and versions."""
    found = dict(environment["spec"].get("software", {})) if environment else {}
    framework, libraries = found.pop("framework", None), found.pop("libraries", {})
    return {
        **({framework["name"]: framework["version"]} if framework else {}),
        **libraries,
        **found,
    }


def group_of(spec: Json) -> str:
    """The id of a run's group. Unlike the comparison key, it needs no other manifest."""
    if "topology" in spec:
        return digest([spec["modelDigest"], spec["workloadDigest"], *_serving_terms(spec)])
    return kernel_group(
        spec["workloadDigest"], spec["protocolDigest"], spec["environmentDigest"], metric_of(spec)
    )


@lru_cache(maxsize=1024)
def kernel_group(workload: str, protocol: str, environment: str, metric: str) -> str:
    return digest((workload, protocol, environment, metric))


def correctness_key(workload_spec: Json) -> str:
    return digest({"correctness": workload_spec["correctness"]})


def comparison_key(
    *, operation: str, workload: str, protocol: str, environment: str, correctness: str, metric: str
) -> str:
    return digest(
        {
            "v": 1,
            "operation": operation,
            "workload": workload,
            "protocol": protocol,
            "environment": environment,
            "correctness": correctness,
            "metric": metric,
        }
    )


def serving_key(spec: Json, model_spec: Json, workload_spec: Json) -> str:
    harness, topology, quality, metrics = _serving_terms(spec)
    streaming = "streaming" if workload_spec["streaming"] else "non_streaming"
    return digest(
        {
            "modelDigest": spec["modelDigest"],
            "tokenizer": model_spec.get("tokenizer", {}).get("name"),
            "workloadDigest": spec["workloadDigest"],
            "protocolKey": f"{harness}/{streaming}/{workload_spec['loadGeneration']}",
            "topologyKey": topology,
            "qualityPolicy": quality,
            "metricSetKey": metrics,
        }
    )


def _serving_terms(spec: Json) -> tuple[str, str, str, str]:
    harness, topology = spec["harness"], spec["topology"]
    metrics = {f"{item['metric']}·{item['statistic']}" for item in spec["measurements"]}
    return (
        f"{harness['name']}/{harness['version']}/{spec.get('placement', 'unspecified')}",
        f"{topology.get('acceleratorVendor', 'unknown')}/{topology['acceleratorModel']}"
        f"/{topology['acceleratorsPerNode']}x{topology['nodeCount']}"
        f"/{topology.get('interconnect', 'unspecified')}",
        spec["qualityPolicy"],
        ",".join(sorted(metrics)),
    )
