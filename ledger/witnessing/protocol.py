"""C2SP tlog-witness: the body of an `add-checkpoint` request, and a log's name in a URL."""

from hashlib import sha256
from typing import NamedTuple

from ledger.base.errors import BadInput
from ledger.base.strict import b64, unb64
from ledger.tlog.checkpoint import decimal

SIZE_TYPE = "text/x.tlog.size"  # of the answer 409, whose body is the size that the witness holds
_LONGEST_PROOF = 63


class AddCheckpoint(NamedTuple):
    old: int  # the size that the witness is believed to have cosigned last
    proof: list[bytes]  # that the checkpoint's tree starts with the tree of that size
    note: bytes

    def encode(self) -> bytes:
        lines = [f"old {self.old}", *map(b64, self.proof)]
        return "\n".join(lines).encode() + b"\n\n" + self.note

    @classmethod
    def parse(cls, body: bytes) -> "AddCheckpoint":
        """Raises BadInput."""
        head, blank, note = body.partition(b"\n\n")
        first, *hashes = head.decode(errors="replace").split("\n")
        if not blank or not first.startswith("old "):
            raise BadInput("expected `old SIZE`, a proof, a blank line and a signed checkpoint")
        if len(hashes) > _LONGEST_PROOF:
            raise BadInput(f"a proof has at most {_LONGEST_PROOF} lines")
        return cls(decimal(first.removeprefix("old ")), [unb64(line, 32) for line in hashes], note)


def origin_hash(origin: str) -> str:
    """How tlog-witness names a log in a URL."""
    return sha256(origin.encode()).hexdigest()
