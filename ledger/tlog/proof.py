"""The C2SP `tlog-proof` file: an index, an inclusion path and a signed checkpoint."""

from typing import NamedTuple

from ledger.base.errors import BadInput
from ledger.base.strict import b64, unb64
from ledger.tlog.checkpoint import decimal

HEADER = "c2sp.org/tlog-proof@v1"


class ProofFile(NamedTuple):
    extra: bytes  # not authenticated
    position: int
    path: list[bytes]
    note: bytes

    def encode(self) -> bytes:
        extra = [f"extra {b64(self.extra)}"] if self.extra else []
        lines = [HEADER, *extra, f"index {self.position}", *map(b64, self.path)]
        return "\n".join(lines).encode() + b"\n\n" + self.note

    @classmethod
    def parse(cls, data: bytes) -> "ProofFile":
        """Raises BadInput."""
        head, blank, note = data.partition(b"\n\n")
        header, *lines = head.decode(errors="replace").split("\n")
        if header != HEADER:
            converted = "; its line endings or encoding were converted" if HEADER in header else ""
            raise BadInput(f"not a proof: its first line must be {HEADER}{converted}")
        extra = unb64(lines.pop(0)[6:]) if lines and lines[0].startswith("extra ") else b""
        if not blank or not lines or not lines[0].startswith("index ") or len(lines) > 64:
            raise BadInput("not a proof: it needs an index, a path, a blank line and a checkpoint")
        return cls(extra, decimal(lines[0][6:]), [unb64(line, 32) for line in lines[1:]], note)
