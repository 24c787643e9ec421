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
_SORTED_AND_STRICT = orjson.OPT_SORT_KEYS | orjson.OPT_STRICT_INTEGER
_WHOLE_OR_TINY = re.compile(rb"\.0(?:[,}\]]|000)").search
_COMMAS = bytes.maketrans(b":[]}", b",,,,")
_BEYOND_BMP = b"\xf0\xf1\xf2\xf3\xf4"  # in UTF-8, each such character starts with one of these


def canonical(value: Any) -> bytes:
    """The one serialisation of `value`. Raises BadInput for what JSON cannot hold."""
    try:
        data = _unless_doubtful(value) or orjson.dumps(
            _with_numbers(value, _spelled), option=orjson.OPT_SORT_KEYS
        )
        if data.isascii() or not any(byte in data for byte in _BEYOND_BMP):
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


def _unless_doubtful(value: Any) -> bytes | None:
    """orjson's spelling, unless it may hold a wrong number. Searching it is cheaper than walking
    the value, and a false alarm in a string costs only time. NaN comes out as null."""
    try:
        data = orjson.dumps(value, option=_SORTED_AND_STRICT)
    except TypeError:
        return None
    has_exponent = b",e," in data.translate(_COMMAS, b"0123456789.+-")
    doubtful = has_exponent or b"null" in data or _WHOLE_OR_TINY(data) or type(value) is float
    return None if doubtful else data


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
    if kind is float:
        return value if 1e-4 <= abs(value) < 1e15 and not value.is_integer() else convert(value)
    return convert(value) if kind is int and abs(value) > MAX_INTEGER else value
