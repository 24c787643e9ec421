"""Everything that the ledger knows about one run."""

from typing import Literal

from pydantic.alias_generators import to_snake

from ledger.base import times
from ledger.base.canonical import Json
from ledger.events.types import DECLARED, Type
from ledger.manifests.identity import artifacts_of
from ledger.manifests.tokens import as_written
from ledger.rules import marks
from ledger.tlog.tiles import blob_path
from projections.answers import Artifact, Claim, Ingestion, RunDetail, Scalar, Source, Witnessed
from projections.model.group import Group
from projections.model.run import Run
from projections.model.view import View
from projections.queries import explain, freshness, people
from projections.queries.authors import submitted_by
from projections.tables.columns import Ingest


def detail(run: Run, group: Group | None = None, existed_by: Witnessed | None = None) -> RunDetail:
    view, row = run.view, run.row
    group = group or Group(view, row.grp)
    bodies = [view.body(ingest.entry) for ingest in run.ingests]
    manifests = {part: view.manifest(digest) for part, digest in row.parts.items()}
    if not row.serving:
        workload = view.registration(row.workload)
        manifests["operation"] = view.manifest(workload.operation if workload else None)
    implementation = view.registration(row.implementation)
    leader, bound = group.holder, run.bound
    ranked = run.digest in group.ranks
    summaries = {run.digest: group.summary(run)}
    if leader and leader.run != run.digest:
        summaries[leader.run] = group.summary(group.run(leader.run))
    return RunDetail(
        **vars(summaries[run.digest]),
        size=view.size,
        ranked=len(group.eligible),
        leader=summaries[leader.run] if leader else None,
        gap=row.value / leader.value - 1
        if ranked and row.value and leader and leader.value
        else None,
        tolerance=view.tolerance(row),
        bound_ns=bound.body["latencyNs"] if bound else None,
        explanations=[*explain.explanations(run), *freshness.explanations(run)],
        next_level=explain.next_level(run),
        superseded_by=run.supersession.other if run.supersession else None,
        supersedes=_predecessors(run),
        ingests=[_ingestion(view, *pair) for pair in zip(run.ingests, bodies, strict=True)],
        reruns=people.reruns(run),
        attestations=[people.attestation(view, event) for event in run.attestations],
        disputes=[people.dispute(view, event) for event in run.disputes],
        artifacts=artifacts(run, bodies, manifests.get("implementation")),
        manifest=bodies[0]["manifest"],
        manifests=manifests,
        submitted_by=submitted_by(view, bodies[0]),
        existed_by=existed_by,
        unlisted=freshness.unlistings(run),
        license=implementation.license if implementation else None,
        scalars=_scalars(manifests.get("operation"), manifests.get("workload")),
    )


def _scalars(operation: Json | None, workload: Json | None) -> dict[str, Scalar]:
    inputs = operation["spec"].get("inputs", ()) if operation else ()
    named = {each["name"]: each["scalar"] for each in inputs if "scalar" in each}
    named |= workload["spec"].get("scalars", {}) if workload else {}
    return {
        as_written(name): Scalar(dtype=scalar["dtype"], value=scalar.get("value"))
        for name, scalar in named.items()
    }


def artifacts(run: Run, bodies: list[Json], implementation: Json | None) -> list[Artifact]:
    """What the run names, and the files that came with its ingests."""
    named = artifacts_of(bodies[0]["manifest"]["spec"])
    files = {role: {"digest": d} for body in bodies for role, d in body.get("files", {}).items()}
    files.pop(DECLARED, None)  # it says how a file was read, and is no evidence of the run
    if "raw samples" in named:
        files.pop("samples", None)  # the same file
    source = implementation["spec"].get("source") if implementation else None
    if source and "solution" not in files:
        named["source"] = {"digest": source["contentDigest"]}
    return [
        Artifact(
            role=role,
            digest=item["digest"],
            uri=item["uri"] if item.get("uri", item["digest"]) != item["digest"] else None,
            held=_held(run.view, item["digest"]),
        )
        for role, item in (files | named).items()
    ]


def _held(view: View, digest: str) -> Literal["public", "private", "erased", "digest_only"]:
    captures = [event.body["blob"] for event in view.events(digest) if event.type is Type.CAPTURED]
    if not captures:
        return "digest_only"
    if view.erasure(digest):
        return "erased"
    return "public" if captures[-1]["visibility"] == "public" else "private"


def public_url(view: View, digest: str | None) -> str | None:
    if not digest or _held(view, digest) != "public":
        return None
    return f"{view.policy.get('url', '').rstrip('/')}/{blob_path(digest)}"


def _predecessors(run: Run) -> list[str]:
    return [
        mark.other
        for mark in run.view.marks(run.digest)
        if mark.kind == "succeed"
        and (current := marks.supersession(mark.other, run.view.marks))
        and current.entry == mark.entry
    ]


def _ingestion(view: View, row: Ingest, body: Json) -> Ingestion:
    stated, provenance = body.get("stated"), body.get("provenance", {})
    captures = [event for event in view.events(row.file or "") if event.type is Type.CAPTURED]
    declared = body.get("files", {}).get(DECLARED)
    return Ingestion(
        entry=row.entry,
        recorded_at=times.iso(view.recorded_at(row.entry)),
        signer=people.signer(view, row.signer),
        source=Source(**view.source(row.source)),
        external_id=row.external_id,
        provisional=bool(row.provisional),
        stated=Claim(**{to_snake(k): v for k, v in stated.items()}) if stated else None,
        file=row.file,
        file_name=captures[0].body["name"] if captures else None,
        file_held=_held(view, row.file) if row.file else None,
        file_url=public_url(view, row.file),
        declared_url=public_url(view, declared),
        row=provenance.get("row"),
        parser=provenance.get("parser"),
    )
