"""From what a user says of a key to the key."""

import os
from pathlib import Path

from ledger.base.errors import NotAllowed
from ledger.opened.ledger import OpenLedger
from ledger.signing.key_text import Passphrase, refuse_private_key
from ledger.signing.keys import Key, is_bare_key, read_public_key
from projections.model.view import View
from projections.queries.lookup import find_key


def signing_key(
    given: Key | str | Path | None,
    passphrase: Passphrase,
    opened: OpenLedger | None,
) -> Key:
    """`given`, else KLEDGER_KEY, else the key that `init` made for this ledger.

    The first two are a file's name or a key's text.
    """
    if isinstance(given, Key):
        return given
    path = given or os.environ.get("KLEDGER_KEY")
    if not path and opened and (default := opened.home.keys(opened.id).default_key).exists():
        path = default
    if not path:
        raise NotAllowed(
            "there is no key to sign with. Make one with `kledger key new my.key`, or take your "
            "ssh-ed25519 key, and name it with --key or KLEDGER_KEY"
        )
    expanded = os.path.expanduser(path)  # noqa: PTH111 (a Path would drop a slash from a key's text)
    return Key.load(expanded, os.environ.get("KLEDGER_PASSPHRASE") or passphrase)


def public_key(view: View, given: str | Path) -> str:
    """A public key file or line, or the name or fingerprint of a key that the ledger knows."""
    text = str(given)
    refuse_private_key(text, "what was given as a public key")
    spelled_out = text.startswith("ssh-") or is_bare_key(text)
    if spelled_out or text.endswith(".pub") or os.path.isfile(text):  # noqa: PTH113 (never raises)
        return read_public_key(text)
    return find_key(view, text)
