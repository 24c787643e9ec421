import pytest

from ledger import BadInput
from tests.support import run_document, runs, write_lines


def load(book, *documents):
    book.ingest(write_lines("runs.jsonl", documents))


def interval(value, low, high, **more):
    timing = {
        "primaryStatistic": "median",
        "latencyNs": {"median": value, "confidence95": [low, high]},
    }
    return run_document(value, timing=timing, **more)


def test_ranks_are_dense_and_the_newer_of_a_tie_comes_first(book):
    load(book, run_document(7), run_document(5, day=1), run_document(5, day=2), run_document(0))
    assert [(r.rank, r.observed_at[9]) for r in runs(book)] == [
        (1, "2"),
        (1, "1"),
        (2, "1"),
        (None, "1"),
    ]
    assert [record.observed_at[9] for record in book.view().records()] == ["1"]


def test_overlapping_intervals_tie_with_every_member_unless_a_run_is_source_native(book):
    load(book, interval(10, 8, 12), interval(12, 11, 14), interval(14, 13, 15))
    assert [run.rank for run in runs(book)] == [1, 1, 2]
    load(book, run_document(99, sourceNative={"source": "board"}))
    assert [run.rank for run in runs(book)] == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("unit", "ranks"),
    [("tokens_s", {1: 2, 2: 1}), ("mb", {1: 1, 2: 2}), ("smoots", {1: None, 2: None})],
)
def test_the_unit_says_which_way_is_better(book, unit, ranks):
    documents = [
        run_document(
            v, measurements=[{"metric": "m", "statistic": "mean", "unit": unit, "value": v}]
        )
        for v in ranks
    ]
    for document in documents:
        del document["spec"]["timing"]
    load(book, *documents)
    assert {run.value: run.rank for run in runs(book)} == ranks


def test_records_go_by_observation_and_can_show_fallen_leaders(book):
    load(
        book, *(run_document(value, day=day) for day, value in [(4, 70), (1, 90), (2, 95), (3, 60)])
    )
    assert [r.value for r in book.view().records(history=True)] == [90, 60]
    assert [r.value for r in book.view(observed_before="2026-01-03").records()] == [90]
    book.retract(runs(book)[0].digest, "Wrong")
    assert [(r.value, r.retracted) for r in book.view().records(retracted=True)] == [
        (90, False),
        (60, True),
        (70, False),
    ]


def test_compare_names_a_winner_only_inside_a_group(book):
    load(book, run_document(5), run_document(9), run_document(1, workload=2))
    other, best, second = (run.digest for run in runs(book))
    assert book.view().compare(second, best).winner == best
    across = book.view().compare(best, other)
    assert (across.winner, across.difference.field) == (None, "workload")
    with pytest.raises(BadInput, match="2 to 8"):
        book.view().compare(best, best)
