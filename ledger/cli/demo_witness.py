"""The demo's made-up witness. It is the real code, with a key that is thrown away afterwards."""

from pathlib import Path
from tempfile import TemporaryDirectory

from ledger import Ledger
from ledger.jobs.witness.service import Witness
from ledger.signing.cosignature import Cosigner
from ledger.witnessing.cosigned import cosigned_in
from ledger.witnessing.protocol import AddCheckpoint

POLICY = "witnesses.policy"
_NAME = "made-up-witness.example.org"


def have_witnessed(book: Ledger, folder: Path) -> None:
    """Keep its cosignature of the latest checkpoint, and write a policy that requires it."""
    status, note = book.view().status(), book.checkpoint()
    with TemporaryDirectory() as home:
        witness = Witness(_NAME, [status.vkey], home=home)
        answer = witness.add_checkpoint(AddCheckpoint(old=0, proof=[], note=note).encode())
    cosigned = cosigned_in(answer.body, note, status.size, Cosigner.parse(witness.vkey))
    book._opened.store.cosignatures.keep(cosigned)  # as `witness collect` does over HTTP
    lines = [
        "# The demo made this witness up, so its word proves nothing.",
        f"log {status.vkey}",
        f"witness made-up {witness.vkey}",
        "quorum made-up",
    ]
    (folder / POLICY).write_text("\n".join(lines) + "\n")
