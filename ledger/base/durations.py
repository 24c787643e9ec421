"""Lengths of time as people write them, held as whole seconds."""

import re
from datetime import timedelta

from ledger.base.errors import BadInput

_UNITS = {"week": 7 * 86_400, "day": 86_400, "hour": 3_600, "minute": 60, "second": 1}
_BY_LETTER = {name[0]: seconds for name, seconds in _UNITS.items()}


def seconds_of(duration: str | timedelta) -> int:
    """Raises BadInput unless it is a second or more."""
    seconds = 0
    if isinstance(duration, timedelta):
        seconds = int(duration.total_seconds())
    elif found := re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?) ?([wdhms])", str(duration).strip()):
        seconds = round(float(found[1]) * _BY_LETTER[found[2]])
    if seconds < 1:
        raise BadInput(
            f"{str(duration)[:40]!r} is not a length of time; write it like 90s, 30m, 2h, 7d or 2w"
        )
    return seconds


def roughly(seconds: int) -> str:
    """In the largest unit that it holds twice, rounded down: `90 minutes`, `3 hours`."""
    for name, length in _UNITS.items():
        if seconds >= 2 * length:
            return f"{seconds // length:,} {name}s"
    return "1 second" if seconds == 1 else "0 seconds"
