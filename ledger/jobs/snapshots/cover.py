"""A snapshot's signed manifest, and the names of the files that lie beside its data."""

from typing import Annotated, Any, Literal

from pydantic import Field

from ledger.base.model import Count, Digest, Natural, Strict
from ledger.jobs.snapshots import formats
from ledger.jobs.snapshots.credits import DOI_PATTERN, Credits
from ledger.jobs.snapshots.schema import Layout
from ledger.jobs.snapshots.tables import LATEST, LAYOUTS
from projections.answers import TrustFile

MANIFEST, SIGNATURE, PROOF, LOG = "manifest.json", "manifest.sig", "proof.json", "log"
README, PACKAGE, CITATION = "README.md", "datapackage.json", "CITATION.cff"
DATASETTE = "metadata.json"
UNLISTED = (MANIFEST, SIGNATURE, PROOF, LOG)
"""What the manifest gives no digest of."""
PAYLOAD_TYPE = "application/vnd.kernel-ledger.snapshot+json"


class RecordedTrust(Strict):
    """The exporter's trust file, with its runners as fingerprints."""

    runners: list[str] | None = None
    tolerance: float | None = None
    typed: bool


class SnapshotManifest(Strict):
    snapshot: Literal[1, 2]  # its layout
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
    title: str | None = None
    authors: list[str] | None = None
    doi: Annotated[str, Field(pattern=DOI_PATTERN)] | None = None
    format: str
    rows: dict[str, Natural]
    files: dict[str, Digest]

    @property
    def layout(self) -> Layout:
        return LAYOUTS[self.snapshot]

    @property
    def data_files(self) -> dict[str, str]:
        return formats.files_of(self.format, self.layout)

    @property
    def trust_file(self) -> TrustFile | None:
        return TrustFile(**dict(self.trust)) if self.trust else None

    @property
    def credits(self) -> Credits:
        return Credits(self.title, self.authors, self.doi)

    @property
    def shown_title(self) -> str:
        return self.title or f"Snapshot of {self.origin}"

    @property
    def site(self) -> str | None:
        url = self.policy.get("url")
        return url if isinstance(url, str) else None


def listed_files(version: int, format: str) -> set[str]:
    """Those that the manifest of such a snapshot gives a digest of."""
    names = {*formats.files_of(format, LAYOUTS[version]).values(), README}
    if version > 1:
        names |= {PACKAGE, CITATION, DATASETTE} if format == "sqlite" else {PACKAGE, CITATION}
    return names


def own_names() -> set[str]:
    """All that a snapshot's folder may hold, in any layout and format."""
    return set(UNLISTED).union(*(listed_files(LATEST, format) for format in formats.FORMATS))
