"""What a GPU MODE run is called, and what its name says about which result it is.

A run's digest depends on its board's problem. If the ledger lacks that, the run goes under a
problem of its own, and so into another group than the same result has in KernelIndex. The two must
still be known for one result. Their titles tell, since ours follow KernelIndex's:

    amd-fp8-mm · submission 30771 · case 2
    trimul · submission 407546 · leaderboard score · own problem
"""

import re
from typing import NamedTuple

from ledger.sources.values import clip

LONGEST_BOARD = 80  # characters, so that a title holds all of the name

# How much was known of a run's problem. A run gives way to the same result with a higher number.
UNNAMED_BOARD, OWN_PROBLEM, BOARDS_PROBLEM = 0, 1, 2

_OWN = " · own problem"
_SCORE = "leaderboard score"
_TITLE_END = re.compile(rf" · (?:case ([0-9]+)|{_SCORE})({_OWN})?$")
_UNNAMED = re.compile(r"leaderboard-[0-9]+")


class TitleParts(NamedTuple):
    board: str
    case: str | None  # its number, or None for the board's score
    known: int  # one of the three numbers above


def unnamed_board(board_id: int) -> str:
    """What stands in for the name of a board of which only the id is known."""
    return f"leaderboard-{board_id}"


def is_unnamed(board: str) -> bool:
    return bool(_UNNAMED.fullmatch(board))


def benchmark_of(board: str, case: int | str | None) -> str:
    return board if case is None else f"{board}/{case}"


def entry_title(board: str, entry: str) -> str:
    """An implementation's title. `entry` is such as `submission 30771`."""
    return f"{board} · {clip(entry, 70)}"


def run_title(board: str, entry: str, case: int | None, *, is_own: bool) -> str:
    part = _SCORE if case is None else f"case {case}"
    return f"{entry_title(board, entry)} · {part}{_OWN if is_own else ''}"


def named(title: str, benchmark: str | None) -> TitleParts | None:
    """None for a run that is not GPU MODE's."""
    if not (end := _TITLE_END.search(title)):
        return None
    board, case = title.partition(" · ")[0], end[1]
    if benchmark != benchmark_of(board, case):
        return None
    if not end[2]:
        return TitleParts(board, case, BOARDS_PROBLEM)
    return TitleParts(board, case, UNNAMED_BOARD if is_unnamed(board) else OWN_PROBLEM)


def times_last_case_only(board: str) -> bool:
    """The `*_v2` boards list 5 to 11 cases, and their ranked run times only the last."""
    return board.endswith("_v2")
