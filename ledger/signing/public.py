"""Public keys, and the one signature check.

A public key is held as the base64 of its 32 bytes, which is how events name it. libsodium does all
verifying, because it refuses the weak keys and malleable signatures that other libraries accept.
"""

from functools import lru_cache
from hashlib import sha256

from nacl.bindings import crypto_core_ed25519_is_valid_point, crypto_sign_open
from nacl.exceptions import BadSignatureError

from ledger.base.errors import BadInput
from ledger.base.strict import b64, unb64

_SSH_PREFIX = b"\x00\x00\x00\x0bssh-ed25519\x00\x00\x00\x20"


@lru_cache(maxsize=4096)
def key_bytes(key: str) -> bytes:
    """Raises BadInput unless the key is a point of prime order."""
    raw = unb64(key, 32)
    if not crypto_core_ed25519_is_valid_point(raw):
        raise BadInput("this is a weak Ed25519 key, for which others could sign; make a new one")
    return raw


def verifies(key: str, message: bytes, signature: bytes) -> bool:
    try:
        return len(signature) == 64 and (
            crypto_sign_open(signature + message, key_bytes(key)) == message
        )
    except BadSignatureError:
        return False


@lru_cache(maxsize=4096)
def fingerprint(key: str) -> str:
    """What `ssh-keygen -l` prints for the key."""
    return "SHA256:" + b64(sha256(_SSH_PREFIX + unb64(key, 32)).digest()).rstrip("=")


def openssh_line(key: str) -> str:
    return "ssh-ed25519 " + b64(_SSH_PREFIX + unb64(key, 32))
