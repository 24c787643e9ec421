"""Leaderboard responses, made up here in the service's shapes."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest

from ledger import BadInput
from tests.support import granted, runs, write_lines

KERNEL = "001_scale"
TENSOR = {"shape": ["n"], "dtype": "bfloat16"}
DETAIL = {
    "name": KERNEL,
    "axes": {"n": {"type": "var"}},
    "inputs": {"x": TENSOR},
    "outputs": {"y": TENSOR},
    "gpu_types": ["B200"],
    "workloads": [{"axes": {"n": n}, "sol_ms": 0.01} for n in (8, 64)],
}
WHERE = {"kernel_name": KERNEL, "gpu_type": "B200", "evaluation_stack_version": "v1.1"}
FIGURES = {
    "username": "a | b",
    "latency_ms": 0.05,
    "sol_score": 0.6,
    "submitted_at": "2026-08-01T10:00:00",
}


def listed(**changes):
    row = {"id": 7, "submission_mode": "release", "status": "COMPLETED", "is_correct": True}
    return {
        "submissions": [row | WHERE | FIGURES | {"finished_at": "2026-08-01T10:05:00"} | changes]
    }


def board(*ids):
    return WHERE | {"rankings": [FIGURES | {"rank": 1, "submission_id": n} for n in ids]}


@pytest.fixture
def load(book):
    names = itertools.count()

    def load(*responses, ledger=book):
        return ledger.ingest([write_lines(f"{next(names)}.json", [{"data": r}]) for r in responses])

    return load


def standing(book):
    return [run.value for run in runs(book, status="eligible")]


def test_the_detail_may_come_last_but_must_come(book, load):
    with pytest.raises(BadInput, match="ingest that kernel's detail"):
        load(listed())
    assert load(listed(), DETAIL).new == 1
    assert standing(book) == [50_000]


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"status": "PENDING_RESULT"}, "pending"),
        ({"is_correct": None}, "pending"),
        ({"submission_mode": "private"}, "private"),
        ({"type": "collection"}, "collection"),
    ],
)
def test_rows_that_are_not_results_are_counted(book, load, changes, reason):
    [(said, count)] = load(DETAIL, listed(**changes)).files[-1].skipped.items()
    assert (reason in said, count, runs(book)) == (True, 1, [])


@pytest.mark.parametrize("order", [1, -1])
def test_the_later_observation_stands_whichever_came_first(book, load, order):
    load(DETAIL)
    states = [listed(), listed(latency_ms=0.07, finished_at="2026-08-02T10:00:00")]
    with granted(book, "importer", "bot") as importer:
        for state in states[::order]:
            load(state, ledger=importer)
    assert standing(book) == [70_000]
    assert book.view().show("submission/7").value == 70_000
    assert load(states[0]).appended == 0
    assert book.audit().ok


def test_a_successor_inherits_a_retraction_and_open_disputes(book, load):
    load(DETAIL, listed())
    book.retract("submission/7", "Exploit")
    book.dispute("submission/7", "other", "Whose is it?")
    load(listed(latency_ms=0.04, finished_at="2026-08-02T10:00:00"))
    run = book.view().show("submission/7")
    assert (run.value, run.reasons, run.flags) == (40_000, ["RETRACTED"], ["disputed"])


@pytest.mark.parametrize("order", [1, -1])
def test_a_list_row_outranks_a_board_row_of_the_same_value(book, load, order):
    load(DETAIL)
    for response in [board(7), listed()][::order]:
        load(response)
    [run] = runs(book, status="eligible")
    assert run.observed_at == "2026-08-01T10:05:00.000Z"


def test_a_run_missing_from_a_newer_board_is_reported_and_stands(book, load):
    load(DETAIL, board(7, 8))
    assert load(board(7)).absent == ["submission/8"]
    assert len(standing(book)) == 2


def test_a_disqualification_retracts_once(book, load):
    load(DETAIL, listed())
    load(caught := listed(is_disqualified=True, disqualification_reason="Cached output"))
    assert "Cached output" in book.view().show("submission/7").explanations[1].text
    book.reinstate("submission/7", "They were wrong")
    assert load(caught).appended == 0
    assert standing(book) == [50_000]


def test_stack_versions_never_share_a_group(book, load):
    load(DETAIL, listed(), listed(id=8, evaluation_stack_version="v1.0"))
    assert [run.rank for run in runs(book)] == [1, 1]
    difference = book.view().compare("submission/7", "submission/8").difference
    assert (difference.field, difference.values) == ("protocol.harness.version", ["v1.1", "v1.0"])


def test_a_run_below_the_bound_is_flagged_and_still_ranked(book, load):
    load(DETAIL, listed(), listed(id=8, latency_ms=0.009))
    assert [(run.rank, run.flags) for run in runs(book)] == [(1, ["faster_than_bound"]), (2, [])]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "changes",
    [
        {"is_disqualified": True, "latency_ms": None},
        {"is_disqualified": True, "is_correct": False},
        {"is_correct": False, "latency_ms": None, "finished_at": "2026-08-02T10:00:00"},
    ],
)
def test_a_result_that_fell_never_ranks_in_any_order(book, load, changes, order):
    load(DETAIL)
    for state in [listed(), listed(**changes)][::order]:
        load(state)
    assert standing(book) == []
    assert not book.view().show("submission/7").eligible
    assert book.audit().ok


@pytest.mark.parametrize(
    "changes", [{"submission_mode": "private"}, {"status": "FAILED", "is_correct": None}]
)
def test_a_disqualified_row_that_is_no_result_only_corrects(book, load, changes):
    load(DETAIL, caught := listed(is_disqualified=True, **changes))
    assert runs(book) == []
    load(listed())
    load(caught)
    assert standing(book) == []


def test_ingests_at_the_same_time_take_turns(book, load):
    load(DETAIL)
    states = [
        listed(latency_ms=day / 100, finished_at=f"2026-08-0{day}T10:00:00") for day in range(2, 6)
    ]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(load, states))
    assert standing(book) == [50_000]
