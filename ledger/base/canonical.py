"""RFC 8785 canonical JSON, and the `sha256:<hex>` digests made from it.

Sorted orjson is seven times as fast as the rfc8785 package and agrees with it except on whole
floats, very large and very small numbers, and the order of keys beyond U+FFFF. Those go to rfc8785.
"""

import re
from hashlib import sha256
from typing import Any

import orjson
import rfc8785

from ledger.base.errors import BadInput

Json = dict[str, Any]

MAX_INTEGER = 2**53 - 1
DIGEST_PATTERN = r"^sha256:[0-9a-f]{64}$"
_BEYOND_BMP = re.compile(rb"[\xf0-\xf4]")


def canonical(value: Any) -> bytes:
    """The one serialisation of `value`. Raises BadInput for what JSON cannot hold."""
    try:
        ready = value if _is_plain((value,)) else _with_numbers(value, _spelled)
        data = orjson.dumps(ready, option=orjson.OPT_SORT_KEYS)
        if data.isascii() or not _BEYOND_BMP.search(data):
            return data
        return rfc8785.dumps(_with_numbers(value, float))
    except (TypeError, ValueError, OverflowError, RecursionError) as error:
        raise BadInput(f"cannot be written as JSON: {error}") from None


def digest_bytes(data: bytes) -> str:
    return "sha256:" + sha256(data).hexdigest()


def digest(value: Any) -> str:
    return digest_bytes(canonical(value))


def is_digest(text: str) -> bool:
    return re.fullmatch(DIGEST_PATTERN, text) is not None


def short(full: str) -> str:
    """The 12 hex digits by which a digest is shown."""
    return full.removeprefix("sha256:")[:12]


def present(**members: Any) -> Json:
    """An object of the members that are not None: in signed JSON, absent is never null."""
    return {name: value for name, value in members.items() if value is not None}


def _is_plain(values: Any) -> bool:
    for value in values:
        kind = type(value)
        if kind is str:
            continue
        if kind is dict:
            if not _is_plain(value.values()):
                return False
        elif kind is int:
            if not -MAX_INTEGER <= value <= MAX_INTEGER:
                return False
        elif kind is float:
            if not 1e-4 <= abs(value) < 1e15 or value.is_integer():
                return False
        elif (kind is list or kind is tuple) and not _is_plain(value):
            return False
    return True


def _spelled(number: float) -> orjson.Fragment:
    return orjson.Fragment(rfc8785.dumps(float(number)))


def _with_numbers(value: Any, convert: Any) -> Any:
    """A copy with `convert` applied to the numbers that orjson would spell wrongly."""
    kind = type(value)
    if kind is dict:
        return {
            key: item if type(item) is str else _with_numbers(item, convert)
            for key, item in value.items()
        }
    if kind is list or kind is tuple:
        return [_with_numbers(item, convert) for item in value]
    return value if _is_plain((value,)) else convert(value)
