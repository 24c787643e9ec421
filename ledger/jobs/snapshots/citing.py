"""How a snapshot is cited: by `cite`, and in its CITATION.cff."""

from collections.abc import Iterable

from ledger.base.canonical import Json, present
from ledger.jobs.snapshots import licences, yaml_text
from ledger.jobs.snapshots.cover import SnapshotManifest
from ledger.jobs.snapshots.yaml_text import Quoted
from projections.answers import Citation, Source
from projections.queries.cite import citation, name_parts


def cite(manifest: SnapshotManifest, digest: str, exporter: str) -> Citation:
    chosen = "".join(f"; {name} {value}" for name, value in manifest.filters.items())
    if manifest.observed_before:
        chosen += f"; only what was measured before {manifest.observed_before}"
    return citation(
        title=manifest.shown_title,
        author=manifest.authors or manifest.origin,
        date=manifest.recorded_at[:10],
        detail=f"Format {manifest.format}{chosen}; exported by key {exporter}",
        digest=digest,
        origin=manifest.origin,
        size=manifest.size,
        root=manifest.root,
        site=manifest.site,
        path="/",
        observed_before=manifest.observed_before,
        trust=manifest.trust_file,
        doi=manifest.doi,
    )


def citation_file(manifest: SnapshotManifest, sources: Iterable[Source]) -> str:
    """Citation File Format 1.2.0. It cannot give the snapshot's digest, which covers this file."""
    authors = [_author(name) for name in manifest.authors or ()]
    root = {
        "type": "other",
        "value": Quoted(manifest.root),
        "description": Quoted(f"The root of {manifest.origin} at tree size {manifest.size}"),
    }
    fields = {
        "cff-version": "1.2.0",
        "message": "If you use this snapshot, cite it as below. Credit its sources too.",
        "type": "dataset",
        "title": Quoted(manifest.shown_title),
        "authors": _without_repeats(authors) or [{"name": Quoted(manifest.origin)}],
        "version": f"tree size {manifest.size}",
        "date-released": Quoted(manifest.recorded_at[:10]),
        "identifiers": [root],
    }
    return yaml_text.dump(
        fields
        | present(
            doi=manifest.doi and Quoted(manifest.doi),
            url=manifest.site and Quoted(manifest.site),
            license=licences.shared_by(sources),
        )
    )


def _author(name: str) -> Json:
    match name_parts(name):
        case [family, given]:
            return {"family-names": Quoted(family), "given-names": Quoted(given)}
    return {"name": Quoted(name)}


def _without_repeats(authors: list[Json]) -> list[Json]:
    """The format refuses two authors who are alike."""
    return [author for place, author in enumerate(authors) if author not in authors[:place]]
