"""Names and numbers as other people write them."""

import math
import re
import unicodedata
from typing import Any

from pydantic import BaseModel, ConfigDict

from ledger.base.canonical import MAX_INTEGER
from ledger.base.units import nanoseconds


class Foreign(BaseModel):
    """Someone else's JSON: its unknown fields are theirs to add."""

    model_config = ConfigDict(extra="ignore", defer_build=True)


def slug(text: str, length: int = 100) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[:length].rstrip("-") or "unnamed"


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
