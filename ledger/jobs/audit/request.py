"""What an auditor asks for, checked before any of the log is read."""

from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from ledger.base.errors import BadInput
from ledger.base.text import decoded
from ledger.jobs.audit.sources.own_copies import files_at
from ledger.replay.requirement import Requirement
from ledger.signing.note import Verifier, check_form
from ledger.signing.saved import tidied
from ledger.tlog.checkpoint import Checkpoint
from ledger.witnessing.policy import WitnessPolicy


class AuditRequest(NamedTuple):
    key: Verifier | None
    checkpoints: list[bytes]  # that the log must extend
    full: bool
    projections: bool
    own_copies: list[Path] | None  # of cited files; None unless runs are held against their files
    requirement: Requirement | None
    ask_witnesses: bool

    @property
    def listed_keys(self) -> Sequence[Verifier]:
        return self.requirement.policy.logs if self.requirement else ()


def checked_request(
    *,
    vkey: str | None,
    checkpoints: Sequence[bytes],
    full: bool,
    projections: bool,
    sources: Sequence[Path] | None,
    policy: WitnessPolicy | None,
    max_age: str | timedelta | None,
    ask_witnesses: bool,
) -> AuditRequest:
    """Raises BadInput."""
    if sources is not None and not projections:
        raise BadInput("--sources needs the projections; leave out --log-only")
    if ask_witnesses and not policy:
        raise BadInput("--ask-witnesses needs --witnesses, which says whom to ask")
    own_copies = None if sources is None else [file for path in sources for file in files_at(path)]
    notes = [_given_checkpoint(saved) for saved in checkpoints]
    return AuditRequest(
        key=Verifier.parse(vkey) if vkey else None,
        checkpoints=notes,
        full=full,
        projections=projections,
        own_copies=own_copies,
        requirement=Requirement.of(policy, max_age),
        ask_witnesses=ask_witnesses,
    )


def _given_checkpoint(saved: bytes) -> bytes:
    """A damaged file says nothing of the log, so it must not get as far as to suggest a fork."""
    try:
        note = tidied(decoded(saved).encode())
        check_form(note)
    except (BadInput, UnicodeError) as error:
        raise BadInput(f"not a signed checkpoint: {error}") from None
    Checkpoint.claimed_by(note)
    return note
