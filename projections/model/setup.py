"""How and on what a run was measured, as its manifests say it. A group's runs share all of it.

Titles put these facts in words, and snapshots hold them as columns. So that old snapshots still
replay, a field keeps its meaning for good.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from ledger.base.canonical import Json
from ledger.manifests.identity import software_of
from projections.tables.columns import Ingest

if TYPE_CHECKING:
    from projections.model.view import View


class Setup(NamedTuple):
    """None is what the manifests do not say."""

    harness: str | None
    harness_version: str | None
    gpu_count: int | None  # on each node
    interconnect: str | None
    software: dict[str, str]
    # Of a kernel run:
    timer: str | None = None
    clocks_locked: bool | None = None
    form_factor: str | None = None
    # Of a serving run:
    node_count: int | None = None
    quality_policy: str | None = None
    placement: str | None = None


def of_run(view: View, run: Ingest) -> Setup:
    if run.serving:
        return _of_serving(view.body(run.entry)["manifest"]["spec"])
    return view.kernel_setup(run.protocol, run.environment)


def of_kernel(view: View, protocol_digest: str | None, environment_digest: str | None) -> Setup:
    protocol = spec_of(view, protocol_digest)
    hardware = spec_of(view, environment_digest).get("hardware", {})
    harness = protocol.get("harness", {})
    return Setup(
        harness=harness.get("name"),
        harness_version=harness.get("version"),
        gpu_count=hardware.get("count"),
        interconnect=hardware.get("interconnect"),
        software=software_of(view.manifest(environment_digest)),
        timer=protocol.get("measurement", {}).get("timer"),
        clocks_locked=protocol.get("devicePolicy", {}).get("clocksLocked"),
        form_factor=hardware.get("formFactor"),
    )


def _of_serving(spec: Json) -> Setup:
    topology, harness = spec["topology"], spec["harness"]
    return Setup(
        harness=harness["name"],
        harness_version=harness["version"],
        gpu_count=topology["acceleratorsPerNode"],
        interconnect=topology.get("interconnect"),
        software={},
        node_count=topology["nodeCount"],
        quality_policy=spec["qualityPolicy"],
        placement=spec.get("placement"),
    )


def scalars_in(workload_spec: Json) -> dict[str, float]:
    """The value of each of a workload's inputs that is one number."""
    return {name: each["value"] for name, each in workload_spec.get("scalars", {}).items()}


def spec_of(view: View, digest: str | None) -> Json:
    """Empty for a manifest that the ledger does not hold."""
    manifest = view.manifest(digest)
    return manifest["spec"] if manifest else {}


def title_of(view: View, digest: str | None) -> str | None:
    found = view.registration(digest)
    return found.title if found else None
