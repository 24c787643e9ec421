"""Responses of the SOL-ExecBench leaderboard: kernel details, submission lists and boards."""

from collections.abc import Iterator
from typing import Any

from ledger.base.canonical import Json
from ledger.base.errors import BadInput
from ledger.base.model import validated
from ledger.manifests.identity import group_of
from ledger.sources.items import Board, Invalid, Item, Located, Result, Skipped
from ledger.sources.leaderboard.manifests import (
    DESCRIBED,
    SOURCE,
    BoardName,
    KernelDetail,
    LeaderboardRow,
    bound_items,
    conditions_of,
    detail_items,
    problem_named,
    result_of,
)
from ledger.sources.problems import Problems
from ledger.sources.reading import Inside, Reading


def is_response(document: Json) -> bool:
    data = _unwrapped(document)
    if not isinstance(data, dict):
        return False
    has_rows = any(
        isinstance(data.get(key), list) for key in ("submissions", "rankings", "kernels")
    )
    return has_rows or _is_detail(data) or _is_submission(data)


def needs_detail(document: Json) -> bool:
    """A list or board names a problem that a detail further down the file may define."""
    return not _is_detail(_unwrapped(document))


def read(document: Json, reading: Reading) -> Iterator[Inside]:
    for place, item in _items(_unwrapped(document), reading.problems):
        yield Inside(place, item)


def _unwrapped(document: Json) -> Any:
    return document.get("data", document)


def _is_detail(data: Json) -> bool:
    return "workloads" in data and "axes" in data


def _items(data: Json, problems: Problems) -> Iterator[Located]:
    """Places are relative to the response."""
    if data.get("latency_unit", "ms") != "ms":
        raise BadInput(f"latency_unit: expected ms, found {data['latency_unit']!r}")
    if _is_detail(data):
        yield from (("", item) for item in detail_items(validated(KernelDetail, data)))
    elif isinstance(data.get("kernels"), list):
        reason = (
            "entries of a kernel list, which has no results; ingest a kernel's detail and board"
        )
        yield from (("", Skipped(reason)) for _ in data["kernels"])
    elif isinstance(data.get("rankings"), list):
        yield from _board(data, problems)
    else:
        rows = data["submissions"] if isinstance(data.get("submissions"), list) else [data]
        yield from _rows("submissions", rows, {}, problems)


def _is_submission(data: Json) -> bool:
    return {"id", "kernel_name", "submission_mode"} <= data.keys()


def _board(data: Json, problems: Problems) -> Iterator[Located]:
    rows = data["rankings"]
    if "kernel_name" not in data:
        yield from (("", Skipped("rows of a collection board, which has no latency")) for _ in rows)
        return
    where = validated(BoardName, data)
    suite = problem_named(where.kernel_name, problems)[1]
    protocol = conditions_of(where.gpu_type, where.evaluation_stack_version)[0]
    for row in (data.get("sol_entry"), *rows):
        if isinstance(row, dict) and row.get("username") == "SOL Bound" and not row.get("rank"):
            bounds = bound_items(suite, where.gpu_type, row.get("latency_ms"), protocol.digest)
            yield from (("sol_entry", bound) for bound in bounds)
            break
    group, listed = None, set()
    for place, item in _rows("rankings", rows, dict(where), problems):
        if isinstance(item, Result):
            listed.add(item.external_id or "")
            group = group_of(item.manifest.spec) if "timing" in item.manifest.spec else group
        yield place, item
    if group:
        yield "", Board(SOURCE, group, frozenset(listed))


def _rows(field: str, rows: list[Any], shared: Json, problems: Problems) -> Iterator[Located]:
    yield "", DESCRIBED
    for n, row in enumerate(rows):
        item: Item
        try:
            if not isinstance(row, dict):
                raise BadInput("expected an object")
            if (reason := _not_a_result(row)) and not _may_correct(row):
                item = Skipped(reason)
            else:
                given = shared | row
                if reason:  # it may still be pending, with no verdict
                    given["is_correct"] = bool(row.get("is_correct"))
                item = result_of(validated(LeaderboardRow, given), problems)
                item.only_to_correct = reason
        except BadInput as error:
            item = Invalid(str(error))
        yield f"{field}[{n}]", item


def _may_correct(row: Json) -> bool:
    """A result that the ledger has is disqualified even if its row has since gone private."""
    return row.get("is_disqualified") is True and row.get("type", "kernel") == "kernel"


def _not_a_result(row: Json) -> str | None:
    status = str(row.get("status", "COMPLETED")).upper()
    if row.get("is_reference") or ("rank" in row and not row.get("submission_id")):
        return (
            "reference rows (the bound, the baseline, the reference code), which nobody submitted"
        )
    if row.get("type", "kernel") != "kernel":
        return "collection submissions, which have no latency of their own"
    if str(row.get("submission_mode") or "release").lower() != "release":
        return "private submissions"
    if status in ("FAILED", "SYSTEM_ERROR"):
        return "submissions that the service could not evaluate"
    if status != "COMPLETED" or row.get("is_correct", True) is None:
        return "submissions that are still pending"
    return None
