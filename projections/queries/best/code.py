"""How to get the code of a run."""

from ledger.base.canonical import Json, short
from ledger.manifests.identity import names_code
from projections.answers import Code
from projections.model.run import Run
from projections.queries.detail import artifacts, public_url


def code_of(run: Run) -> Code:
    view = run.view
    manifest = view.manifest(run.row.implementation)
    if run.row.serving:
        return _of_stack(view.manifest(manifest["spec"].get("stackDigest")) if manifest else None)
    spec = manifest["spec"] if manifest else {}
    revision = spec.get("projectRevision", {})
    references = manifest["metadata"].get("sourceRefs", ()) if manifest else ()
    bodies = [view.body(row.entry) for row in run.ingests]
    files = {each.role: each for each in artifacts(run, bodies, manifest)}
    file = files.get("solution") or (files.get("source") if names_code(spec) else None)
    can_check_out = file and file.role == "solution" and file.held == "public"
    registered = view.registration(run.row.implementation)
    return Code(
        held=file.held if file else None,
        digest=file.digest if file else None,
        checkout=f"kledger checkout {short(run.digest)} work" if can_check_out else None,
        download=public_url(view, file.digest) if file else None,
        repository=revision.get("repository"),
        commit=revision.get("commit"),
        published_at=next((each["url"] for each in references if "url" in each), None),
        language=registered.language if registered else None,
        license=registered.license if registered else None,
    )


def _of_stack(stack: Json | None) -> Code:
    """The code of a serving run is the software that served."""
    if not stack or stack["kind"] != "ServingStackRevision":
        return Code()
    spec = stack["spec"]
    return Code(
        repository=spec["project"].get("repository"),
        commit=spec["revision"].get("commit"),
        license=spec.get("license"),
    )
