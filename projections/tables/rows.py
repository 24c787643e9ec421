"""The rows that an entry adds. They depend on that entry alone, so pages project on any core.

Free text is never copied here: rows hold its digest, and erasing the blob erases it everywhere.
"""

from collections.abc import Iterable
from math import isfinite
from typing import Any

import orjson

from ledger.base import times
from ledger.base.canonical import Json, present
from ledger.base.errors import BadEntry, BadInput
from ledger.base.units import convert
from ledger.events.entry import Entry
from ledger.events.synced import RecordName
from ledger.events.types import Type
from ledger.manifests import identity
from ledger.manifests.identity import NO_METRIC
from ledger.manifests.setup_faults import is_setup_fault
from ledger.rules.event_types import EVENT_TYPES, PlainEvent, plain_event
from projections.tables.columns import SYNC_RECORD, TABLES, Ingest, Registration, Rows
from projections.tables.spread import raw_samples_of, spread_of
from projections.tables.traits import traits_of


def rows_of(entries: Iterable[Entry]) -> Rows:
    rows: Rows = {table: [] for table in TABLES}
    for entry in entries:
        try:
            add_rows(rows, entry, plain_event(entry))
        except (LookupError, TypeError, AttributeError, ValueError, BadInput):
            raise BadEntry(entry.position, "it is not a well-formed event") from None
    return rows


def add_rows(rows: Rows, entry: Entry, event: PlainEvent) -> None:
    """Rows are added as plain tuples, which pass between processes faster than named ones."""
    kind, signer, body = event
    subject = other = kept = None
    if kind is Type.INGESTED:
        rows["ingests"].append(tuple(ingest_row(entry.position, signer, body)))
    elif kind is Type.REGISTERED:
        rows["manifests"].append(tuple(_registration(entry.position, body)))
    else:
        subject = EVENT_TYPES[kind].subject_in(body) or signer
        other = body["traced"]["digest"] if "traced" in body else body.get("by")
        if kind is Type.CAPTURED and RecordName.of(body):
            other = SYNC_RECORD
        kept = _json(measurement(body) if kind is Type.RERUN else body)
    rows["entries"].append(
        (entry.position, entry.recorded_at, str(kind), signer, subject, other, kept)
    )


def ingest_row(index: int, signer: str, body: Json) -> Ingest:
    spec = body["manifest"]["spec"]
    primary, native = identity.primary_of(spec), spec.get("sourceNative", {})
    low, high = spec.get("timing", {}).get("latencyNs", {}).get("confidence95", (None, None))
    return Ingest(
        entry=index,
        signer=signer,
        run=body["run"],
        grp=identity.group_of(spec),
        observed=times.instant_of(spec["observedAt"]),
        serving=1 if "topology" in spec else 0,
        status=spec["status"],
        metric=primary.label if primary else NO_METRIC,
        value=float(primary.value) if primary else None,
        low=None if low is None else float(low),
        high=None if high is None else float(high),
        native=1 if native else 0,
        artifacts=1 if identity.artifacts_of(spec) else 0,
        provisional=1 if "provisional" in body else 0,
        implementation=spec.get("implementationDigest") or spec["configurationDigest"],
        workload=spec["workloadDigest"],
        protocol=spec.get("protocolDigest"),
        environment=spec.get("environmentDigest"),
        model=spec.get("modelDigest"),
        gpu=spec.get("topology", {}).get("acceleratorModel"),
        source=body["source"],
        external_id=body.get("externalId"),
        catalog_id=body.get("stated", {}).get("id"),
        project=body.get("project"),
        solution=body.get("solution"),
        benchmark=native.get("benchmark"),
        title=identity.title_of(body["manifest"]),
        metrics=_json(native["metrics"]) if "metrics" in native else None,
        file=body.get("provenance", {}).get("file"),
        supersedes=body.get("supersedes"),
        code=body.get("files", {}).get("solution"),
    )


def measurement(rerun: Json) -> Json:
    """What a rerun's verdict needs, in one shape whether it was traced or typed."""
    if typed := rerun.get("typed"):
        return present(
            how="typed",
            gpu=typed["gpu"],
            status=typed["status"],
            setup_fault=is_setup_fault(typed) or None,
            observed=times.instant_of(typed["observedAt"]),
            ns=_nanoseconds(**typed["measured"]) if "measured" in typed else None,
            **typed.get("measured", {}),
        )
    files = [file["digest"] for file in rerun.get("files", ())]
    traced = rerun["traced"]
    return traced_measurement(traced["manifest"], traced["matchedBy"]) | {"files": files}


def traced_measurement(manifest: Json, how: str) -> Json:
    spec = manifest["spec"]
    primary = identity.primary_of(spec)
    return present(
        how=how,
        title=identity.title_of(manifest),
        parts=identity.parts_of(spec),
        status=spec["status"],
        setup_fault=is_setup_fault(spec) or None,
        observed=times.instant_of(spec["observedAt"]),
        metric=identity.metric_of(spec),
        value=primary and primary.value,
        unit=primary and primary.unit,
        ns=_nanoseconds(primary.value, primary.unit) if primary else None,
        figures=_other_figures(spec),
        spread=(primary and spread_of(spec, primary.value)) or None,
        raw_samples=raw_samples_of(spec),
    )


def value_of(run: Ingest) -> Json:
    """As much of a run's `traced_measurement` as can be told without reading its entry."""
    if run.value is None or run.unit is None:
        return {}
    return present(value=run.value, unit=run.unit, ns=_nanoseconds(run.value, run.unit))


def _nanoseconds(value: float, unit: str) -> float | None:
    """None for what is no time, or is too long for JSON to hold."""
    converted = convert(value, unit, "ns")
    return float(converted) if converted is not None and isfinite(converted) else None


def _other_figures(spec: Json) -> Json:
    """What else a harness measured, by which two measurements of one value can be told apart."""
    errors = spec.get("correctness", {})
    return present(
        reference=spec.get("sourceNative", {}).get("metrics", {}).get("reference_latency_ms"),
        absolute_error=errors.get("maximumAbsoluteError"),
        relative_error=errors.get("maximumRelativeError"),
    )


def _registration(index: int, body: Json) -> Registration:
    document = body["manifest"]
    spec = document["spec"]
    has_repository = "repository" in spec.get("projectRevision", ())
    traits = traits_of(document["kind"], spec)
    return Registration(
        entry=index,
        digest=body["digest"],
        kind=document["kind"],
        title=identity.title_of(document),
        names=_json(body["names"]) if "names" in body else "[]",
        operation=spec.get("operationSpecDigest"),
        correctness=identity.correctness_key(spec) if "operationSpecDigest" in spec else None,
        gpu=spec.get("hardware", {}).get("product"),
        sourced=1 if has_repository or identity.names_code(spec) else 0,
        family=traits.family,
        language=traits.language,
        license=traits.license,
        architecture=traits.architecture,
        axes=_json(traits.axes) if traits.axes else None,
        dtypes=" ".join(traits.dtypes) if traits.dtypes else None,
        shapes=" ".join(traits.shapes) if traits.shapes else None,
        code=spec["source"]["contentDigest"] if identity.names_code(spec) else None,
    )


def _json(value: Any) -> str:
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()
