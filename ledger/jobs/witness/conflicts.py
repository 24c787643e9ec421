"""Checkpoints that conflict with what a witness cosigned, kept as files to hand to others."""

from hashlib import sha256
from pathlib import Path

from ledger.base.files import write_whole
from ledger.base.warn import warn
from ledger.store.witness_state import Latest
from ledger.witnessing.decision import Conflict, OfferedCheckpoint
from ledger.witnessing.protocol import origin_hash

KEPT = 16  # of each kind for each log, so that wrong proofs cannot crowd out a fork
_MEANING = {
    "fork": "signed two histories",
    "unproven": "may have signed two histories, or someone sent a wrong proof",
}


def keep(folder: Path, kind: Conflict, offer: OfferedCheckpoint, latest: Latest) -> None:
    """Only a checkpoint that is newly kept is reported, so repeats cannot flood the operator."""
    new = offer.checkpoint
    of_log = folder / origin_hash(new.origin)
    stem = f"{kind}-{new.size}-{sha256(new.text().encode()).hexdigest()[:16]}"
    request = of_log / f"{stem}.request"
    if request.exists() or len(list(of_log.glob(f"{kind}-*.request"))) >= KEPT:
        return
    write_whole(of_log / f"{stem}.cosigned", latest.note)
    write_whole(request, offer.request.encode())
    warn(
        f"{new.origin} {_MEANING[kind]}: a checkpoint of size {new.size} was refused against the "
        f"one cosigned at size {latest.checkpoint.size}. Both are kept in {of_log / stem}.*"
    )


def recall(folder: Path) -> None:
    """Tell the operator of what earlier runs kept."""
    for kind, meaning in _MEANING.items():
        for of_log in sorted({path.parent for path in folder.glob(f"*/{kind}-*.request")}):
            warn(f"a log {meaning}: see {of_log}/{kind}-*")
