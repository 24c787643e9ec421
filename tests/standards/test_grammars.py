"""Each wire format has one spelling. Every case departs from a sound one in a single way."""

import pytest

from ledger import BadInput, Key
from ledger.base import limits
from ledger.base.strict import b64
from ledger.signing.note import Verifier, check_form, sign_note
from ledger.tlog.checkpoint import Checkpoint
from ledger.tlog.proof import HEADER, ProofFile
from ledger.witnessing.protocol import AddCheckpoint

HASH, KEY = b64(bytes(32)), Key(b"k" * 32)
TEXT = f"example.org/log\n7\n{HASH}\n"
NOTE = sign_note(TEXT, Verifier("example.org/log", KEY.public), KEY.sign).decode()
LINE = NOTE.removeprefix(TEXT + "\n")


def as_bytes(parse):
    return lambda text: parse(text.encode())


SOUND = {
    "checkpoint": (Checkpoint.parse, TEXT + "an extension\n"),
    "note": (as_bytes(check_form), NOTE),
    "proof": (as_bytes(ProofFile.parse), f"{HEADER}\nindex 3\n{HASH}\n\n{NOTE}"),
    "request": (as_bytes(AddCheckpoint.parse), f"old 3\n{HASH}\n\n{NOTE}"),
}
DEPARTURES = {
    "checkpoint with no last newline": ("extension\n", "extension"),
    "checkpoint with an empty origin": ("example.org/log", ""),
    "checkpoint with a blank line": ("an extension", ""),
    "checkpoint with a leading zero": ("\n7\n", "\n07\n"),
    "checkpoint with a size beyond 63 bits": ("\n7\n", f"\n{2**63}\n"),
    "note with no text": (TEXT + "\n", ""),
    "note with no last newline": (LINE, LINE + LINE[:-1]),
    "note with only a key id": (LINE, f"— example.org/log {b64(bytes(4))}\n"),
    "note that is too long": ("\n7\n", "\n7\n" + "x" * limits.NOTE + "\n"),
    "proof of another version": ("@v1", "@v2"),
    "proof with no checkpoint": (f"\n\n{NOTE}", ""),
    "proof with no index": ("index 3", "entry 3"),
    "proof with too long a path": ("index 3\n", "index 3\n" + f"{HASH}\n" * 63),
    "request with no checkpoint": (f"\n\n{NOTE}", ""),
    "request with a bare size": ("old 3", "3"),
}


@pytest.mark.parametrize("case", DEPARTURES)
def test_a_departure_is_refused(case):
    parse, sound = SOUND[case.split()[0]]
    parse(sound)
    with pytest.raises(BadInput):
        parse(sound.replace(*DEPARTURES[case]))
