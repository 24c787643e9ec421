"""The files that carry a log's cosignatures: an index, and a bucket for every 256 tree sizes.

Unlike a tile, a bucket changes. The index gives each one's stamp, which is a hash of its bytes, so
one request tells a reader what is new.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from hashlib import sha256
from typing import NamedTuple

import orjson

from ledger.base import limits
from ledger.base.errors import BadInput, VerificationFailed
from ledger.signing.cosignature import Cosigner
from ledger.witnessing.cosigned import Cosigned

SIZES = 256
INDEX = "cosigned/index"

_INDEX_LINE = re.compile(rb"(0|[1-9][0-9]{0,15}) ([0-9a-f]{32})")
_MOST_LINES = SIZES * limits.WITNESSES_OF_A_CHECKPOINT * 2

parse_witness = lru_cache(maxsize=limits.WITNESSES_OF_A_LOG)(Cosigner.parse)


class BucketContents(NamedTuple):
    cosigned: list[Cosigned]  # unchecked, and in a host's file perhaps of any size
    stamp: str  # of the bytes that were read, which a cache may have kept from before
    malformed: int = 0  # lines


class Bucket(NamedTuple):
    number: int
    stamp: str
    read: Callable[[], BucketContents]  # raises VerificationFailed or Unavailable


def bucket_path(number: int) -> str:
    return f"cosigned/{number}"


def stamp_of(data: bytes) -> str:
    return sha256(data).hexdigest()[:32]


def encode_index(stamps: Mapping[int, str]) -> bytes:
    return "".join(f"{number} {stamps[number]}\n" for number in sorted(stamps)).encode()


def parse_index(data: bytes) -> dict[int, str]:
    """Raises VerificationFailed."""
    stamps = {}
    for line in filter(None, map(bytes.strip, data.splitlines())):
        if not (parts := _INDEX_LINE.fullmatch(line)):
            raise VerificationFailed(f"{INDEX} is malformed")
        stamps[int(parts[1])] = parts[2].decode()
    return stamps


def encode_bucket(cosigned: Iterable[Cosigned]) -> bytes:
    """In one order, so that equal buckets have equal stamps on every database."""
    rows = sorted((each.size, str(each.witness), each.time, each.note) for each in cosigned)
    return b"".join(
        orjson.dumps({"size": size, "witness": witness, "time": time, "note": note.decode()})
        + b"\n"
        for size, witness, time, note in rows
    )


def parse_bucket(data: bytes) -> BucketContents:
    """A malformed line is counted, and spoils no other. Raises VerificationFailed for too many."""
    if data.count(b"\n") > _MOST_LINES:
        raise VerificationFailed(f"it has over {_MOST_LINES:,} lines")
    lines = [_parse_line(line) for line in data.split(b"\n") if line]
    return BucketContents([each for each in lines if each], stamp_of(data), lines.count(None))


def _parse_line(line: bytes) -> Cosigned | None:
    if len(line) > limits.COSIGNED_LINE:
        return None
    try:
        match orjson.loads(line):
            case {"size": int(size), "witness": str(vkey), "time": int(time), "note": str(note)}:
                return Cosigned(int(size), parse_witness(vkey), int(time), note.encode())
    except (ValueError, BadInput):
        pass
    return None
