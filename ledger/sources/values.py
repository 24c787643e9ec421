"""Names, numbers and times as other people write them."""

import math
import re
import unicodedata
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import BaseModel, ConfigDict

from ledger.base import times
from ledger.base.canonical import MAX_INTEGER
from ledger.base.errors import BadInput
from ledger.base.units import nanoseconds

SHORT_DATE = re.compile(r"[0-9]{2}[/-][0-9]{2}[/-][0-9]{2}\b")


class Foreign(BaseModel):
    """Someone else's JSON: its unknown fields are theirs to add."""

    model_config = ConfigDict(extra="ignore", defer_build=True)


def slug(text: str, length: int = 100) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[:length].rstrip("-") or "unnamed"


def token(text: str) -> str:
    word = re.sub(r"[^a-z0-9_]+", "_", text.lower())
    return word if word[:1].isalpha() else f"x{word}"


def tidy(text: str) -> str:
    """A name in one spelling, whichever accents and spaces its editor chose."""
    plain = text if text.isascii() else unicodedata.normalize("NFC", text).replace("\xa0", " ")
    return plain.strip()


def clip(text: str, length: int = 200) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def finite(value: Any) -> float | None:
    """A number, quoted or not; None for NaN, infinities and words."""
    try:
        number = float(value) if not isinstance(value, bool) else math.nan
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def measured(value: Any) -> float | None:
    """A measurement; None for every placeholder: 0, -1, NaN, Infinity, "not measured"."""
    number = finite(value)
    return number if number is not None and number > 0 else None


def duration(value: Any, unit: str) -> int | None:
    """A measured time in whole nanoseconds, if it comes to one at least."""
    number = measured(value)
    total = nanoseconds(number, unit) if number else 0
    return total if 0 < total <= MAX_INTEGER else None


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


def observed_at(text: str, zone: str | None = None, day_first: bool | None = None) -> str:
    """A time in any common spelling, in UTC and cut to milliseconds."""
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        moment = _spelled(text.strip(), day_first)
    return times.iso(times.instant_of(moment, zone_of(zone)))


def _spelled(text: str, day_first: bool | None) -> datetime:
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
