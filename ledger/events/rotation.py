"""Handing the log from one key to the next, so that the first key is all a verifier needs."""

from ledger.base.canonical import Json
from ledger.base.errors import BadInput
from ledger.base.strict import unb64
from ledger.signing.note import Verifier
from ledger.signing.public import verifies


def handover(origin: str, size: int, root: str, new_key: str) -> bytes:
    """What the old key signs. No origin has a space, so this can never pass for a checkpoint."""
    return f"kernel-ledger log key rotation v1\n{origin}\n{size}\n{root}\n{new_key}\n".encode()


def hands_over(old: Verifier, body: Json) -> bool:
    """Whether `old` signed the handover in the body of a rotation event."""
    try:
        message = handover(old.name, body["size"], body["root"], body["key"])
        return verifies(old.key, message, unb64(body["signature"], 64))
    except (BadInput, KeyError, TypeError):
        return False
