"""GPU MODE's dataset rows and live boards."""

import itertools
import json
from hashlib import sha256

import pytest

from ledger import BadInput, Declared
from ledger.base import limits
from ledger.sources.inputs import Input
from tests.support import runs, write_lines
from tests.support.gpumode import (
    BOARD,
    CODE,
    LISTING,
    audited,
    flat_row,
    harness_log,
    live_board,
    page,
    per_case_row,
    problem_file,
    saved,
    standing,
)

ALL = [4e-6, 2001, 8000]  # a score in seconds, and two cases in nanoseconds, rounded half up


def notices(report):
    return " ".join(notice for file in report.files for notice in file.notices)


def manifest(book, kind):
    found = [event.body["manifest"] for event in book.view().log(type="registered")]
    return next(each["spec"] for each in found if each["kind"] == kind)


def test_both_shapes_under_the_boards_problem(book):
    rows = saved("a.json", page(flat_row(), per_case_row()))
    report = book.ingest([rows, saved("b.json", page(LISTING)), problem_file()])
    assert (report.new, notices(report)) == (3, "")
    assert standing(book) == ALL
    assert manifest(book, "ImplementationRevision")["source"] == {
        "contentDigest": "sha256:" + sha256(CODE.encode()).hexdigest(),
        "fileName": "submission.py",
        "sizeBytes": len(CODE) + 1,
    }
    assert {run.project for run in runs(book)} == {"ada", "KernelBot user 44"}
    assert audited(book) == (3, 0, 0, 0)


def test_rows_as_people_save_them_are_the_same_runs(book):
    rows = [LISTING, flat_row(), per_case_row()]
    book.ingest(saved("page.json", page(*rows)))
    as_text = per_case_row(run_result=json.dumps(harness_log()), leaderboard_id=12.0)
    as_pairs = per_case_row(run_result=list(harness_log().items()), submission_time=1780427676811)
    for file in (
        saved("array.json", rows),
        saved("wrapped.json", page(*rows)["rows"]),
        write_lines("rows.jsonl", rows),
        write_lines("pages.jsonl", map(page, rows)),
        write_lines("text.jsonl", [flat_row(user_id="44"), as_text]),
        write_lines("pairs.jsonl", [flat_row(), as_pairs]),
    ):
        planned = book.ingest(file, declared=Declared(timezone="Asia/Tokyo"))
        assert (planned.known, planned.appended) == (3, 0)


STEPS = {
    "bare": lambda: saved("bare.json", page(flat_row(code=None), per_case_row(code=None))),
    "coded": lambda: saved("coded.json", page(flat_row(), per_case_row())),
    "names": lambda: saved("names.json", page(LISTING)),
    "problem": problem_file,
}


@pytest.mark.parametrize("order", list(itertools.permutations(STEPS))[::5], ids="-".join)
def test_no_result_stands_twice_in_any_order(book, order):
    for step in (*order, "bare", "coded"):
        report = book.ingest(STEPS[step]())
        assert standing(book) in ([], ALL)
        assert "both sets" not in notices(report)
    for run in runs(book, status="eligible"):
        assert "own problem" not in run.title
        assert not book.view().show(run.digest).ingests[0].provisional
    assert audited(book) == (len(runs(book)), 0, 0, 0)
    assert book.ingest([STEPS["bare"](), STEPS["coded"]()]).appended == 0


def test_an_unknown_board_is_said_and_never_guessed(book):
    book.ingest(problem_file())
    report = book.ingest(saved("a.json", [flat_row(problem_name="qr"), per_case_row()]))
    assert "runs of qr go under a problem of their own" in notices(report)
    assert "leaderboards table, or add --constant operation=BOARD" in notices(report)
    named = Declared(mapping={"constants": {"operation": BOARD}})
    assert book.ingest("a.json", declared=named).new == 2
    assert standing(book) == ALL
    # A submission that the ledger holds names the board of the rows beside it.
    later = saved("b.json", [per_case_row(submission_id=8), per_case_row()])
    assert notices(book.ingest(later)) == ""
    assert audited(book) == (7, 0, 0, 0)


def test_words_and_lists_in_a_spec_keep_cases_apart(book):
    specs = ["n: 256; mask: True", "n: 256; mask: False", "n: [1, 2]", "n: [1,2]", "n: [2, 1]"]
    rows = [
        per_case_row(submission_id=n, run_result={"benchmark.0.spec": spec, "benchmark.0.mean": 9})
        for n, spec in enumerate(specs)
    ]
    report = book.ingest([problem_file(), saved("a.json", [LISTING, *rows])])
    assert "has no place for mask" in notices(report)
    assert len({run.group for run in runs(book)}) == 4


def test_every_row_is_a_run_a_skip_or_a_refusal(book):
    changes = [
        {},
        {"score": 4.02e-6},  # the same submission again
        {"runner": "H100"},
        {"mode": "benchmark"},
        {"passed": False},
        {"secret": True},
        {"score": 0},
        {"score": None},
        {"submission_id": 9, "status": "hacked"},
        {"submission_id": 10, "submission_time": "soon"},
        {"submission_id": 11, "runner": None},
    ]
    rows = page(*(flat_row(**each) for each in changes), 5) | {"partial": True}
    [file] = book.ingest(saved("a.json", rows), skip_invalid=True).files
    assert (file.new, sorted(file.skipped.values())) == (2, [1, 1, 1, 1, 1, 2])
    assert [(each.row, each.cause[:27]) for each in file.refused] == [
        ("rows[9]", "'soon' is not a date; write"),
        ("rows[10]", "it does not name its GPU; a"),
        ("rows[11]", "expected an object"),
    ]
    assert "rows may be missing" in file.notices[0]
    assert standing(book) == [4e-6, 4e-6]


def test_cells_that_the_server_cut_short(book):
    report = book.ingest(saved("a.json", page(flat_row(code=CODE[:9]), cut=["code"])))
    assert "provisional" in notices(report)
    assert "source" not in manifest(book, "ImplementationRevision")
    with pytest.raises(BadInput, match=r"rows\[0\]: the dataset server cut run_result short"):
        book.ingest(saved("b.json", page(per_case_row(run_result='{"ben'), cut=["run_result"])))


def test_null_keys_are_left_out_and_the_board_gives_the_gpu(book):
    nulls = dict.fromkeys(["benchmark.0.best", "benchmark.0.worst", "benchmark.2.mean"])
    log = harness_log() | nulls | {"benchmark.0.runs": "3"}
    row = per_case_row(run_result=log, run_system_info=None)
    assert "3 samples or fewer" in notices(book.ingest(saved("a.json", [LISTING, row])))
    first = book.view().show(min(runs(book), key=lambda run: run.value).digest)
    assert first.manifest["spec"]["timing"]["latencyNs"] == {"mean": 2001}
    assert first.gpu == "AMD Instinct MI300X"


def test_a_changed_score_supersedes_and_a_hack_retracts(book):
    book.ingest(saved("a.json", [flat_row()]))
    book.ingest(saved("b.json", [flat_row(score=5e-6)]))
    assert standing(book) == [5e-6]
    book.ingest(saved("c.json", [flat_row(score=5e-6, status="hacked", code=None)]))
    assert standing(book) == []


def test_a_live_board_is_provisional_and_reports_who_left(book):
    assert book.ingest([saved("a.json", live_board(7, 8)), problem_file()]).new == 2
    assert book.ingest(saved("rows.json", [flat_row()])).new == 1
    report = book.ingest(saved("b.json", live_board(7)))
    assert (report.known, report.absent) == (1, ["submission/8"])
    assert standing(book) == [4e-6, 4e-6]
    assert audited(book) == (3, 0, 0, 0)
    with pytest.raises(BadInput, match="error 10404: gone"):
        book.ingest(saved("c.json", {"code": 10404, "data": None, "message": "gone"}))


def test_a_last_empty_page_is_no_error(book):
    assert book.ingest(saved("a.json", page())).appended == 0


def test_rows_with_a_tables_mapping_are_still_a_table(book):
    columns = {"operation": "problem_name", "implementation": "user_name", "value": "score"}
    columns |= {"gpu": "runner", "observed_at": "submission_time"}
    mapping = {"columns": columns, "constants": {"unit": "s"}}
    book.ingest(write_lines("a.jsonl", [flat_row()]), declared=Declared(mapping=mapping))
    [run] = runs(book)
    assert (run.value, book.view().show(run.digest).ingests[0].parser) == (4000, "table/1")


def test_an_array_is_read_a_row_at_a_time(book, monkeypatch):
    monkeypatch.setattr(limits, "DOCUMENT", 3000)
    monkeypatch.setattr(Input.text, "__defaults__", (3000,))
    rows = saved("a.json", [flat_row(submission_id=n) for n in range(20)])
    assert rows.stat().st_size > 3000
    assert book.ingest(rows, dry_run=True).new == 20


def test_a_runs_page_says_what_its_labels_do_not(book, kledger):
    book.ingest(saved("a.json", [flat_row(problem_name="sort_v2", code=None)]))
    shown = " ".join(kledger("show", runs(book)[0].digest).out.split())
    for words in ("last case alone", "GPU events", "came without its code", "own problem"):
        assert words in shown


def test_columns_that_were_not_saved_can_be_declared(book):
    row = {name: cell for name, cell in flat_row().items() if name not in ("mode", "passed")}
    saved("a.json", [row])
    constants = {}
    for field, value in (("mode", "leaderboard"), ("status", "passed")):
        with pytest.raises(BadInput, match=f"add --constant {field}={value}"):
            book.ingest("a.json", declared=Declared(mapping={"constants": constants}))
        constants[field] = value
    assert book.ingest("a.json", declared=Declared(mapping={"constants": constants})).new == 1
