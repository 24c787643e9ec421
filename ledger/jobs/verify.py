"""Verifying a file that someone handed over: a proof, or a snapshot."""

from contextlib import closing
from pathlib import Path
from typing import Literal

from ledger.base import limits
from ledger.base.errors import BadInput, Unavailable
from ledger.base.progress import Progress
from ledger.base.text import read_text
from ledger.home import Home
from ledger.jobs.snapshots.archive import is_zip
from ledger.jobs.snapshots.check import verify_snapshot
from ledger.opened.ledger import OpenLedger
from ledger.opened.location import Location
from ledger.replay.proofs import verify_entry
from ledger.replay.requirement import Requirement
from ledger.reports import Verified
from ledger.signing.note import Verifier
from ledger.signing.saved import tidied
from ledger.tlog.proof import ProofFile
from projections.queries.overview import log_keys


def verify(
    path: Path,
    vkey: str | None,
    requirement: Requirement | None,
    replay: bool,
    ledger: str | Path | None,
    progress: Progress,
) -> Verified:
    key = Verifier.parse(vkey) if vkey else None
    if path.is_dir() or is_zip(path):
        return verify_snapshot(path, key, requirement, replay, ledger, progress)
    if replay:
        raise BadInput(f"--replay is for a snapshot, and {path} is neither a folder nor a zip")
    data = tidied(read_text(path, 4 * limits.MIB).encode())
    try:
        note = ProofFile.parse(data).note
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None
    if requirement:
        listed = requirement.listed_key(_origin(note), lambda k: verify_entry(data, k, "given"))
        key = key or listed
    trust: Literal["given", "ledger"] = "given" if key else "ledger"
    verified = verify_entry(data, key or _key_of(ledger, progress), trust)
    witnessed, existed_by = requirement.of_proof(note, "proof") if requirement else (None, None)
    return verified.model_copy(update={"witnessed": witnessed, "existed_by": existed_by})


def _origin(note: bytes) -> str:
    return note.partition(b"\n")[0].decode(errors="replace")


def _key_of(ledger: str | Path | None, progress: Progress) -> Verifier:
    try:
        with closing(OpenLedger(Location(ledger), Home(), progress)) as opened:
            return log_keys(opened.view())[0]
    except Unavailable:
        raise BadInput(
            "a proof is checked against the log's public key: give it with --vkey. "
            "`kledger status` on the ledger prints it"
        ) from None
