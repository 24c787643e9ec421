"""Instants, held as whole milliseconds since 1970 in UTC."""

import time
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import lru_cache

from ledger.base.errors import BadInput

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


def now() -> int:
    return time.time_ns() // 1_000_000


@lru_cache(maxsize=64)  # the entries of one commit share their time
def iso(instant: int) -> str:
    moment = _EPOCH + instant * _MILLISECOND
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def instant_of(moment: str | datetime, zone: tzinfo = UTC) -> int:
    """An ISO 8601 time, in `zone` unless it has its own. A bare date is its midnight."""
    try:
        parsed = datetime.fromisoformat(moment.strip()) if isinstance(moment, str) else moment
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
