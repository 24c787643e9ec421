"""Reruns from files other than traces."""

import tomllib
from pathlib import Path

import pytest

from ledger import BadInput, Declared
from tests.ingest.test_table_cases import CASES
from tests.support import gpumode, granted, run_document, runs, write_lines

SCAN = tomllib.loads((CASES / "scan.toml").read_text())


def table(name, rows, day, source=None, **constants):
    Path(name).write_text("kernel,variant,size,time_ms,status\n" + "\n".join(rows))
    constants = SCAN["constants"] | {"observed_at": f"2026-03-{day:02}"} | constants
    mapping = {"columns": SCAN["columns"] | {"status": "status"}, "constants": constants}
    return {"declared": Declared(mapping=mapping, source=source)}


@pytest.fixture
def runner(book):
    with granted(book, "runner", "lab") as ledger:
        yield ledger


@pytest.mark.parametrize("unit", ["ms", "GB/s"])
def test_a_table_reruns_a_table_by_name(book, runner, unit):
    claims = [f"scan,{name},8,10,ok" for name in "abc"]
    book.ingest("claim.csv", **table("claim.csv", claims, 1, unit=unit))
    ours = ["scan,a,8,10.1,ok", "scan,b,8,,wrong", "scan,c,16,10,ok", "scan,d,8,10,ok"]
    declared = table("ours.csv", ours, 2, unit=unit)
    agrees, fails, other_size, stranger = runner.rerun("ours.csv", **declared).lines
    assert (agrees.outcome, agrees.verdict, agrees.matched_by) == ("appended", "agrees", "name")
    assert (fails.outcome, fails.status) == ("appended", "incorrect_numerical")
    assert [run.solution for run in runs(book, flag="contested")] == ["b"]
    assert (other_size.outcome, stranger.outcome) == ("unmatched", "unmatched")
    assert stranger.note.startswith("solution differs")
    assert runner.rerun("ours.csv", **declared).appended == 0
    book.audit(sources=True)


def test_the_claims_own_table_is_no_rerun(book, runner):
    declared = table("claim.csv", ["scan,a,8,10,ok"], 1)
    book.ingest("claim.csv", **declared)
    assert [line.outcome for line in runner.rerun("claim.csv", **declared).lines] == ["refused"]


def test_another_source_is_named_as_the_difference(book, kledger):
    book.ingest("claim.csv", **table("claim.csv", ["scan,a,8,10,ok"], 1, source="their-lab"))
    table("ours.csv", ["scan,a,8,10,ok"], 2)
    words = "rerun", "ours.csv", "--mapping", CASES / "scan.toml", "--dry-run"
    words += "--constant", "observed_at=2026-03-02"
    assert "a table's harness is its --source" in kledger(*words, code=2).out
    assert "matched by name alone" in kledger(*words, "--source", "their-lab").out


def test_an_invalid_row_stops_the_file(book, runner):
    book.ingest("claim.csv", **table("claim.csv", ["scan,a,8,10,ok"], 1))
    declared = table("ours.csv", ["scan,a,8,10,ok", "scan,a,8,1.2.3,ok"], 2)
    with pytest.raises(BadInput, match=r"ours\.csv: line 3: value"):
        runner.rerun("ours.csv", **declared)


def test_a_manifest_reruns_a_manifest(book, runner):
    book.ingest(write_lines("claim.json", [run_document(1000)]))
    ours = write_lines("ours.json", [run_document(1010, day=2), run_document(9, day=2, workload=2)])
    same, other = runner.rerun(ours).lines
    assert (same.verdict, same.matched_by, other.outcome) == ("agrees", "name", "unmatched")


@pytest.mark.parametrize(("submission", "outcome"), [(7, "appended"), (8, "unmatched")])
def test_a_harnesss_output_reruns_the_submission_that_it_names(book, runner, submission, outcome):
    rows = gpumode.saved("rows.json", gpumode.page(gpumode.per_case_row()))
    book.ingest([gpumode.problem_file(), rows], declared=constants(operation=gpumode.BOARD))
    log = gpumode.harness_log((2010.5, 8010.25)) | {"check": "pass"}
    Path("out.txt").write_text("".join(f"{key}: {value}\n" for key, value in log.items()))
    declared = constants(
        operation=gpumode.BOARD,
        implementation=f"submission-{submission}",
        gpu="MI300",
        observed_at="2026-07-01",
    )
    cases = runner.rerun("out.txt", declared=declared).lines[:2]
    assert [line.outcome for line in cases] == [outcome] * 2
    assert "source" not in {line.matched_by for line in cases}


def constants(**given):
    return Declared(mapping={"constants": given})
