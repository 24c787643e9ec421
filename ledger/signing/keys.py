"""Private keys, and key files in the OpenSSH and PEM formats."""

import os
from pathlib import Path
from typing import Any

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization as files
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from ledger.base.errors import BadInput
from ledger.base.files import read_small, write_whole
from ledger.base.strict import b64
from ledger.base.text import read_text
from ledger.signing.key_text import Passphrase, may_be_secret, refuse_private_key, with_line_breaks
from ledger.signing.public import fingerprint, key_bytes, openssh_line

_KEY_FILE = 64 * 1024


class Key:
    """An Ed25519 private key.

    Attributes:
        public: The public key in base64, as `Ledger.grant` takes it.
        fingerprint: The `SHA256:…` name by which the ledger and ssh-keygen show it.
    """

    def __init__(self, seed: bytes | None = None) -> None:
        """Make a key.

        Args:
            seed: 32 secret bytes that determine the key. The default is a random key.

        Raises:
            ValueError: `seed` has another length.
        """
        self._private = (
            Ed25519PrivateKey.from_private_bytes(seed) if seed else Ed25519PrivateKey.generate()
        )
        self.public = b64(self._private.public_key().public_bytes_raw())
        self.fingerprint = fingerprint(self.public)

    def __repr__(self) -> str:
        return f"Key({self.fingerprint})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Key, (self._private.private_bytes_raw(),)

    def sign(self, message: bytes) -> bytes:
        """Make a 64-byte Ed25519 signature.

        Args:
            message: The bytes to sign.
        """
        return self._private.sign(message)

    def save(self, path: str | Path, passphrase: str | None = None) -> None:
        """Write the key as ssh-keygen would, readable only by you.

        Args:
            path: The private key's file. The public key goes beside it, with `.pub` added.
            passphrase: Encrypt the private key with this.

        Raises:
            BadInput: Either file exists. Nothing is overwritten.
        """
        public = Path(f"{path}.pub")
        if public.exists():
            raise BadInput(f"{public} exists already; choose another name or remove it")
        encryption = (
            files.BestAvailableEncryption(passphrase.encode())
            if passphrase
            else files.NoEncryption()
        )
        data = self._private.private_bytes(
            files.Encoding.PEM, files.PrivateFormat.OpenSSH, encryption
        )
        write_whole(Path(path), data, mode=0o600, replace=False)
        write_whole(public, f"{openssh_line(self.public)}\n".encode(), replace=False)

    @classmethod
    def load(cls, path: str | Path, passphrase: Passphrase = None) -> "Key":
        """Read a private key in the OpenSSH or PEM format.

        Args:
            path: The key's file, or its text.
            passphrase: Its passphrase, or a function that is called if one is needed.

        Raises:
            BadInput: The file cannot be read or is not an Ed25519 private key, or the passphrase is
                missing or wrong.
        """
        name, text = _private_text(str(path))
        data = with_line_breaks(text).encode(errors="replace")
        if b"PRIVATE KEY-----" not in data:
            hint = "; give the file without `.pub`" if data.startswith(b"ssh-") else ""
            raise BadInput(f"{name} is not a private key{hint}")
        read: Any = files.load_ssh_private_key if b"OPENSSH" in data else files.load_pem_private_key
        cause = "it is damaged, or is not a plain ssh-ed25519 key"
        try:
            try:
                private = read(data, None)
            except TypeError:
                secret = passphrase() if callable(passphrase) else passphrase
                if not secret:
                    raise BadInput(f"{name} needs a passphrase (set KLEDGER_PASSPHRASE)") from None
                cause = "wrong passphrase"
                private = read(data, secret.encode())
        except (ValueError, UnsupportedAlgorithm):
            raise BadInput(f"{name}: {cause}") from None
        if not isinstance(private, Ed25519PrivateKey):
            raise BadInput(f"{name} is not an Ed25519 key; make one with `kledger key new FILE`")
        return cls(private.private_bytes_raw())


def _private_text(given: str) -> tuple[str, str]:
    """What messages may call a private key, and its text."""
    if may_be_secret(given) and not os.path.exists(given):  # noqa: PTH110 (never raises)
        return "what was given as the key (no file has that name, and it is not shown)", given
    return given, read_small(Path(given), _KEY_FILE).decode(errors="replace")


def read_public_key(given: str | Path) -> str:
    """The key in a public key file, an `ssh-ed25519 …` line, or 32 bytes of base64."""
    text = str(given)
    refuse_private_key(text, "what was given as a public key")
    if is_bare_key(text) and not Path(text).exists():
        key = text
    else:
        data = text.encode() if text.startswith("ssh-ed25519 ") else _public_file(Path(text))
        key = _decoded(data, text)
    key_bytes(key)
    return key


def public_key_in(text: str) -> str:
    """The same for a key's own text, which is never taken for a file's name."""
    key = text if is_bare_key(text) else _decoded(text.encode(errors="replace"), "this")
    key_bytes(key)
    return key


def is_bare_key(text: str) -> bool:
    return len(text) == 44 and text.endswith("=")


def _decoded(data: bytes, label: str) -> str:
    read: Any = files.load_pem_public_key if b"-----" in data else files.load_ssh_public_key
    try:
        public = read(data.strip())
    except (ValueError, UnsupportedAlgorithm):
        raise BadInput(f"{label} is not an OpenSSH or PEM public key") from None
    if not isinstance(public, Ed25519PublicKey) or data.startswith(b"sk-"):
        raise BadInput(f"{label} is not a plain Ed25519 key; make one with `kledger key new`")
    return b64(public.public_bytes_raw())


def _public_file(path: Path) -> bytes:
    text = read_text(path, _KEY_FILE)
    if "PRIVATE KEY-----" in text:
        raise BadInput(f"{path} is a private key; give the public one, {path}.pub")
    return text.encode()
