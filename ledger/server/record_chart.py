"""Where things go in a group's chart: its runs over time, and the record as a staircase.

Places are in percent of the plot's width and height, from its top left corner.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ledger.base import times
from ledger.base.times import DAY
from ledger.base.units import format_quantity
from projections.answers import Record
from projections.tables.columns import Rankable

_MARGIN = 3  # percent, so that no dot lies on an edge
_MOST_DOTS = 400


class Chart(NamedTuple):
    staircase: str  # an SVG path
    records: list[tuple[float, float, Record]]
    others: list[tuple[float, float]]
    value_ticks: list[tuple[float, str]]
    time_ticks: list[tuple[float, str]]
    logarithmic: bool


def chart(eligible: Sequence[Rankable], records: Sequence[Record]) -> Chart | None:
    standing = [record for record in records if not record.retracted]
    if len(eligible) < 2 or not standing:
        return None
    marks = [(times.instant_of(record.observed_at), record.value) for record in records]
    dots = [(row.observed, row.value or 1) for row in eligible]
    moments, values = zip(*marks, *dots, strict=True)
    first, last, low, high = min(moments), max(moments), min(values), max(values)
    logarithmic = high > 8 * low
    scaled: Callable[[float], float] = math.log if logarithmic else float

    def x(moment: float) -> float:
        return _percent(_share(moment, first, last))

    def y(value: float) -> float:
        return _percent(1 - _share(scaled(value), scaled(low), scaled(high)))

    placed = [(x(at), y(value), r) for (at, value), r in zip(marks, records, strict=True)]
    (x0, y0), *steps = [(across, up) for across, up, record in placed if not record.retracted]
    thirds = [n / 3 for n in range(4)]
    ticks = {low ** (1 - n) * high**n if logarithmic else low + (high - low) * n for n in thirds}
    shown = (
        slice(0, 10) if last - first > 3 * DAY else slice(0, 16 if last - first > 180_000 else 19)
    )
    return Chart(
        staircase=f"M{x0} {y0}" + "".join(f"H{a}V{b}" for a, b in steps) + "H100",
        records=placed,
        others=[(x(at), y(value)) for at, value in dots[:: math.ceil(len(dots) / _MOST_DOTS)]],
        value_ticks=[
            (y(value), format_quantity(value, records[0].unit)) for value in sorted(ticks)
        ],
        time_ticks=[
            (x(at), times.iso(at)[shown].replace("T", " "))
            for at in sorted({first, (first + last) // 2, last})
        ],
        logarithmic=logarithmic,
    )


def _percent(share: float) -> float:
    return round(_MARGIN + (100 - 2 * _MARGIN) * share, 2)


def _share(value: float, low: float, high: float) -> float:
    return (value - low) / (high - low) if high > low else 0.5
