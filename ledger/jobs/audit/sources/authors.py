"""Ingests that say that they come from a submission, against what its author signed."""

from pathlib import Path
from typing import NamedTuple

from ledger.base import limits
from ledger.base.canonical import digest_bytes
from ledger.base.errors import BadInput
from ledger.events import submission
from ledger.jobs.audit.sources.citations import Discrepancy, RowCitation, Verdict, mismatched
from ledger.log import ledger_id
from ledger.signing.public import fingerprint
from ledger.sources.recorded import record_of
from ledger.sources.submissions.unpacking import declared_of
from projections.model.view import View


class AuthorCheck(NamedTuple):
    submitted_by: str | None  # the fingerprint, if the file's signature verifies for this ledger
    contradicted: dict[int, Verdict]  # by entry


def check_author(view: View, path: Path, citations: list[RowCitation]) -> AuthorCheck:
    """This reads no row, so no claim of another parser or declaration can leave it unchecked."""
    claims = [citation for citation in citations if citation.names_a_submission]
    if not claims:
        return AuthorCheck(None, {})
    try:
        with path.open("rb") as file:
            signed = submission.kept(file.read(limits.SUBMISSION + 1))
        declared = digest_bytes(record_of(declared_of(signed.payload)))
    except BadInput as error:
        return AuthorCheck(None, {claim.entry: _denied(str(error)) for claim in claims})
    author, here, contradicted = signed.authorship, ledger_id(view.log), {}
    for claim in claims:
        if cause := author.denies(here, claim.source, claim.run):
            contradicted[claim.entry] = _denied(cause)
        elif claim.declared != declared:
            contradicted[claim.entry] = _denied("its author declared other things")
    return AuthorCheck(fingerprint(author.key) if author.ledger == here else None, contradicted)


def _denied(cause: str) -> Verdict:
    return mismatched(Discrepancy("origin", "a signed submission", f"otherwise ({cause})"))
