"""Where things go in an operation's chart: the leaders' values against one axis.

Places are percentages, and the picture has no `viewBox`. So it fills any width, and its text keeps
its size on a phone.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ledger.base.units import direction, format_quantity
from ledger.manifests.identity import software_of
from ledger.present import best as best_words
from projections.answers import RunSummary
from projections.model.view import View
from projections.queries.operation import SizedCase

_MOST_LINES = 6  # as many as there are colours
_LOGARITHMIC_ABOVE = 8  # the ratio of the ends
_TICK_GAP = 24  # per cent of the width, which is room for a label on a phone


class Dot(NamedTuple):
    x: float
    y: float
    size: int
    run: RunSummary


class Line(NamedTuple):
    label: str
    dots: list[Dot]
    corners: list[Dot]  # where several groups have one size, the line passes through their best


class AxisChart(NamedTuple):
    lines: list[Line]
    loose: list[Dot]  # those that no line joins
    size_ticks: list[tuple[float, str]]
    value_ticks: list[tuple[float, str]]
    metric: str
    higher_is_better: bool
    logarithmic: list[str]  # "size", "value", both or neither
    other_metrics: int  # groups that are left out, since one scale has one metric


class _Scale:
    def __init__(self, numbers: Sequence[float]) -> None:
        self.low, self.high = min(numbers), max(numbers)
        self.is_logarithmic = self.low > 0 and self.high > _LOGARITHMIC_ABOVE * self.low
        if not self.is_logarithmic:
            self.low = min(self.low, 0)  # else a difference of 1% would fill the picture

    def percent(self, number: float) -> float:
        stretch = math.log if self.is_logarithmic else float
        span = stretch(self.high) - stretch(self.low)
        return round(100 * (stretch(number) - stretch(self.low)) / span, 2) if span else 50

    def round_numbers(self) -> list[float]:
        """Up to six within the scale, such as 10, 20, 50, 100."""
        last = math.floor(math.log10(self.high))
        if self.is_logarithmic:
            powers = range(math.floor(math.log10(self.low)), last + 1)
            steps = (1, 2, 5) if len(powers) <= 3 else (1,)
            numbers = [step * 10.0**power for power in powers for step in steps]
        else:
            numbers = [half * 10.0**last / 2 for half in range(20)]
        within = [number for number in numbers if self.low <= number <= self.high]
        return within[:: math.ceil(len(within) / 6)]


def axis_chart(view: View, all_series: list[list[SizedCase]], axis: str) -> AxisChart | None:
    """None where fewer than two sizes have a leader."""
    measures = Counter(_measure(point) for points in all_series for point in points)
    if not measures:
        return None
    [((metric, unit), drawn)] = measures.most_common(1)
    series = [points for points in all_series if _measure(points[0]) == (metric, unit)]
    leaders = {point.group.id: _leader(point) for points in series for point in points}
    sizes = sorted({point.size for points in series for point in points})
    if len(sizes) < 2:
        return None
    across, up = _Scale(sizes), _Scale([run.value or 0 for run in leaders.values()])
    higher_is_better = direction(unit) == -1

    def dots_of(points: list[SizedCase]) -> list[Dot]:
        runs = [(point.size, leaders[point.group.id]) for point in points]
        return [
            Dot(across.percent(size), round(100 - up.percent(run.value or 0), 2), size, run)
            for size, run in runs
        ]

    joined = [points for points in series if points[0].size != points[-1].size][:_MOST_LINES]
    return AxisChart(
        lines=[
            Line(label, dots, _best_at_each_size(dots, higher_is_better))
            for label, dots in zip(_labels(view, joined, axis), map(dots_of, joined), strict=True)
        ],
        loose=[dot for points in series if points not in joined for dot in dots_of(points)],
        size_ticks=_spaced([(across.percent(size), f"{size:,}") for size in sizes]),
        value_ticks=[
            (round(100 - up.percent(value), 2), format_quantity(value, unit) if value else "0")
            for value in up.round_numbers()
        ],
        metric=metric,
        higher_is_better=higher_is_better,
        logarithmic=[n for n, scale in (("size", across), ("value", up)) if scale.is_logarithmic],
        other_metrics=measures.total() - drawn,
    )


def _measure(point: SizedCase) -> tuple[str, str]:
    metric, _, unit = point.case.row.metric.split(":")
    return metric, unit


def _leader(point: SizedCase) -> RunSummary:
    group = point.group
    assert group.holder
    return group.summary(group.run(group.holder.run))


def _best_at_each_size(dots: list[Dot], higher_is_better: bool) -> list[Dot]:
    worst_first = sorted(dots, key=lambda dot: dot.run.value or 0, reverse=not higher_is_better)
    best = {dot.size: dot for dot in worst_first}
    return [best[size] for size in sorted(best)]


def _spaced(ticks: list[tuple[float, str]]) -> list[tuple[float, str]]:
    """Measured sizes, from the largest down, that leave each other room."""
    kept: list[tuple[float, str]] = []
    for tick in reversed(ticks):
        if not kept or kept[-1][0] - tick[0] >= _TICK_GAP:
            kept.append(tick)
    return kept[::-1]


def _labels(view: View, series: list[list[SizedCase]], axis: str) -> list[str]:
    """The GPU, and whichever other conditions tell the lines apart."""
    described = []
    for first, *_ in series:
        row, protocol = first.case.row, view.registration(first.case.row.protocol)
        sizes = [f"{name}={size}" for name, size in first.case.axes.items() if name != axis]
        versions = software_of(view.manifest(row.environment)).items()
        conditions = [protocol.title if protocol else "", *map(" ".join, versions)]
        described.append([*sizes, *conditions, row.metric.split(":")[1]])
    shared = set.intersection(*map(set, described)) if described else set()
    labels = [
        best_words.joined(points[0].case.gpu, *(part for part in parts if part not in shared))
        for points, parts in zip(series, described, strict=True)
    ]
    # Digests can differ where no title does. Then the first workload's name has to serve.
    return [
        label if labels.count(label) == 1 else best_words.joined(label, points[0].group.workload)
        for label, points in zip(labels, series, strict=True)
    ]
