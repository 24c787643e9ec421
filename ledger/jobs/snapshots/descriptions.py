"""The columns that say what was measured, and how: of groups, workloads, implementations, runs."""

from ledger.base.canonical import Json
from ledger.base.units import direction
from ledger.jobs.snapshots import dtypes
from ledger.manifests.identity import names_code
from projections.answers import RunSummary
from projections.model import setup, subjects
from projections.model.run import Run
from projections.model.view import View
from projections.tables.columns import Ingest

_DIRECTIONS = {1: "lower_is_better", -1: "higher_is_better", None: None}


def of_run(run: Run, summary: RunSummary) -> Json:
    """What a run's row has beyond its summary."""
    view, row, tally = run.view, run.row, summary.tally
    implementation = view.registration(row.implementation)
    return {
        "entrant": run.entrant,
        "implementation": row.implementation,
        "licence": implementation.license if implementation else None,
        "direction": _direction(row),
        "dtypes": _dtypes(view, row),
        "interval_low": row.low,
        "interval_high": row.high,
        "reruns_agreeing": tally.agree if tally else 0,
        "reruns_counted": tally.of if tally else 0,
        "barred_by": view.bars.entry_barring(row.protocol, row.observed),
    }


def of_group(view: View, row: Ingest, workload: Json) -> Json:
    """What a group's row has beyond the summary of its run `row`. `workload` is a row too."""
    environment = view.registration(row.environment)
    return setup.of_run(view, row)._asdict() | {
        "direction": _direction(row),
        "workload_digest": row.workload,
        "axes": workload["axes"],
        "dtypes": workload["dtypes"],
        "scalars": workload["scalars"],
        "protocol": setup.title_of(view, row.protocol),
        "protocol_digest": row.protocol,
        "environment": setup.title_of(view, row.environment),
        "environment_digest": row.environment,
        "architecture": environment.architecture if environment else None,
        "model_digest": row.model,
    }


def of_workload(view: View, row: Ingest) -> Json:
    """A serving run's model and dtypes are not its workload's, since other runs share that."""
    workload = view.registration(row.workload)
    operation = None if row.serving else subjects.operation(view, row)
    spec = setup.spec_of(view, row.workload)
    return {
        "digest": row.workload,
        "kind": workload.kind if workload else None,
        "title": workload.title if workload else None,
        "operation": operation.title if operation else None,
        "operation_digest": workload.operation if workload else None,
        "family": operation.family if operation else None,
        "axes": subjects.axes(view, row),
        "dtypes": [] if row.serving else _dtypes(view, row),
        "shapes": subjects.shapes(view, row),
        "scalars": setup.scalars_in(spec),
        "spec": spec or None,
    }


def of_implementation(view: View, digest: str) -> Json:
    found, spec = view.registration(digest), setup.spec_of(view, digest)
    stack = setup.spec_of(view, spec.get("stackDigest"))
    project = stack.get("project", {})
    revision = spec.get("projectRevision") or stack.get("revision", {})
    return {
        "digest": digest,
        "kind": found.kind if found else None,
        "title": found.title if found else None,
        "language": found.language if found else None,
        "licence": found.license if found else None,
        "repository": revision.get("repository") or project.get("repository"),
        "commit": revision.get("commit"),
        "version": revision.get("version"),
        "code_digest": spec["source"]["contentDigest"] if names_code(spec) else None,
        "stack": project.get("name"),
    }


def _dtypes(view: View, row: Ingest) -> list[str]:
    found = subjects.dtypes(view, row)
    if found or row.serving:
        return found
    return dtypes.in_title(setup.title_of(view, row.workload) or "")


def _direction(row: Ingest) -> str | None:
    return _DIRECTIONS[direction(row.unit)] if row.unit else None
