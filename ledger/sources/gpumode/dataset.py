"""The KernelBot dataset: pages of the dataset server, and its rows as people save them.

A flat row has a submission's score. A per-case row has the harness's whole log, and gives a run
for each case.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

from ledger.base.canonical import Json, present
from ledger.base.errors import BadInput
from ledger.base.model import validated
from ledger.base.strict import load_json
from ledger.sources.constants import Constants
from ledger.sources.gpumode import naming
from ledger.sources.gpumode.boards import Boards, is_listing
from ledger.sources.gpumode.cases import UNTIMED, MeasuredCase, case_of, fields_by_case
from ledger.sources.gpumode.conditions import case_protocol, runner_named
from ledger.sources.gpumode.problems import BoardWorkload
from ledger.sources.gpumode.runs import SOURCE, BoardEntry, as_own_problem, caveats
from ledger.sources.gpumode.submissions import NO_SCORE, SubmissionRow, score_items
from ledger.sources.items import Described, Invalid, Item, Located, Notice, Result, Skipped
from ledger.sources.values import Foreign, clip, measured, tidy

PARSER = "gpumode-dataset/1"
DESCRIBED = Described(
    {
        "source": SOURCE,
        "name": "GPU MODE KernelBot",
        "url": "https://huggingface.co/datasets/GPUMODE/kernelbot-data",
        "licence": "June 9 Researcher Reciprocity License v1.0",
        "credit": "GPU Mode and the KernelBot dataset",
    }
)
_PER_CASE_KEYS = {"run_mode", "run_passed", "run_result"}
_OWN_KEYS = {"submission_id", "submission_time", "problem_name", "runner", *_PER_CASE_KEYS}
_PARTIAL = Notice("the dataset server searched only part of the table, so rows may be missing")
_NO_CODE = Notice(
    "rows without their code are provisional: the same row with its code, or KernelIndex's "
    "export, takes their place"
)
_SECOND_RUN = Skipped(
    "further ranked runs of a submission on one runner; each also runs with a secret seed, "
    "and the first in the file is taken"
)


class _DatasetRow(SubmissionRow):
    leaderboard_id: int | None = None
    problem_name: str | None = None


class _FlatRow(_DatasetRow):
    mode: str | None
    passed: bool | None
    score: Any = None
    runner: str | None = None
    secret: bool | None = None


class _System(Foreign):
    gpu: str | None = None
    torch: Any = None
    platform: Any = None


class _PerCaseRow(_DatasetRow):
    run_mode: str | None
    run_passed: bool | None
    run_score: Any = None
    run_result: Any
    run_system_info: _System | None = None
    run_secret: bool | None = None


def is_dataset(value: Json) -> bool:
    if isinstance(rows := value.get("rows"), list):
        is_empty_page = not rows and "num_rows_total" in value
        return is_empty_page or any(_is_row(_unwrapped(row)) for row in rows)
    return _is_row(_unwrapped(value))


def _unwrapped(value: Any) -> Any:
    """A page has each row inside `{row, truncated_cells}`."""
    return value.get("row", value) if isinstance(value, dict) else None


def _is_row(row: Any) -> bool:
    if not isinstance(row, dict):
        return False
    # Three are enough, so that a row that lacks one is refused by name.
    return len(row.keys() & _OWN_KEYS) >= 3 or is_listing(row)


class DatasetReader:
    """Reads the pages and rows of one file."""

    def __init__(self, boards: Boards, constants: Constants) -> None:
        self._boards, self._constants = boards, constants
        self._by_submissions: dict[int, str] = {}  # the boards that held submissions name, by id
        self._scores: dict[tuple[int, str, str], float] = {}  # by submission, board and runner

    def look_ahead(self, value: Any) -> None:
        """One submission that the ledger holds names the board of all rows with its board's id."""
        rows = value.get("rows") if isinstance(value, dict) else None
        for row in map(_unwrapped, rows if isinstance(rows, list) else [value]):
            match row:
                case {"leaderboard_id": int(board_id), "submission_id": int(id_), "run_result": _}:
                    if board_id in self._by_submissions or self._boards.listing(board_id):
                        continue
                    if board := self._boards.of_submission(id_):
                        self._by_submissions[board_id] = board

    def read(self, value: Json) -> Iterator[Located]:
        """Places are relative to the page or row."""
        self.look_ahead(value)
        if not isinstance(rows := value.get("rows"), list):
            yield from self._read_row("", value)
            return
        if value.get("partial") is True:
            yield "", _PARTIAL
        for number, row in enumerate(rows):
            yield from self._read_row(f"rows[{number}]", row)

    def _read_row(self, place: str, wrapped: Any) -> list[Located]:
        """All of a row's runs, or none."""
        try:
            found = list(self._items(wrapped))
        except BadInput as error:
            return [(place, Invalid(str(error)))]
        return [(", ".join(filter(None, (place, inner))), item) for inner, item in found]

    def _items(self, wrapped: Any) -> Iterator[Located]:
        if not isinstance(row := _unwrapped(wrapped), dict):
            raise BadInput("expected an object")
        if is_listing(row):
            yield from (("", item) for item in self._boards.read_listing(row))
            return
        cut = wrapped.get("truncated_cells")
        cut = cut if isinstance(cut, list) else []
        for cell in ("run_result", "run_system_info", "problem_name", "runner"):
            if cell in cut:
                raise BadInput(f"the dataset server cut {cell} short; ask it for fewer rows")
        if "code" in cut or "file_name" in cut:
            row = row | {"code": None}
        if row.keys() & _PER_CASE_KEYS:
            yield from self._per_case(validated(_PerCaseRow, self._filled(_unpacked(row), "run_")))
        else:
            yield from (
                ("", item) for item in self._flat(validated(_FlatRow, self._filled(row, "")))
            )

    def _filled(self, row: Json, prefix: str) -> Json:
        """Whoever asked the server for ranked rows that passed may not have saved those columns."""
        mode, passed = f"{prefix}mode", f"{prefix}passed"
        if mode in row and passed in row:
            return row
        declared = present(
            **{mode: self._constants.get("mode")},
            **{passed: self._constants.get("status") == "passed" or None},
        )
        for column, constant in ((mode, "mode=leaderboard"), (passed, "status=passed")):
            if column not in row and column not in declared:
                raise BadInput(
                    f"it has no {column}; add --constant {constant} if that is true of these rows"
                )
        return declared | row

    def _flat(self, row: _FlatRow) -> Iterator[Item]:
        score = _ranked_score(row, row.mode, row.passed, row.secret, row.score)
        if isinstance(score, Skipped):
            yield score
            return
        board, runner = self._names_of(row)[0], self._runner(row, row.runner)
        if self._is_second_run(row, board, runner, score):
            yield _SECOND_RUN
            return
        entry = row.entry(PARSER, runner, score, names_runner=True)
        yield from score_items(row, entry, self._boards.problem(board).whole())
        if entry.provisional:
            yield _NO_CODE

    def _per_case(self, row: _PerCaseRow) -> Iterator[Located]:
        score = _ranked_score(row, row.run_mode, row.run_passed, row.run_secret, row.run_score)
        if isinstance(score, Skipped):
            yield "", score
            return
        system = row.run_system_info or _System()
        names, runner = self._names_of(row), self._runner(row, system.gpu)
        if not isinstance(row.run_result, dict):
            raise BadInput("run_result: expected the harness's log, as an object")
        if self._is_second_run(row, names[0], runner, score):
            yield "", _SECOND_RUN
            return
        entry = row.entry(PARSER, runner, score, names_runner=False)
        software = {"torch": system.torch, "platform": system.platform}
        entry.labels = {name: clip(str(value)) for name, value in software.items() if value}
        notices = [_NO_CODE] if entry.provisional else []
        if not (cases := fields_by_case(row.run_result)):
            yield "", Skipped("rows whose log has no cases")
        for number, fields in cases.items():
            case = case_of(number, fields)
            if isinstance(case, Skipped) or case.failure:
                yield f"case {number}", UNTIMED
                continue
            workload = self._boards.problem(names[0]).case(case.spec)
            result = _case_run(row, entry, workload, case)
            result.with_less_known = partial(self._other_readings, row, entry, names, case)
            yield f"case {number}", result
            notices += [*workload.notices(), *map(Notice, caveats(workload, case))]
        if len(cases) < (measured(row.run_result.get("benchmark-count")) or 0):
            notices.append(Notice("some rows hold fewer cases than their benchmark-count"))
        yield from (("", notice) for notice in dict.fromkeys(notices))

    def _other_readings(
        self, row: _DatasetRow, entry: BoardEntry, names: list[str], case: MeasuredCase
    ) -> Iterator[Result]:
        for board in names:
            for workload in (
                self._boards.problem(board).case(case.spec),
                as_own_problem(board, case),
            ):
                yield _case_run(row, entry, workload, case)

    def _names_of(self, row: _DatasetRow) -> list[str]:
        """The name of the row's board, and then those that it would have if less were known."""
        if row.problem_name:
            return [tidy(row.problem_name)]
        declared = self._constants.get("operation")
        if row.leaderboard_id is None:
            if not declared:
                raise BadInput("it does not name its board; add --constant operation=BOARD")
            return [declared]
        listing = self._boards.listing(row.leaderboard_id)
        names = (
            listing.board if listing else None,
            declared,
            self._by_submissions.get(row.leaderboard_id),
            naming.unnamed_board(row.leaderboard_id),
        )
        return [name for name in names if name]

    def _runner(self, row: _DatasetRow, stated: str | None) -> str:
        if stated:
            return stated
        if declared := self._constants.get("gpu"):
            return runner_named(declared)
        if (listing := self._boards.listing(row.leaderboard_id)) and listing.runner:
            return listing.runner
        raise BadInput("it does not name its GPU; add --gpu RUNNER, such as --gpu MI300")

    def _is_second_run(self, row: _DatasetRow, board: str, runner: str, score: float) -> bool:
        """The same row twice is no second run. It may be that only one of them has its code."""
        first = self._scores.setdefault((row.submission_id, board, runner), score)
        return first != score and not row.is_hacked


def _case_run(
    row: _DatasetRow, entry: BoardEntry, workload: BoardWorkload, case: MeasuredCase
) -> Result:
    # KernelIndex keeps no standard error, even where the deviation is missing.
    return row.judged(entry.case_run(workload, case_protocol(), case._replace(standard_error=None)))


def _ranked_score(
    row: _DatasetRow, mode: str | None, passed: bool | None, secret: bool | None, score: Any
) -> float | Skipped:
    if mode != "leaderboard":
        return Skipped("rows of test, benchmark or profile runs; only the ranked run counts")
    if secret:
        return Skipped("runs with the secret seed; only the public one counts")
    if not passed and not row.is_hacked:
        return Skipped("rows that did not pass")
    return measured(score) or NO_SCORE


def _unpacked(row: Json) -> Json:
    """Tools save a nested cell as JSON text, or a map as a list of pairs."""
    cells: Json = {}
    for name in ("run_result", "run_system_info"):
        cell = row.get(name)
        if isinstance(cell, str):
            try:
                cell = load_json(cell)
            except BadInput as error:
                raise BadInput(f"{name}: {error}") from None
        if isinstance(cell, list) and all(isinstance(p, list) and len(p) == 2 for p in cell):
            cell = {str(key): value for key, value in cell}
        cells[name] = cell
    return row | cells
