"""Cutting work into batches, which one core or several may take."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar

T = TypeVar("T")

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]
"""The built-in `map`, or that of a job's `parallel.Workers`."""


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """As `itertools.batched`, which Python 3.11 lacks."""
    rest = iter(items)
    return iter(lambda: list(islice(rest, size)), [])
