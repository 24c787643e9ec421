"""Every difference that keeps runs out of one group, each named as a person would name it."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from ledger.base.canonical import Json, short
from ledger.manifests.identity import NO_METRIC, title_of
from ledger.manifests.tokens import as_written
from projections.answers import Difference
from projections.model.run import Run
from projections.model.view import View

Path = tuple[str, ...]

# A `*` stands for a name that the manifest's author chose. Other fields are spelled out in words.
_LABELS = {
    "environment.hardware.product": "GPU",
    "environment.hardware.vendor": "GPU vendor",
    "environment.hardware.architecture": "GPU architecture",
    "environment.hardware.formFactor": "GPU form factor",
    "environment.hardware.memoryBytes": "GPU memory in bytes",
    "environment.hardware.count": "number of GPUs",
    "environment.software.kernel": "operating system's kernel",
    "environment.software.driver": "driver version",
    "environment.software.cudaToolkit": "CUDA version",
    "environment.software.framework.name": "framework",
    "environment.software.libraries.*": "* version",
    "environment.settings.environmentVariables.*": "environment variable *",
    "environment.settings.clocksLocked": "locking of clocks on the machine",
    "environment.imageDigest": "container image",
    "protocol.harness.name": "harness",
    "protocol.correctness.reference": "reference for correctness",
    "protocol.correctness.comparator": "harness's test of correctness",
    "protocol.devicePolicy.clocksLocked": "locking of clocks that the protocol asks for",
    "protocol.comparability.family": "family of protocols",
    "protocol.comparability.notes": "notes on the protocol",
    "workload.axes.*": "size *",
    "workload.tensors.*.dtype": "dtype of *",
    "workload.tensors.*.shape": "shape of *",
    "workload.scalars.*.value": "value of *",
    "workload.cases": "cases of the suite",
    "workload.correctness.comparator": "workload's test of correctness",
    "workload.slo": "latency objectives",
    "workload.arrival": "arrival of requests",
    "run.topology.acceleratorModel": "GPU",
    "run.topology.acceleratorVendor": "GPU vendor",
    "run.topology.acceleratorsPerNode": "number of GPUs in a node",
    "run.topology.nodeCount": "number of nodes",
    "run.harness.name": "harness",
}
_FIRST = ("GPU", "harness", "timer")
_LAST = ("family of protocols", "notes on the protocol", "harness repository")
_FOLDERS = ("hardware", "software", "settings", "measurement", "devicePolicy", "topology")
_SERVING_TERMS = ("topology", "harness", "placement", "qualityPolicy")


def differences(view: View, runs: Sequence[Run]) -> list[Difference]:
    """The weightiest first. Of runs that solve different problems, the details are left out."""
    rows = [run.row for run in runs]
    if len({row.serving for row in rows}) > 1:
        kinds = ["serving" if row.serving else "kernel" for row in rows]
        return [Difference(field="kind", label="kind of run", values=kinds)]
    if rows[0].serving:
        problem = _in_part(view, "model", [row.model for row in rows], by_title=True)
        problem += _in_part(view, "workload", [row.workload for row in rows])
        return problem + _in_documents("run", [serving_terms(view, run) for run in runs])
    workloads = [view.registration(row.workload) for row in rows]
    operations = [workload and workload.operation for workload in workloads]
    found = _in_part(view, "operation", operations, by_title=True) if all(operations) else []
    found = found or _in_part(view, "workload", [row.workload for row in rows])
    found += _in_part(view, "environment", [row.environment for row in rows])
    found += _in_part(view, "protocol", [row.protocol for row in rows])
    if len(set(metrics := [_metric(row.metric) for row in rows])) > 1:
        found.append(Difference(field="metric", label="measured quantity", values=metrics))
    return found


def serving_terms(view: View, run: Run) -> Json:
    """What decides a serving run's group, besides its model and workload."""
    spec = view.body(run.row.entry)["manifest"]["spec"]
    metrics = sorted({f"{each['metric']} {each['statistic']}" for each in spec["measurements"]})
    return {field: spec.get(field) for field in _SERVING_TERMS} | {"metrics": metrics}


def _in_part(
    view: View, part: str, digests: Sequence[str | None], *, by_title: bool = False
) -> list[Difference]:
    if len(set(digests)) == 1:
        return []
    documents = [view.manifest(digest) for digest in digests]
    known = [document for document in documents if document]
    if len(known) == len(documents):
        titles = [title_of(document) for document in known]
        if by_title and len(set(titles)) == len(set(digests)):
            return [Difference(field=part, label=part, values=titles)]
        if found := _in_documents(part, [document["spec"] for document in known]):
            return found
    names = [
        f"{title_of(document) if document else 'unknown manifest'} ({short(digest or '')})"
        for digest, document in zip(digests, documents, strict=True)
    ]
    return [Difference(field=part, label=part, values=names)]


def _in_documents(part: str, documents: list[Json]) -> list[Difference]:
    leaves = dict(_leaves((part,), documents))
    if any(path[:2] == ("workload", "axes") for path in leaves):  # shapes follow from the sizes
        leaves = {path: each for path, each in leaves.items() if not _is_a_tensors_size(path)}
    found = [
        Difference(field=".".join(path), label=_label(path), values=values)
        for path, values in leaves.items()
    ]
    return sorted(found, key=lambda each: (each.label not in _FIRST, each.label in _LAST))


def _leaves(path: Path, values: list[Any]) -> Iterator[tuple[Path, list[Any]]]:
    if all(value == values[0] for value in values):
        return
    if not all(value is None or isinstance(value, dict) for value in values):
        yield path, values
        return
    for key in sorted({key for value in values for key in value or ()}):
        yield from _leaves((*path, key), [(value or {}).get(key) for value in values])


def _is_a_tensors_size(path: Path) -> bool:
    return path[1] == "tensors" and path[3:] in (("shape",), ("strides",))


def _label(path: Path) -> str:
    if label := _LABELS.get(".".join(path)):
        return label
    for place, name in enumerate(path):
        if label := _LABELS.get(".".join((*path[:place], "*", *path[place + 1 :]))):
            return label.replace("*", as_written(name))
    if path[1] in ("tensors", "scalars") and path[3:]:
        return f"{_in_words(path[3:])} of {as_written(path[2])}"
    steps = [step for step in path[1:-1] if step not in _FOLDERS]
    owner = f"{path[0]}'s " if path[0] in ("operation", "model", "workload") else ""
    return owner + _in_words([*steps, path[-1]])


def _in_words(steps: Sequence[str]) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", " ".join(steps)).lower()


def _metric(label: str) -> str:
    if label == NO_METRIC:
        return "nothing"
    metric, statistic, unit = label.split(":")
    return f"{statistic} {metric.replace('_', ' ')} in {unit}"
