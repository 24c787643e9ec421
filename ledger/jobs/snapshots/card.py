"""A snapshot's README.md, which is also its dataset card on the Hugging Face Hub."""

from collections.abc import Mapping, Sequence

from ledger.base.canonical import Json, present
from ledger.jobs.snapshots import formats, licences, yaml_text
from ledger.jobs.snapshots.cover import SnapshotManifest
from ledger.jobs.snapshots.schema import Column, Table
from ledger.jobs.snapshots.yaml_text import Quoted
from projections.answers import Source, TrustFile
from projections.queries import level_words
from projections.queries.cite import markdown

_READ_BY_THE_HUB = ("jsonl", "csv", "parquet")


def readme(
    manifest: SnapshotManifest, runs: int, sources: Sequence[Source], doubted: Mapping[str, str]
) -> str:
    filters = manifest.filters | {"observed before": manifest.observed_before}
    chosen = "; ".join(f"{name} {markdown(value)}" for name, value in filters.items() if value)
    lines = [
        f"---\n{yaml_text.dump(_header(manifest, sources))}---",
        "",
        f"# {markdown(manifest.shown_title)}",
        "",
        *_credit_lines(manifest),
        f"A kernel-ledger snapshot of {runs:,} runs, as {markdown(manifest.origin)} knew them at "
        f"{manifest.recorded_at}. Its tree size is {manifest.size}, and its root is "
        f"`{manifest.root}`.",
        "",
        f"Filters: {chosen or 'none'}. Ranks and records are those of each whole group.",
        "",
        *_trust_lines(manifest.trust_file),
        *_doubt_lines(doubted),
        "## Check it and cite it",
        "",
        "Get the log's public key from the ledger's maintainers, not from this folder. Then:",
        "",
        "    kledger verify . --vkey KEY             # the files, the signature and the root",
        "    kledger verify . --vkey KEY --replay    # also that no row is missing or altered",
        "    kledger cite . --format bibtex          # with the digest of this very snapshot",
        "",
        "A replay needs the log. If there is no folder `log` here, add `--ledger` with the "
        "ledger's URL or a copy of it.",
        "",
        *_source_lines(sources),
        *_dictionary_lines(manifest),
    ]
    return "\n".join(lines)


def _header(manifest: SnapshotManifest, sources: Sequence[Source]) -> Json:
    """The Hub cannot load an empty table."""
    configs = [
        {"config_name": table, "data_files": file} | present(default=table == "runs" or None)
        for table, file in manifest.data_files.items()
        if manifest.rows[table] and manifest.format in _READ_BY_THE_HUB
    ]
    return present(
        pretty_name=Quoted(manifest.shown_title),
        license=licences.for_the_hub(sources),
        tags=["gpu", "kernels", "benchmarks", "kernel-ledger"],
        configs=configs or None,
    )


def _credit_lines(manifest: SnapshotManifest) -> list[str]:
    lines = [f"By {markdown('; '.join(manifest.authors))}.", ""] if manifest.authors else []
    return [*lines, f"DOI: <https://doi.org/{manifest.doi}>", ""] if manifest.doi else lines


def _trust_lines(trust: TrustFile | None) -> list[str]:
    if not trust:
        return []
    asked = markdown(level_words.trust(trust, in_full=True))
    return [f"Levels and flags follow the exporter's trust file: {asked}.", ""]


def _doubt_lines(doubted: Mapping[str, str]) -> list[str]:
    if not doubted:
        return []
    return [
        "## Levels to read with care",
        "",
        "In `runs`, the columns `caveats`, `reruns_agreeing` and `reruns_counted` say the same.",
        "",
        "| Run | Level |",
        "|---|---|",
        *(f"| `{run}` | {level} |" for run, level in sorted(doubted.items())),
        "",
    ]


def _source_lines(sources: Sequence[Source]) -> list[str]:
    lines = [
        "## Sources",
        "",
        "Each source's terms govern its results.",
        "",
        "| Source | Credit | Licence | Terms |",
        "|---|---|---|---|",
    ]
    for source in sources:
        name = source.name + (f" ({source.url})" if source.url else "")
        cells = name, source.credit or source.name, source.licence or "not stated", source.terms
        lines.append("| " + " | ".join(markdown(cell or "") for cell in cells) + " |")
    return [*lines, ""]


def _dictionary_lines(manifest: SnapshotManifest) -> list[str]:
    lines = ["## Data dictionary", "", formats.FORMATS[manifest.format].notes, ""]
    if manifest.format != formats.MANIFESTS:
        for table in manifest.layout.values():
            lines += _table_lines(table, manifest.rows[table.name])
    return lines


def _table_lines(table: Table, rows: int) -> list[str]:
    key = " and ".join(f"`{name}`" for name in table.key)
    return [
        f"### {table.name}",
        "",
        f"{table.description} Rows: {rows:,}. Key: {key}.",
        "",
        "| Column | Type | Meaning |",
        "|---|---|---|",
        *map(_column_line, table.columns),
        "",
    ]


def _column_line(column: Column) -> str:
    reference = f" It is a key of `{column.refers_to}`." if column.refers_to else ""
    return f"| `{column.name}` | {column.type} | {column.description}{reference} |"
