"""Writing a snapshot: in a hidden draft folder, which takes its name only once it is whole."""

import shutil
from contextlib import suppress
from pathlib import Path

import orjson

from ledger.base import times
from ledger.base.canonical import Json, canonical, digest_bytes, present
from ledger.base.errors import BadInput, VerificationFailed
from ledger.base.files import draft_folder, draft_of, file_digest, sync
from ledger.base.strict import b64
from ledger.base.warn import warn
from ledger.jobs.prove import prove_tree
from ledger.jobs.publish import publish
from ledger.jobs.snapshots import archive, card, citing, cover, data_package
from ledger.jobs.snapshots.credits import Credits
from ledger.jobs.snapshots.documents import documents
from ledger.jobs.snapshots.formats import FORMATS, MANIFESTS, files_of
from ledger.jobs.snapshots.rows import Rows, table_rows
from ledger.jobs.snapshots.selection import Selection
from ledger.jobs.snapshots.tables import LATEST, LAYOUTS
from ledger.opened.ledger import OpenLedger
from ledger.opened.witnessing import Witnessing
from ledger.reports import Snapshot
from ledger.signing import dsse
from ledger.signing.keys import Key
from ledger.witnessing.policy import WitnessPolicy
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
    credits: Credits,
    with_log: bool,
    overwrite: bool,
    witnesses: WitnessPolicy | None,
) -> Snapshot:
    if format not in FORMATS:
        raise BadInput(f"format: expected one of {', '.join(FORMATS)}; found {format!r}")
    refuse_corrections(understand(view, filters).terms)
    target = folder.resolve()
    replaces = _replaces(folder, overwrite)
    with draft_folder(target) as draft:
        selection = Selection(view, filters, opened.progress)
        rows = write_data(draft, selection, format, LATEST)
        manifest = describe(opened, view, filters, format, rows, LATEST, credits)
        files = _digests(draft, set(manifest.data_files.values()))
        files |= _write_descriptions(draft, manifest, selection, files)
        signed = _pretty(manifest.wire() | {"files": files})
        (draft / cover.MANIFEST).write_bytes(signed)
        (draft / cover.SIGNATURE).write_bytes(_envelope(signed, key))
        proof, existed_by = prove_tree(opened, Witnessing(opened.store, witnesses), view.size)
        (draft / cover.PROOF).write_bytes(_pretty(proof))
        for path in (*draft.iterdir(), draft):
            sync(path)
        if with_log:
            publish(opened, draft / cover.LOG)
        _put_in_place(draft, target, as_zip=archive.is_named_zip(folder), replaces=replaces)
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


def write_data(folder: Path, selection: Selection, format: str, version: int) -> dict[str, int]:
    """Returns the number of rows in each table."""
    layout = LAYOUTS[version]
    paths = {table: folder / name for table, name in files_of(format, layout).items()}
    counts = dict.fromkeys(paths, 0)

    def counted(rows: Rows) -> Rows:
        for table, row in rows:
            counts[table] += 1
            yield table, row

    lines = ((MANIFESTS, document) for document in documents(selection))
    rows = lines if format == MANIFESTS else table_rows(selection, layout)
    FORMATS[format].write(paths, layout, counted(rows))
    return counts


def describe(
    opened: OpenLedger,
    view: View,
    filters: Filters,
    format: str,
    rows: dict[str, int],
    version: int,
    credits: Credits,
) -> cover.SnapshotManifest:
    """The manifest, but for the digests of its files."""
    trust = beside_level.trust(view)
    fields = present(
        snapshot=version,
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
        **credits._asdict(),
    )
    canonical(fields)  # refuses a filter or title that is not text
    return cover.SnapshotManifest.model_validate(fields)


def _write_descriptions(
    folder: Path, manifest: cover.SnapshotManifest, selection: Selection, data: dict[str, str]
) -> dict[str, str]:
    """The files that describe the data. `data` and the result give each file's digest."""
    sources = [source for _, source in sorted(selection.sources.items())]
    contents = {
        cover.README: card.readme(manifest, selection.runs, sources, selection.doubted).encode(),
        cover.CITATION: citing.citation_file(manifest, sources).encode(),
        cover.PACKAGE: _pretty(data_package.data_package(manifest, sources, data)),
        cover.DATASETTE: _pretty(data_package.datasette_metadata(manifest)),
    }
    names = contents.keys() & cover.listed_files(manifest.snapshot, manifest.format)
    for name in names:
        (folder / name).write_bytes(contents[name])
    return _digests(folder, names)


def _digests(folder: Path, names: set[str]) -> dict[str, str]:
    return {name: file_digest(folder / name) for name in names}


def _put_in_place(draft: Path, target: Path, *, as_zip: bool, replaces: bool) -> None:
    old = None
    if as_zip:
        packed = draft_of(draft / "zip")  # inside the draft, so that it is cleared up with that
        archive.pack(draft, packed)
        sync(packed)
        packed.replace(target)
    else:
        old = target.rename(draft_of(target)) if replaces else None
        draft.rename(target)
    sync(target.parent)
    if old:
        shutil.rmtree(old)


def _names_in(path: Path) -> set[str]:
    """Empty for a file that is no snapshot's zip."""
    if path.is_dir():
        return {each.name for each in path.iterdir()}
    with suppress(BadInput, VerificationFailed):
        return archive.names_in(path) if archive.is_named_zip(path) else set()
    return set()


def _replaces(folder: Path, overwrite: bool) -> bool:
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return False
    if cover.SIGNATURE not in (names := _names_in(folder)):
        raise BadInput(f"{folder} exists already and is not a snapshot; choose another name")
    if others := sorted(names - cover.own_names()):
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
