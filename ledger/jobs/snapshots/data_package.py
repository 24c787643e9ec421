"""A snapshot described for programs: Frictionless's datapackage.json, and Datasette's metadata."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ledger.base.canonical import Json, present
from ledger.jobs.snapshots import formats, licences
from ledger.jobs.snapshots.cover import SnapshotManifest
from ledger.jobs.snapshots.schema import Column, foreign_keys
from projections.answers import Source

_MEDIA_TYPES = {
    "jsonl": "application/jsonl",
    "csv": "text/csv",
    "sqlite": "application/vnd.sqlite3",
    "parquet": "application/vnd.apache.parquet",
}


def data_package(
    manifest: SnapshotManifest, sources: Sequence[Source], digests: Mapping[str, str]
) -> Json:
    """`digests` has that of each data file."""
    licence = licences.shared_by(sources)
    return present(
        name=f"kernel-ledger-snapshot-{manifest.size}",
        id=manifest.doi and f"https://doi.org/{manifest.doi}",
        title=manifest.shown_title,
        description=f"{_summary(manifest)} {formats.FORMATS[manifest.format].notes}",
        created=manifest.recorded_at,
        homepage=manifest.site,
        contributors=[{"title": name, "role": "author"} for name in manifest.authors or ()] or None,
        licenses=[{"name": licence}] if licence else None,
        sources=[present(title=source.name, path=source.url) for source in sources] or None,
        resources=[
            _resource(manifest, table, file) | {"hash": digests[file]}
            for table, file in manifest.data_files.items()
        ],
    )


def datasette_metadata(manifest: SnapshotManifest) -> Json:
    """Datasette shows these members as text, never as HTML."""
    tables = {
        name: {
            "description": table.description,
            "columns": {column.name: column.description for column in table.columns},
        }
        for name, table in manifest.layout.items()
    }
    return {
        "title": manifest.shown_title,
        "description": _summary(manifest),
        "license": "Each source's terms govern its results: see the table sources",
        "databases": {Path(formats.DATABASE).stem: {"tables": tables}},
    } | present(source=manifest.origin, source_url=manifest.site)


def _summary(manifest: SnapshotManifest) -> str:
    return f"GPU benchmark results from a kernel-ledger, at tree size {manifest.size}."


def _resource(manifest: SnapshotManifest, name: str, file: str) -> Json:
    format = manifest.format
    if format == formats.MANIFESTS:
        about = {"type": "file", "format": "jsonl", "mediatype": _MEDIA_TYPES["jsonl"]}
        return {"name": name, "path": file, "description": formats.FORMATS[format].notes} | about
    table = manifest.layout[name]
    columns = formats.members_of(table) if format == "jsonl" else list(table.columns)
    # Frictionless opens a database only by URL, and takes empty JSON Lines for a fault. Of a
    # "file" it checks just the digest.
    is_opaque = format == "sqlite" or (format == "jsonl" and not manifest.rows[name])
    references = [
        {"fields": [column], "reference": {"resource": other, "fields": [key]}}
        for column, other, key in foreign_keys(table, manifest.layout)
    ]
    return present(
        name=name,
        type="file" if is_opaque else "table",
        description=table.description,
        path=file,
        format=format,
        mediatype=_MEDIA_TYPES[format],
        encoding="utf-8" if format in ("jsonl", "csv") else None,
        dialect=_dialect(format, name, columns),
        schema=present(
            fields=[_field(column, format) for column in columns],
            primaryKey=list(table.key),
            foreignKeys=references or None,
        ),
    )


def _dialect(format: str, table: str, columns: list[Column]) -> Json | None:
    """Frictionless would sort the keys of JSON Lines, unless it is given their order."""
    if format == "jsonl":
        return {"json": {"keyed": True, "keys": [column.name for column in columns]}}
    return {"sql": {"table": table}} if format == "sqlite" else None


def _field(column: Column, format: str) -> Json:
    field: Json = {"name": column.name, "type": column.type, "description": column.description}
    if (format, column.type) == ("sqlite", "boolean"):
        return field | {"type": "integer", "constraints": {"enum": [0, 1]}}
    if (format, column.type) == ("parquet", "integer"):  # it is read through pandas
        return field | {"missingValues": ["", "nan"]}
    return field
