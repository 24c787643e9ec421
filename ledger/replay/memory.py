"""What an auditor remembers of one location, as plain files: its keys and last checkpoint."""

from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path

from ledger.base.errors import BadInput, Unavailable
from ledger.base.files import write_whole
from ledger.signing.note import Verifier
from ledger.signing.saved import tidied
from ledger.tlog.checkpoint import Checkpoint


class AuditMemory:
    def __init__(self, folder: Path | None) -> None:
        """With no folder, nothing is remembered."""
        self.folder = folder
        self.keys: list[Verifier] = []
        self.note: bytes | None = None
        self.reviewed = 0  # the tree size up to which an audit has listed the maintainers' acts
        try:
            if folder and (folder / "reviewed").exists():
                self.reviewed = int((folder / "reviewed").read_text())
            if folder and (folder / "vkeys").exists():
                self.keys = [*map(Verifier.parse, (folder / "vkeys").read_text().split())]
            if folder and (folder / "checkpoint").exists():
                self.note = tidied((folder / "checkpoint").read_bytes())
                Checkpoint.claimed_by(self.note)
        except (BadInput, ValueError) as error:
            raise Unavailable(
                f"an earlier audit's files in {folder} are damaged: {error}"
            ) from None

    def remember(self, keys: Sequence[Verifier], note: bytes) -> None:
        if self.folder:
            write_whole(self.folder / "vkeys", "".join(f"{key}\n" for key in keys).encode())
            write_whole(self.folder / "checkpoint", note)

    def remember_review(self, size: int) -> None:
        if self.folder:
            write_whole(self.folder / "reviewed", b"%d\n" % size)

    def keep_as_proof(self, earlier: bytes, offered: bytes) -> list[str]:
        """Save two checkpoints that conflict, and return their paths."""
        if not self.folder:
            return []
        folder = self.folder / f"conflict-{sha256(earlier + offered).hexdigest()[:12]}"
        notes = {folder / "earlier.checkpoint": earlier, folder / "offered.checkpoint": offered}
        for path, note in notes.items():
            write_whole(path, note)
        return [str(path) for path in notes]
