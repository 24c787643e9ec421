"""Instants, held as whole milliseconds since 1970 in UTC."""

import re
import time
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import lru_cache

from ledger.base.errors import BadInput

SECOND, MINUTE, DAY = 1000, 60_000, 86_400_000
QUARTER_HOUR = 15 * MINUTE  # every real time zone is a whole number of these from UTC
SKEW = 5 * MINUTE  # by which two honest clocks may differ

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)

_DATE = r"([0-9]{4})-([0-9]{2})-([0-9]{2})"
_TIMESTAMP = re.compile(_DATE + r"T(?:[01][0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9](?:\.[0-9]+)?)?Z")
# Only the first six digits of a fraction count.
_END_OF_DAY = re.compile(_DATE + r"T24:00(?::00(?:\.(?:0{1,5}|0{6}[0-9]*))?)?Z")


def now() -> int:
    return time.time_ns() // 1_000_000


@lru_cache(maxsize=64)  # the entries of one commit share their time
def iso(instant: int) -> str:
    moment = _EPOCH + instant * _MILLISECOND
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def is_timestamp(text: str) -> bool:
    """Whether an event may hold this as the time of a measurement."""
    try:
        return bool((_TIMESTAMP.fullmatch(text) or is_end_of_day(text)) and _parsed(text))
    except (ValueError, OverflowError):
        return False


def is_end_of_day(text: str) -> bool:
    """Whether a timestamp is written with 24:00, which Python reads only from 3.14 on."""
    return _END_OF_DAY.fullmatch(text) is not None


def instant_of(moment: str | datetime, zone: tzinfo = UTC) -> int:
    """An ISO 8601 time, in `zone` unless it has its own. A bare date is its midnight."""
    try:
        parsed = _parsed(moment.strip()) if isinstance(moment, str) else moment
        if parsed.tzinfo is None:
            parsed = parsed.replace(tzinfo=zone)
        return (parsed.astimezone(UTC) - _EPOCH) // _MILLISECOND
    except (ValueError, OverflowError):
        raise BadInput(
            f"{moment!r} is not a time; write it like 2026-07-01 or 2026-07-01T12:00:00Z"
        ) from None


def meant_by(moment: str | date) -> int:
    """A time in a question. Text and dates are UTC; a naive datetime is local, as Python has it."""
    return instant_of(moment.astimezone() if isinstance(moment, datetime) else str(moment))


def _parsed(text: str) -> datetime:
    """Reads 24:00 as Python 3.14 does, since release 1.0 admitted whatever that could read.

    It checks the date only after adding a day. So it also takes day 00, the eve of year 1, and
    (in 3.14.0) day 00 of month 00.
    """
    if not (found := _END_OF_DAY.fullmatch(text)):
        return datetime.fromisoformat(text)
    year, month, day = map(int, found.groups())
    if (year, month, day) == (0, 12, 31):
        return datetime(1, 1, 1, tzinfo=UTC)
    if day == 0:
        return datetime(year, month or 1, 1, tzinfo=UTC)
    return datetime(year, month, day, tzinfo=UTC) + timedelta(days=1)


def latest_believable() -> int:
    """Now, with room for the usual skew between two clocks."""
    return now() + SKEW


def clock_warning(latest: int) -> str | None:
    """What to say while the last entry's time is ahead of this host's clock."""
    if latest <= latest_believable():
        return None
    return (
        f"the last entry is dated {iso(latest)}, ahead of this host's clock. New entries get that "
        "date too, so --as-of with an earlier time leaves them out. Give --as-of a tree size "
        "instead"
    )
