"""A live board of gpumode.com: each user's best score on each runner, with no code or cases."""

from collections.abc import Iterator
from typing import Any

from ledger.base.canonical import Json
from ledger.base.errors import BadInput
from ledger.base.model import validated
from ledger.manifests.identity import group_of
from ledger.sources.gpumode.boards import Boards
from ledger.sources.gpumode.problems import BoardWorkload
from ledger.sources.gpumode.runs import SOURCE
from ledger.sources.gpumode.submissions import NO_SCORE, SubmissionRow, score_items
from ledger.sources.items import Board, Described, Invalid, Item, Located, Result
from ledger.sources.values import Foreign, clip, measured, tidy

PARSER = "gpumode-board/1"
DESCRIBED = Described({"source": SOURCE, "name": "GPU MODE KernelBot"})  # no terms are published
_NOT_FOUND = 10404


class _Board(Foreign):
    name: str
    rankings: dict[str, list[Any] | None]


class _Ranking(SubmissionRow):
    score: Any


def is_board(value: Json) -> bool:
    data = value.get("data", value)
    is_board = isinstance(data, dict) and "name" in data and isinstance(data.get("rankings"), dict)
    return is_board or value.get("code") == _NOT_FOUND


def read(value: Json, boards: Boards, source: str | None) -> Iterator[Located]:
    """`source` is the one that was declared. Places are relative to the response."""
    if str(value.get("code") or 0) != "0":
        said = clip(f"{value['code']}: {value.get('message') or 'no such board'}")
        raise BadInput(f"this is not a board; GPU MODE answered with the error {said}")
    board = validated(_Board, value.get("data", value))
    workload = boards.problem(tidy(board.name)).whole()
    for runner, rows in board.rankings.items():
        group, listed = None, set()
        for number, row in enumerate(rows or ()):
            for item in _items(row, runner, workload):
                if isinstance(item, Result):
                    group = group_of(item.manifest.spec)
                    listed.add(item.external_id or "")
                yield f"rankings.{clip(runner, 100)}[{number}]", item
        if group:
            yield "", Board(source or SOURCE, group, frozenset(listed))


def _items(row: Any, runner: str, workload: BoardWorkload) -> list[Item]:
    try:
        ranking = validated(_Ranking, row)
        if not (score := measured(ranking.score)):
            return [NO_SCORE]
        entry = ranking.entry(PARSER, runner, score, names_runner=True)
        return list(score_items(ranking, entry, workload))
    except BadInput as error:
        return [Invalid(str(error))]
