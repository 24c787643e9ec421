"""Names in any script, as the tokens that manifests allow: only a-z, 0-9 and `_`."""

import re
import unicodedata
from functools import lru_cache

_PREFIX = "xu_"
_CODE_POINT = re.compile(r"u([0-9a-f]{2,5})_")


def token(text: str) -> str:
    word = re.sub(r"[^a-z0-9_]+", "_", text.lower())
    return word if word[:1].isalpha() else f"x{word}"


@lru_cache(maxsize=256)
def distinct_token(name: str) -> str:
    """`token` drops what is not ASCII, so it would give most Chinese names the same one."""
    return token(name) if is_latin(name) else spelled_out(name)


def is_latin(name: str) -> bool:
    """Whether all its letters and digits are Latin ones, with or without accents."""
    foreign = (c for c in name if c.isalnum() and not c.isascii())
    return name.isascii() or all(unicodedata.name(c, "").startswith("LATIN") for c in foreign)


def spelled_out(name: str) -> str:
    """`批量` as `xu_u6279_u91cf_`. Different names give different tokens, apart from their case."""
    return _PREFIX + re.sub(r"[^a-tv-z0-9]", lambda c: f"u{ord(c[0]):02x}_", name.lower())


def as_written(token: str) -> str:
    """The name that `spelled_out` was given. Any other token comes back as it is."""
    name = _CODE_POINT.sub(lambda code: chr(int(code[1], 16)), token.removeprefix(_PREFIX))
    return name if name.isprintable() and spelled_out(name) == token else token
