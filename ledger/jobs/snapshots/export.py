"""Writing a snapshot: in a hidden draft folder, which takes its name only once it is whole."""

import shutil
from pathlib import Path

import orjson

from ledger.base import times
from ledger.base.canonical import Json, canonical, digest_bytes, present
from ledger.base.errors import BadInput
from ledger.base.files import draft_folder, draft_of, file_digest, sync
from ledger.base.strict import b64
from ledger.base.warn import warn
from ledger.jobs.prove import prove_tree
from ledger.jobs.publish import publish
from ledger.jobs.snapshots import cover
from ledger.jobs.snapshots.formats import FORMATS
from ledger.jobs.snapshots.rows import Rows, Selection
from ledger.opened.ledger import OpenLedger
from ledger.opened.witnessing import Witnessing
from ledger.reports import Snapshot
from ledger.signing import dsse
from ledger.signing.keys import Key
from ledger.witnessing.policy import Policy
from projections.model import beside_level
from projections.model.view import View
from projections.queries import overview
from projections.queries.search import Filters, refuse_corrections, understand


def export(
    opened: OpenLedger,
    view: View,
    filters: Filters,
    format: str,
    key: Key,
    folder: Path,
    *,
    with_log: bool,
    overwrite: bool,
    witnesses: Policy | None,
) -> Snapshot:
    if format not in FORMATS:
        raise BadInput(f"format: expected one of {', '.join(FORMATS)}; found {format!r}")
    refuse_corrections(understand(view, filters).terms)
    target = folder.resolve()
    replaces = _replaces(folder, overwrite)
    with draft_folder(target) as draft:
        selection = Selection(view, filters, opened.progress)
        rows = write_data(draft, selection, format)
        manifest = describe(opened, view, filters, format, rows)
        text = cover.readme(manifest, selection.runs, selection.sources.values(), selection.doubted)
        (draft / cover.README).write_bytes(text.encode())
        files = {path.name: file_digest(path) for path in sorted(draft.iterdir())}
        signed = _pretty(manifest.wire() | {"files": files})
        (draft / cover.MANIFEST).write_bytes(signed)
        (draft / cover.SIGNATURE).write_bytes(_envelope(signed, key))
        proof, existed_by = prove_tree(opened, Witnessing(opened.store, witnesses), view.size)
        (draft / cover.PROOF).write_bytes(_pretty(proof))
        for path in (*draft.iterdir(), draft):
            sync(path)
        if with_log:
            publish(opened, draft / cover.LOG)
        old = target.rename(draft_of(target)) if replaces else None
        draft.rename(target)
        sync(target.parent)
        if old:
            shutil.rmtree(old)
    if selection.doubted:
        warn(
            f"levels that have a caveat or a rerun that disagrees: {len(selection.doubted):,}. "
            f"The snapshot's {cover.README} lists them"
        )
    return Snapshot(
        folder=str(folder),
        digest=digest_bytes(signed),
        origin=manifest.origin,
        size=manifest.size,
        root=manifest.root,
        format=format,
        rows=rows,
        trust=manifest.trust_file,
        existed_by=existed_by,
    )


def write_data(folder: Path, selection: Selection, format: str) -> dict[str, int]:
    """Returns the number of rows in each table."""
    files, write, _ = FORMATS[format]
    counts = dict.fromkeys(files, 0)

    def counted(rows: Rows) -> Rows:
        for table, row in rows:
            counts[table] += 1
            yield table, row

    rows = selection.manifest_rows() if format == "manifests" else selection.table_rows()
    write({table: folder / name for table, name in files.items()}, counted(rows))
    return counts


def describe(
    opened: OpenLedger, view: View, filters: Filters, format: str, rows: dict[str, int]
) -> cover.SnapshotManifest:
    """The manifest, but for the digests of its files."""
    trust = beside_level.trust(view)
    fields = present(
        snapshot=cover.VERSION,
        origin=view.created.body["origin"],
        ledger=opened.id,
        vkey=str(overview.log_keys(view)[0]),
        size=view.size,
        root=view.root,
        recordedAt=times.iso(view.recorded_at(view.size - 1)),
        policy=view.policy,
        filters=filters.as_texts(),
        observedBefore=None if view.before is None else times.iso(view.before),
        trust=trust and trust.model_dump(exclude_none=True),
        format=format,
        rows=rows,
        files={},
    )
    canonical(fields)  # refuses a filter that is not text
    return cover.SnapshotManifest.model_validate(fields)


def _replaces(folder: Path, overwrite: bool) -> bool:
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return False
    if not (folder / cover.SIGNATURE).is_file():
        raise BadInput(f"{folder} exists already and is not a snapshot; choose another name")
    own = {cover.MANIFEST, cover.SIGNATURE, cover.PROOF, cover.README, cover.LOG}
    own |= {name for format in FORMATS.values() for name in format.files.values()}
    if others := sorted(path.name for path in folder.iterdir() if path.name not in own):
        raise BadInput(
            f"{folder} holds {others[0]}, which is no part of a snapshot; choose another name"
        )
    if not overwrite:
        raise BadInput(f"{folder} holds a snapshot; choose another name, or add --overwrite")
    return True


def _envelope(payload: bytes, key: Key) -> bytes:
    signature = key.sign(dsse.signed_bytes(cover.PAYLOAD_TYPE, payload))
    signatures = [{"keyid": key.public, "sig": b64(signature)}]
    return _pretty(
        {"payloadType": cover.PAYLOAD_TYPE, "payload": b64(payload), "signatures": signatures}
    )


def _pretty(document: Json) -> bytes:
    return orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_SORT_KEYS) + b"\n"
