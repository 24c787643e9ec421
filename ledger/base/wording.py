"""English that messages and answers share."""

from collections.abc import Sequence


def and_list(items: Sequence[str]) -> str:
    """`a, b and c`. There must be at least one."""
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last
