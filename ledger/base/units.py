"""Units: which way is better, exact conversion, and reading and printing quantities."""

import re
from decimal import ROUND_HALF_UP, Decimal
from functools import lru_cache

from ledger.base.errors import BadInput

NANOSECONDS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9}
_TIME_WORDS = {
    "ns": ("nsec", "nanosecond", "nanoseconds"),
    "us": ("usec", "microsecond", "microseconds"),
    "ms": ("msec", "millisecond", "milliseconds"),
    "s": ("sec", "secs", "second", "seconds"),
}
_TIME_UNITS = {word: unit for unit, words in _TIME_WORDS.items() for word in (unit, *words)}
_COST = re.compile(r"[kmgt]i?b|bytes?|cycles")
_RATE = re.compile(r".+_(per_)?(s|sec|second)|[kmgtp]?(fl)?ops|[kmgt]i?bps|[tqrf]ps")
# `?+` never gives the exponent back, or `1e3` would be 1 of the unit `e3`.
_QUANTITY = re.compile(r"([0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]{1,3})?+)\s*([^\W\d].*)")


def unit_token(spelling: str) -> str:
    """A unit as manifests write it: `µs` is `us`, `GB/s` is `gb_s`."""
    text = spelling.strip().lower().replace("µ", "u").replace("μ", "u")
    token = re.sub(r"[^a-z0-9]+", "_", text.replace("%", "percent")).strip("_")
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,49}", token):
        raise BadInput(f"{spelling!r} is not a unit")
    return _TIME_UNITS.get(token) or re.sub(r"flops?_(per_)?s(ec|econd)?$", "flops", token)


@lru_cache(maxsize=256)
def direction(unit: str) -> int | None:
    """1 where less is better, -1 where more is, None where the unit does not say."""
    if unit in _TIME_UNITS or _COST.fullmatch(unit):
        return 1
    return -1 if _RATE.fullmatch(unit) else None


def exact(number: float) -> Decimal:
    """The decimal that was written, not the binary fraction nearest to it."""
    return Decimal(repr(number))


def nanoseconds(amount: float, unit: str) -> int:
    """A time in whole nanoseconds, halves rounded up."""
    return int((exact(amount) * NANOSECONDS[unit]).to_integral_value(ROUND_HALF_UP))


def convert(amount: float, unit: str, into: str) -> Decimal | None:
    """`amount` in another unit, or None where the two do not measure the same thing."""
    if unit == into:
        return exact(amount)
    if unit in _TIME_UNITS and into in _TIME_UNITS:
        return exact(amount) * NANOSECONDS[_TIME_UNITS[unit]] / NANOSECONDS[_TIME_UNITS[into]]
    return None


def parse_quantity(text: str) -> tuple[float, str]:
    """`61.2us` as (61200, "ns"); `900 GB/s` as (900, "gb_s")."""
    found = _QUANTITY.fullmatch(text.strip())
    if not found or not 0 < float(found[1]) < 1e15:
        raise BadInput(f"{text!r} is not a measurement; give a positive number and a unit: 61.2us")
    if _has_words_after_a_time(found[2]):
        raise BadInput(f"{text!r} goes on after its unit; give only a number and a unit")
    amount, unit = float(found[1]), unit_token(found[2])
    if unit in NANOSECONDS:
        return float(exact(amount) * NANOSECONDS[unit]), "ns"
    return amount, unit


def _has_words_after_a_time(spelling: str) -> bool:
    """Any words can be a unit, so `61 us on my card` would be 61 of the unit `us_on_my_card`."""
    first, *rest = spelling.split()
    is_ratio = bool(rest) and (rest[0].lower() == "per" or rest[0].startswith("/"))
    return bool(rest) and not is_ratio and unit_token(first) in NANOSECONDS


def parse_tolerance(text: str) -> float:
    """`5%` and `0.05` as 0.05."""
    try:
        fraction = Decimal(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        if 0 <= fraction < 1 or (fraction == 1 and text.endswith("%")):
            return float(fraction)
    except ArithmeticError:
        pass
    raise BadInput(f"{text!r} is not a tolerance; write it like 5% or 0.05")


def format_quantity(amount: float | None, unit: str | None) -> str:
    if amount is None or unit is None:
        return "no value"
    if unit not in NANOSECONDS:
        return f"{amount:,.6g} " + re.sub(r"_(per_)?(s|second)$", "/s", unit)
    total = amount * NANOSECONDS[unit]
    if abs(total) >= 1e21:  # too long to write out, if it has not overflowed
        return f"{amount:.6g} {unit}"
    if total < 1000:
        return f"{total:.4g} ns"
    name, scale = ("s", 1e9) if total >= 1e9 else ("ms", 1e6) if total >= 1e6 else ("µs", 1e3)
    return f"{total / scale:,.{1 if total / scale >= 10 else 2}f} {name}"
