"""What lies beside a snapshot's data: its signed manifest, its proof and its README."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from ledger.base.model import Count, Digest, Natural, Strict
from projections.answers import Source, TrustFile
from projections.queries import level_words
from projections.queries.cite import markdown

MANIFEST, SIGNATURE, PROOF, README = "manifest.json", "manifest.sig", "proof.json", "README.md"
LOG = "log"
PAYLOAD_TYPE = "application/vnd.kernel-ledger.snapshot+json"
VERSION = 1


class RecordedTrust(Strict):
    """The exporter's trust file, with its runners as fingerprints."""

    runners: list[str] | None = None
    tolerance: float | None = None
    typed: bool


class SnapshotManifest(Strict):
    snapshot: Literal[1]
    origin: str
    ledger: Digest
    vkey: str  # the first log key
    size: Count
    root: str
    recorded_at: str
    policy: dict[str, Any]
    filters: dict[str, str]
    observed_before: str | None = None
    trust: RecordedTrust | None = None
    format: str
    rows: dict[str, Natural]
    files: dict[str, Digest]

    @property
    def trust_file(self) -> TrustFile | None:
        return TrustFile(**dict(self.trust)) if self.trust else None


def readme(
    manifest: SnapshotManifest, runs: int, sources: Iterable[Source], doubted: Mapping[str, str]
) -> str:
    filters = manifest.filters | {"observed before": manifest.observed_before}
    chosen = "; ".join(f"{name} {markdown(value)}" for name, value in filters.items() if value)
    lines = [
        f"# {markdown(manifest.origin)} at tree size {manifest.size}",
        "",
        f"A kernel-ledger snapshot of {runs:,} runs, as the ledger knew them at "
        f"{manifest.recorded_at}. Its root is `{manifest.root}`.",
        "",
        f"Filters: {chosen or 'none'}. Ranks and records are those of each whole group.",
        "",
        *_trust_lines(manifest.trust_file),
        *_doubt_lines(doubted),
        "## Check it",
        "",
        "Get the log's public key from the ledger's maintainers, not from this folder. Then:",
        "",
        "    kledger verify . --vkey KEY             # the files, the signature and the root",
        "    kledger verify . --vkey KEY --replay    # also that no row is missing or altered",
        "",
        "## Sources",
        "",
        "Each source's terms govern its results.",
        "",
        "| Source | Credit | Licence | Terms |",
        "|---|---|---|---|",
    ]
    for source in sorted(sources, key=lambda source: source.source):
        name = source.name + (f" ({source.url})" if source.url else "")
        cells = name, source.credit or source.name, source.licence or "not stated", source.terms
        lines.append("| " + " | ".join(markdown(cell or "") for cell in cells) + " |")
    return "\n".join(lines) + "\n"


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
        "The column `evidence` gives these levels without what the ledger says beside them.",
        "",
        "| Run | Level |",
        "|---|---|",
        *(f"| `{run}` | {level} |" for run, level in sorted(doubted.items())),
        "",
    ]
