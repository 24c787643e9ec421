"""Decoders that refuse what lenient ones guess at: repeated keys, deep nesting, loose base64."""

import base64
import binascii
import json
import re
from typing import Any, NamedTuple

import orjson

from ledger.base import limits
from ledger.base.characters import WHITESPACE
from ledger.base.errors import BadInput


class Start(NamedTuple):
    """Where in its file a text begins."""

    line: int = 1
    column: int = 1


_TOP = Start()


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) != len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise BadInput(f"the key {key!r} is repeated")
            seen.add(key)
    return members


# NaN and Infinity are let through, since harnesses write them; models refuse them by field.
_DECODER = json.JSONDecoder(object_pairs_hook=_unique)
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def load_json(data: str | bytes, first_line: int = 1) -> Any:
    """One JSON value. Errors count lines from `first_line`."""
    check_containers(data)
    if (compact := _if_compact(data)) is not None:
        return compact
    try:
        text = data.decode() if isinstance(data, bytes) else data
    except UnicodeDecodeError:
        raise BadInput("not UTF-8 text") from None
    value, end = load_json_prefix(text, len(text) - len(text.lstrip(WHITESPACE)), Start(first_line))
    if rest := text[end:].lstrip(WHITESPACE):
        line = first_line + text.count("\n", 0, len(text) - len(rest))
        raise BadInput(f"line {line}: invalid JSON: more text follows the value")
    return value


def _if_compact(data: str | bytes) -> Any:
    """The value, if `data` is spelled just as orjson would write it. Most exports are.

    orjson is five times as fast, but drops a repeated key and rounds a huge integer. When it writes
    the same bytes back, it has done neither. All else, errors too, is left to the strict decoder.
    """
    try:
        spelling = data.encode() if isinstance(data, str) else data
        value = orjson.loads(spelling)
        if orjson.dumps(value) != spelling:
            return None
    except (ValueError, TypeError):
        return None
    if brackets(spelling) > limits.NESTING:
        check_nesting(value)
    return value


def load_json_prefix(
    text: str, start: int, origin: Start = _TOP, depth: int = 0
) -> tuple[Any, int]:
    """The JSON value that begins at `start`, and where it ends. It lies in `depth` containers."""
    try:
        value, end = _DECODER.raw_decode(text, start)
    except json.JSONDecodeError as error:
        line = origin.line + error.lineno - 1
        column = error.colno + (origin.column - 1 if error.lineno == 1 else 0)
        cause = "the text ends early" if not text[error.pos :].strip() else error.msg
        raise BadInput(f"line {line}: invalid JSON at column {column}: {cause}") from None
    except RecursionError:
        raise too_deep() from None
    except ValueError:
        raise BadInput("invalid JSON: a number is too long") from None
    if depth + brackets(text[start:end]) > limits.NESTING:
        check_nesting(value, depth)
    if _SURROGATE.search(text, start, end):
        _check_unicode(value)
    return value, end


def check_containers(data: str | bytes) -> None:
    """Refuse JSON text that would take far more memory than its size, before decoding it."""
    if len(data) > limits.JSON_CONTAINERS and brackets(data) > limits.JSON_CONTAINERS:
        raise too_many_containers()


def too_many_containers() -> BadInput:
    return BadInput(
        f"one JSON document holds more than the limit of {limits.JSON_CONTAINERS:,} "
        "objects and lists; write it as JSON Lines"
    )


def brackets(data: str | bytes) -> int:
    """No fewer than the objects and lists in JSON text, and so no less than their depth."""
    if isinstance(data, str):
        return data.count("{") + data.count("[")
    return data.count(b"{") + data.count(b"[")


def _check_unicode(value: Any) -> None:
    try:
        json.dumps(value, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        raise BadInput("a string holds half of a surrogate pair, which is not text") from None


def check_nesting(value: Any, depth: int = 0) -> None:
    level = [value]
    for _ in range(depth, limits.NESTING + 1):
        level = [
            child
            for parent in level
            if isinstance(parent, (dict, list))
            for child in (parent.values() if isinstance(parent, dict) else parent)
        ]
        if not level:
            return
    raise too_deep()


def too_deep() -> BadInput:
    return BadInput(f"nested deeper than the limit of {limits.NESTING} levels")


def b64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def unb64(text: str, size: int | None = None) -> bytes:
    """Padded standard base64 in its one spelling, of exactly `size` bytes if that is given."""
    try:
        data = base64.b64decode(text, validate=True)
    except (binascii.Error, ValueError):
        raise BadInput("invalid base64") from None
    if b64(data) != text:
        raise BadInput("invalid base64")
    if size is not None and len(data) != size:
        raise BadInput(f"expected {size} bytes of base64, found {len(data)}")
    return data
