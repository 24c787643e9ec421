"""What an ingest says of one row. An audit of sources asks the same of the row again."""

from ledger.base.canonical import Json, digest_bytes, present
from ledger.events.types import DECLARED
from ledger.sources.items import Result
from ledger.sources.values import clip


def ingest_body(result: Result, source: str | None, file: str, place: str) -> Json:
    """`source` is the one that was declared, and `file` a digest. The body is not yet checked."""
    files = {each.kind: digest_bytes(each.data) for each in result.files}
    return present(
        run=result.manifest.digest,
        manifest=result.manifest.document,
        source=result.source if result.submitted else source or result.source or "local",
        externalId=result.external_id,
        project=result.project,
        solution=result.solution,
        provisional=result.provisional or None,
        stated=result.stated,
        disqualified=bool(result.disqualified) or None,
        supersedes=result.supersedes,
        provenance={"file": file, "row": clip(place), "parser": result.parser},
        files={**files, DECLARED: digest_bytes(result.declared)},
    )
