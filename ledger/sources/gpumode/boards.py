"""The boards that a file's rows name, and the dataset's `leaderboards` table.

A per-case row gives only its board's id. The table says which board that is. What it says is kept
as one more name of the board's operation, so that a later ingest and an audit know it too:

    GPU MODE leaderboard 399: amd-fp8-mm on MI300
"""

import re
from functools import lru_cache
from typing import NamedTuple

from ledger.base.canonical import Json
from ledger.base.model import validated
from ledger.sources.gpumode import naming
from ledger.sources.gpumode.problems import BoardProblem, own_operation
from ledger.sources.items import Item, Register, Skipped
from ledger.sources.problems import Problems
from ledger.sources.values import Foreign, clip, tidy

_LISTING = re.compile(r"GPU MODE leaderboard ([0-9]+): (.+?)(?: on (\S+))?")
_SUBMISSION = re.compile(r"(.+) · submission ([0-9]+)")
_ONLY_A_BOARD = Skipped("rows of the leaderboards table, which name boards and hold no results")


class _LeaderboardsRow(Foreign):
    id: int
    name: str
    gpu_types: list[str] | None = None


class ListedBoard(NamedTuple):
    board: str
    runner: str | None  # the first of the board's GPU types


def is_listing(row: Json) -> bool:
    return {"id", "name", "gpu_types"} <= row.keys() and "deadline" in row


class Boards:
    def __init__(self, problems: Problems) -> None:
        self._problems = problems
        self._listings: dict[int, ListedBoard] | None = None
        self._of_submission: dict[int, str] | None = None
        self.problem = lru_cache(256)(lambda board: BoardProblem(board, problems))

    def listing(self, board_id: int | None) -> ListedBoard | None:
        return None if board_id is None else self._listed().get(board_id)

    def read_listing(self, row: Json) -> list[Item]:
        listed = validated(_LeaderboardsRow, row)
        problem = self.problem(tidy(listed.name))
        if self.listing(listed.id):
            return [_ONLY_A_BOARD]
        runner = next(iter(listed.gpu_types or ()), None)
        name = f"GPU MODE leaderboard {listed.id}: {problem.board}"
        name = clip(f"{name} on {runner}" if runner else name)
        self._learn(name, self._listed())
        operation = problem.operation or own_operation(problem.board)
        return [Register(operation, (name,)), _ONLY_A_BOARD]

    def of_submission(self, submission: int) -> str | None:
        """The board of a submission that the ledger holds, which is the board of its whole id."""
        if self._of_submission is None:
            found = map(_SUBMISSION.fullmatch, self._problems.submissions())
            self._of_submission = {
                int(each[2]): each[1] for each in found if each and not naming.is_unnamed(each[1])
            }
        return self._of_submission.get(submission)

    def would_move(self, title: str) -> bool:
        """Whether an implementation of this title would put a known submission on another board."""
        found = _SUBMISSION.fullmatch(title)
        if not found or naming.is_unnamed(found[1]):
            return False
        return self.of_submission(int(found[2])) not in (None, found[1])

    def _listed(self) -> dict[int, ListedBoard]:
        if self._listings is None:
            self._listings = {}
            for name in self._problems.names("OperationSpec"):
                self._learn(name, self._listings)
        return self._listings

    @staticmethod
    def _learn(name: str, listings: dict[int, ListedBoard]) -> None:
        if found := _LISTING.fullmatch(name):
            listings.setdefault(int(found[1]), ListedBoard(found[2], found[3]))
