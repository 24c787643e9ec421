"""Raw samples as NVBench writes them: little-endian float32 seconds, and nothing else."""

import math
import struct

from ledger.base.canonical import Json

_WIDTH = 4
_TOLERANCE = 1e-4  # float32 keeps seven digits; two real runs differ by far more than this


def why_not_of(timing: Json, data: bytes) -> str | None:
    """Why these cannot be the samples behind a run's `timing`, if they cannot.

    Their mean is checked as well as their count, since a later run overwrites the same file names.
    """
    count, mean = timing.get("samples", 0), timing["latencyNs"].get("mean", 0)
    if not data or len(data) != count * _WIDTH:
        return f"has {len(data):,} bytes, where {count:,} samples take {count * _WIDTH:,}"
    found = sum(seconds for (seconds,) in struct.iter_unpack("<f", data)) / count * 1e9
    if not math.isclose(found, mean, rel_tol=_TOLERANCE, abs_tol=1):
        return f"has a mean of {found:,.0f} ns, where the run has {mean:,} ns"
    return None
