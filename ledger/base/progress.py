"""How long jobs say where they are."""

from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]
"""Called with the stage's name, the work done, and the work in all where that is known."""


def silent(stage: str, done: int, total: int | None) -> None:
    """The Progress that reports nothing."""
