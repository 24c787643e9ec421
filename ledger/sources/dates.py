"""Times and time zones as other people write them."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from ledger.base import times
from ledger.base.errors import BadInput
from ledger.sources.values import clip

SHORT_DATE = re.compile(r"[0-9]{2}[/-][0-9]{2}[/-][0-9]{2}\b")


@lru_cache(maxsize=8)
def zone_of(name: str | None) -> tzinfo:
    if name is None or name.upper() in ("UTC", "Z"):
        return UTC
    if offset := re.fullmatch(r"(?:UTC)?([-+])([01]?[0-9])(?::?([0-5][0-9]))?", name):
        delta = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(delta if offset[1] == "+" else -delta)
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise BadInput(f"{name!r} is not a time zone; write Europe/Berlin or +02:00") from None


@lru_cache(maxsize=64)  # most rows of a file have the same one
def observed_at(text: str, zone: str | None = None, day_first: bool | None = None) -> str:
    """A time in any common spelling, in UTC and cut to milliseconds."""
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        moment = _spelled(text.strip(), day_first)
    return times.iso(times.instant_of(moment, zone_of(zone)))


def _spelled(text: str, day_first: bool | None) -> datetime:
    """dateutil reads the text. The rest is here because it guesses at what is ambiguous."""
    from dateutil import parser

    if re.fullmatch(r"1[0-9]{9}([0-9]{3}|\.[0-9]+)?", text):
        return datetime.fromtimestamp(float(text) / (1000 if float(text) > 1e12 else 1), UTC)
    if re.match(r"[0-9]{4}\D", text):
        day_first = False
    elif re.match(r"[0-9]{1,2}\.[0-9]{1,2}\.", text):
        day_first = True
    elif day_first is None and SHORT_DATE.match(text):
        raise BadInput(
            f"{text!r} could start with the day, the month or the year; write it as 2026-07-01, "
            "or for a table give --constant date_order=dmy or mdy"
        )
    text = re.sub(r"(?:GMT|UTC)(?=[-+])", "", text)  # dateutil reads GMT+2 as POSIX does: -02:00
    try:
        # Whatever the text leaves out or leaves open comes out differently in these readings.
        readings = {
            parser.parse(text[:100], default=default, dayfirst=first, tzinfos=_named_zone)
            for default in (datetime(2001, 1, 1), datetime(2002, 3, 3))
            for first in ((True, False) if day_first is None else (day_first,))
        }
    except (ValueError, OverflowError, ArithmeticError):
        readings = set()
    if len(readings) == 1:
        return readings.pop()
    if len(readings) == 2 and len({reading.year for reading in readings}) == 1:
        raise BadInput(
            f"{text!r} could have the day or the month first; write it as 2026-07-01, "
            "or for a table give --constant date_order=dmy or mdy"
        )
    raise BadInput(f"{clip(text, 60)!r} is not a date; write it like 2026-07-01T12:00:00Z")


def _named_zone(name: str | None, offset: int | None) -> tzinfo | None:
    if offset is None and name:
        raise ValueError("an abbreviation does not fix a time zone")
    return None if offset is None else timezone(timedelta(seconds=offset))
