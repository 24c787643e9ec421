"""The lines of the format `manifests`: documents that `ingest` reads."""

from collections.abc import Iterator

from ledger.base.canonical import Json, present
from ledger.events.types import Type
from ledger.jobs.snapshots.selection import Selection
from projections.model.run import Run
from projections.model.view import View


def documents(selection: Selection) -> Iterator[Json]:
    """Each run once for each ingest, after what it names."""
    view, written = selection.view, bytearray(selection.view.size)
    for _, runs, new_sources in selection.groups():
        for source in new_sources:
            yield {"sources": [source.model_dump(exclude_none=True)]}
        replaced = _replaced(runs)
        for run in sorted(runs, key=lambda run: run.row.entry):
            for entry, document in _context(view, run):
                if not written[entry]:
                    written[entry] = 1
                    yield document or _registered(view.body(entry))
            yield from _run_documents(run, replaced)


def _context(view: View, run: Run) -> Iterator[tuple[int, Json | None]]:
    """The entries of the manifests that a run rests on, and its workload's bounds."""
    workload = view.registration(run.row.workload)
    for digest in (workload and workload.operation, *run.row.parts.values()):
        if registration := view.registration(digest):
            yield registration.entry, None
    for event in view.events(run.row.workload):
        if event.type is Type.BOUND:
            yield event.entry, {"bounds": [event.body]}


def _registered(body: Json) -> Json:
    return {"manifests": [{"manifest": body["manifest"], "names": body.get("names", [])}]}


def _replaced(runs: list[Run]) -> dict[str, list[str]]:
    """The supersessions that an ingest can repeat: those within one source and these runs."""
    sources, found = {run.digest: run.row.source for run in runs}, dict[str, list[str]]()
    for run in runs:
        if run.supersession and sources.get(run.supersession.other) == run.row.source:
            found.setdefault(run.supersession.other, []).append(run.digest)
    return found


def _run_documents(run: Run, replaced: dict[str, list[str]]) -> Iterator[Json]:
    """A bar or any other supersession becomes a retraction, so that no fallen run ranks again."""
    view, superseded = run.view, run.supersession
    repeatable = superseded and run.digest in replaced.get(superseded.other, ())
    mark = run.retraction or (None if repeatable else superseded)
    why = mark and (
        f"{'Superseded' if mark is superseded else 'Retracted'} in entry {mark.entry} "
        f"of {view.created.body['origin']}."
    )
    if not why and run.bars:
        why = f"Barred in entry {run.bars[0].entry} of {view.created.body['origin']}."
    kept = ("source", "externalId", "project", "solution", "provisional", "stated")
    documents = [
        {"run": body["manifest"], "digest": run.digest, **{f: body[f] for f in kept if f in body}}
        | present(retracted=why)
        for body in (view.body(row.entry) for row in run.ingests)
    ]
    yield from documents
    yield from (documents[0] | {"supersedes": old} for old in replaced.get(run.digest, ()))
