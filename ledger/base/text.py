"""Bytes as text. Every file that a person may have saved is decoded as this module says."""

import json
from pathlib import Path

from ledger.base.errors import BadInput
from ledger.base.files import read_small

LEGACY = "cp1252"  # what spreadsheets write when they do not write Unicode


def encoding_of(data: bytes) -> str:
    """The form of Unicode that the first bytes suggest if all of `data` is valid in it, and
    otherwise Windows-1252. If it is valid in neither, decoding it as Unicode will show where.

    `chunk_size=0` turns off the library's guess at which reading looks most like prose. That guess
    takes the valid UTF-8 of `€5` in a short table for Windows-1252, which would change digests.
    """
    from charset_normalizer import from_bytes

    unicode = json.detect_encoding(data).removesuffix("-sig")
    found = from_bytes(
        data, cp_isolation=[unicode, LEGACY], steps=1, chunk_size=0, preemptive_behaviour=False
    ).best()
    return found.encoding if found else unicode


def decoded(data: bytes) -> str:
    """Without a byte-order mark. Raises UnicodeError."""
    return data.decode(encoding_of(data)).lstrip("\ufeff")


def read_text(path: Path, limit: int) -> str:
    """A small file that the user named. Raises BadInput if it is unreadable, large or not text."""
    data = read_small(path, limit)
    try:
        return decoded(data)
    except UnicodeError:
        raise BadInput(f"{path}: this is not a text file") from None
