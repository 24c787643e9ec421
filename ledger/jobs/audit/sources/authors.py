"""Ingests that say that they come from a submission, against what its author signed."""

from collections.abc import Iterator
from pathlib import Path

from ledger.base import limits
from ledger.base.canonical import digest_bytes
from ledger.base.errors import BadInput
from ledger.events import submission
from ledger.jobs.audit.sources.citations import Citation, Difference, Verdict, mismatched
from ledger.log import ledger_id
from ledger.sources.recorded import record_of
from ledger.sources.submissions.unpacking import declared_of
from projections.model.view import View


def not_as_signed(
    view: View, path: Path, citations: list[Citation]
) -> Iterator[tuple[int, Verdict]]:
    """This reads no row, so no claim of another parser or declaration can leave it unchecked."""
    claims = [citation for citation in citations if citation.names_a_submission]
    if not claims:
        return
    try:
        with path.open("rb") as file:
            signed = submission.kept(file.read(limits.SUBMISSION + 1))
        declared = digest_bytes(record_of(declared_of(signed.payload)))
    except BadInput as error:
        yield from ((claim.entry, _denied(str(error))) for claim in claims)
        return
    here = ledger_id(view.log)
    for claim in claims:
        if cause := signed.authorship.denies(here, claim.source, claim.run):
            yield claim.entry, _denied(cause)
        elif claim.declared != declared:
            yield claim.entry, _denied("its author declared other things")


def _denied(cause: str) -> Verdict:
    return mismatched(Difference("origin", "a signed submission", f"otherwise ({cause})"))
