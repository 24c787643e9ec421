"""Recognising a private key's text, so that no message repeats it.

CI secrets and shells change a key's line breaks into CRLF, spaces or a written `\\n`.
"""

import re
from collections.abc import Callable

from ledger.base.errors import BadInput

Passphrase = str | Callable[[], str] | None
"""A key file's passphrase, or a function that is asked for it only if the file needs one."""

_BREAKS = re.compile(r"(?:\s|\\+[rn])+")
_BASE64 = "[A-Za-z0-9+/=]"
_ARMOURED = re.compile(rf"-----BEGIN ([A-Z ]*PRIVATE KEY)-----((?:{_BASE64}| )+)-----END \1-----")
# Any one sign is enough, since the text may be damaged. A BEGIN line alone is no secret.
_SIGNS = re.compile(
    "|".join(
        [
            rf"PRIVATE KEY-+ ?{_BASE64}{{32}}",
            rf"{_BASE64}{{32}} ?(?:{_BASE64}{{1,76}} )?-+END [A-Z ]*PRIVATE KEY",
            "b3BlbnNzaC1rZXktdjE",  # how every OpenSSH key starts
            "MC4CAQAwBQYDK2Vw",  # and every Ed25519 key in PKCS #8
            "LS0tLS1CRUdJTiB(?:PUEVOU1NI|QUklWQVRF|FTkNSWVBU)",  # a whole key file in base64
        ]
    )
)


def holds_private_key(text: str) -> bool:
    return bool(_SIGNS.search(_BREAKS.sub(" ", text)))


def may_be_secret(text: str) -> bool:
    """For text that was meant to give a private key, where a fragment or a bare seed is likely."""
    return holds_private_key(text) or bool(re.search(f"{_BASE64}{{40}}", text))


def refuse_private_key(text: str, place: str) -> None:
    if holds_private_key(text):
        raise BadInput(
            f"{place} holds the text of a private key, which is not shown. "
            "To sign with it, put it in KLEDGER_KEY, or name its file with --key"
        )


def with_line_breaks(text: str) -> str:
    """The key as its file had it. Text in which no whole key is found stays as it is."""
    if not (found := _ARMOURED.search(_BREAKS.sub(" ", text))):
        return text
    label, body = found.groups()
    return "\n".join([f"-----BEGIN {label}-----", *body.split(), f"-----END {label}-----", ""])
