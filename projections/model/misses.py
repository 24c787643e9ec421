"""Questions that have no answer as they were put.

Each of these errors keeps what went wrong as data, from which a page offers a view that works.
"""

from collections.abc import Mapping

from ledger.base import times
from ledger.base.errors import BadInput, NotFound


class BeforeFirstEntry(BadInput):
    """The ledger did not exist yet, though what it holds may have been measured by then."""

    def __init__(self, asked: str, first_recorded: int) -> None:
        super().__init__(
            f"{asked} is before entry 0, which was recorded at {times.iso(first_recorded)}",
            command_advice="to ask about measurements taken by then, use --observed-before",
        )
        self.asked, self.first_recorded = asked, first_recorded


class Missing(NotFound):
    """The view has nothing of this name. A later view, or one with no cut-off, may."""

    def __init__(self, message: str, name: str, command_advice: str) -> None:
        super().__init__(message, command_advice=command_advice)
        self.name = name


class NoSuchRun(Missing):
    pass


class NoSuchGroup(Missing):
    pass


class Ambiguous(BadInput):
    """`candidates` has a description of each thing that fits, by a name that fits it alone."""

    def __init__(self, message: str, name: str, candidates: Mapping[str, str]) -> None:
        super().__init__(message)
        self.name, self.candidates = name, candidates


class AmbiguousGroup(Ambiguous):
    """Its candidates are groups, by their ids."""
