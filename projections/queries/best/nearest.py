"""The measured cases that lie closest to a size that was not measured. Nothing is interpolated.

One term about a size is left out at a time, so all else that was asked still holds. What the other
terms match is split into lines, each of one operation, GPU, protocol and metric. Each line gives
its closest size below and its closest above.
"""

import re
from collections import Counter
from collections.abc import Hashable, Iterator
from itertools import groupby, islice
from typing import NamedTuple

import orjson

from projections.answers import Near, QueryTerm, Unmeasured
from projections.model import subjects
from projections.model.view import View
from projections.queries.best.cases import GroupCase, in_order
from projections.queries.best.picks import Choice, choose
from projections.queries.search import Search

MOST_GROUPS = 3000  # to look among


class TooBroad(Exception):
    """The other terms match more than `MOST_GROUPS`."""


class _AskedSize(NamedTuple):
    """A case would meet a term if this axis had the size that was asked."""

    axis: str
    asked: int


def size_terms(search: Search) -> list[QueryTerm]:
    return [term for term in search.terms if term.kind in ("axis", "shape", "number")]


def nearest(search: Search) -> list[Choice]:
    """Line by line, the smaller size first. Raises TooBroad."""
    lines: dict[tuple[_AskedSize, Search, Hashable], list[GroupCase]] = {}
    for term in size_terms(search):
        rest = search.without(term)
        for case in _cases(rest):
            for miss in _misses(search, term, case):
                lines.setdefault((miss, rest, _line(search.view, case, miss.axis)), []).append(case)

    def changes_the_operation(key: tuple[_AskedSize, Search, Hashable]) -> bool:
        return key[0].axis in _constants(search.view, lines[key][0])

    found: dict[str, Choice] = {}
    for key in sorted(lines, key=changes_the_operation):
        miss, rest, _ = key
        for choice in _on_both_sides(rest, lines[key], miss):
            found.setdefault(choice.group.id, choice)
    return list(found.values())


def unmeasured(search: Search) -> list[Unmeasured]:
    """For where no case is off on one axis alone: what was measured on each, taken by itself."""
    terms = size_terms(search)
    cases = _cases(search.without(*terms))
    sizes: dict[_AskedSize, set[int]] = {}
    for case in cases:
        misses = [_AskedSize(axis, asked) for _, axis, asked in search.axes]
        for term in terms:
            if term.kind == "shape":
                # Of the tensors of that rank, the first stands for the case.
                misses += next(_laid_over(search.view, case, _dimensions(term)), [])
        for miss in misses:
            if miss.axis in case.axes:
                sizes.setdefault(miss, set()).add(case.axes[miss.axis])
    if len(sizes) < 2:
        return []
    return [
        Unmeasured(
            axis=axis,
            asked=asked,
            below=max((size for size in measured if size <= asked), default=None),
            above=min((size for size in measured if size >= asked), default=None),
        )
        for (axis, asked), measured in islice(sizes.items(), 8)
    ]


def _cases(search: Search) -> list[GroupCase]:
    rows = list(islice(search.latest_of_groups(), MOST_GROUPS + 1))
    if len(rows) > MOST_GROUPS:
        raise TooBroad
    cases = (GroupCase.of(search.view, row) for row in rows)
    return in_order((case for case in cases if case.is_measured), search.terms)


def _on_both_sides(search: Search, line: list[GroupCase], miss: _AskedSize) -> Iterator[Choice]:
    axis, asked = miss
    below = _closest(search, [case for case in line if case.axes[axis] < asked], miss)
    above = _closest(search, [case for case in line if case.axes[axis] > asked], miss)
    for size, choice in below + above:
        near = Near(
            axis=axis,
            asked=asked,
            measured=size,
            side="below" if size < asked else "above",
            is_last=not (below and above),
        )
        yield choice._replace(near=near)


def _closest(search: Search, side: list[GroupCase], miss: _AskedSize) -> list[tuple[int, Choice]]:
    """All groups of the closest size at which any has a run to offer."""
    outwards = sorted(side, key=lambda case: abs(case.axes[miss.axis] - miss.asked))
    for size, cases in groupby(outwards, lambda case: case.axes[miss.axis]):
        if found := [(size, choice) for case in cases if (choice := choose(search, case))]:
            return found
    return []


def _line(view: View, case: GroupCase, axis: str) -> Hashable:
    row, operation = case.row, subjects.operation(view, case.row)
    identity: Hashable = operation.digest if operation else case.operation
    if operation and axis in _constants(view, case):
        # Another size is then another operation: rmsnorm_h2048 is followed by rmsnorm_h3072.
        unnumbered = re.sub("[0-9]+", "", case.operation)
        identity = unnumbered, operation.family, operation.dtypes
    return identity, case.gpu, row.protocol, row.metric


def _constants(view: View, case: GroupCase) -> set[str]:
    operation = subjects.operation(view, case.row)
    return set(orjson.loads(operation.axes)) if operation and operation.axes else set()


def _misses(search: Search, term: QueryTerm, case: GroupCase) -> list[_AskedSize]:
    """Each way in which the case is off on one axis alone."""
    if term.kind == "axis":
        asked = [_AskedSize(axis, size) for each, axis, size in search.axes if each == term]
        return [miss for miss in asked if miss.axis in case.axes]
    constants = _constants(search.view, case)
    if term.kind == "number":  # it names no axis, so there must be only one that it can mean
        free = case.axes.keys() - constants - {axis for _, axis, _ in search.axes}
        return [_AskedSize(axis, int(term.value)) for axis in free] if len(free) == 1 else []
    misses: list[_AskedSize] = []
    for pairs in _laid_over(search.view, case, _dimensions(term)):
        wrong = {miss for miss in pairs if case.axes[miss.axis] != miss.asked}
        # A square tensor has one axis twice, and cannot be right once and wrong once.
        if len(wrong) == 1 and len(set(pairs)) == len(dict(pairs)):
            misses += wrong
    # For 100x5120 a GEMM's input is meant, whose rows vary, and not its weights.
    variable = [miss for miss in misses if miss.axis not in constants]
    return list(dict.fromkeys(variable or misses))


def _dimensions(shape: QueryTerm) -> list[int]:
    return [int(size) for size in shape.value.split("x")]


def _laid_over(view: View, case: GroupCase, sizes: list[int]) -> Iterator[list[_AskedSize]]:
    """Each way to give a shape's sizes to the case's axes. These are the ways in which a search
    matches a shape: as an input tensor's, as M×N×K, or for a table as all its axes."""
    if not subjects.shapes(view, case.row):
        if len(case.axes) == len(sizes):
            yield _in_any_order(case.axes, sizes)
    elif operation := subjects.operation(view, case.row):
        for argument in (view.manifest(operation.digest) or {})["spec"].get("inputs", ()):
            shape = argument.get("tensor", {}).get("shape", ())
            pairs = list(zip(shape, sizes, strict=False))
            fits = all(named in case.axes or named == size for named, size in pairs)
            if fits and len(shape) == len(sizes):
                yield [_AskedSize(named, size) for named, size in pairs if named in case.axes]
    if len(sizes) == 3 and case.axes.keys() >= set("mnk"):
        yield list(map(_AskedSize, "mnk", sizes))


def _in_any_order(axes: dict[str, int], sizes: list[int]) -> list[_AskedSize]:
    """Each axis takes its own size if that was asked for. The others share what is left."""
    left, pairs, others = Counter(sizes), [], []
    for axis, size in axes.items():
        if left[size]:
            left[size] -= 1
            pairs.append(_AskedSize(axis, size))
        else:
            others.append(axis)
    return pairs + list(map(_AskedSize, others, left.elements()))
