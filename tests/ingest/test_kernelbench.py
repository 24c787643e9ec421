"""KernelBench's results and baselines."""

import json

import pytest

from ledger import BadInput
from tests.support import run_document, runs, write_lines
from tests.support.benchmarks import DATE, audited, declaring, sample, saved, specs, statistics


def ingest(book, name, document, version="v0.1", **constants):
    constants = {"implementation": name, "observed_at": DATE} | constants
    declared = declaring({"harness_version": version}, **constants)
    return book.ingest(saved(f"{name}.json", document), declared=declared, skip_invalid=True)


def group_count(book):
    return len({(spec["workloadDigest"], spec["protocolDigest"]) for spec in specs(book)})


def test_samples_meet_their_baseline(book):
    baselines = {"level1": {"19_ReLU.py": statistics(3), "20_Tanh.py": None}}
    assert sum(ingest(book, "eager", baselines).files[0].skipped.values()) == 1
    ingest(book, "new", {"19": [sample(2.5), sample(4, sample_id=1)]}, operation="1")
    ingest(book, "old", {"19": sample(3.5)}, operation="level1")
    ranked = [(run.rank, run.value) for run in runs(book)]
    assert ranked == [(1, 2_500_000), (2, 3_000_000), (3, 3_500_000), (4, 4_000_000)]
    assert audited(book) == (4, 0, 0, 0)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"version": None, "operation": "1"}, {"version": None, "operation": "1"}),
        ({"version": "v0", "operation": "1"}, {"operation": "1"}),
        ({"operation": "1"}, {"operation": "2"}),
        ({}, {}),
        ({"operation": "1", "mode": "fp16"}, {"operation": "1", "mode": "fp32"}),
    ],
)
def test_what_may_be_another_problem_shares_no_group(book, first, second):
    ingest(book, "a", {"19": [sample(2.5)]}, **first)
    ingest(book, "b", {"19": [sample(3.5)]}, **second)
    assert group_count(book) == 2
    assert audited(book) == (2, 0, 0, 0)


def test_failures_are_kept_without_their_texts(book):
    secret = "/home/someone/kernel.cu on node17"
    failures = {
        "compile_error": sample(-1, False, False, compilation_error=secret),
        "runtime_error": sample(-1, False, False, cuda_error=secret),
        "resource_exceeded": sample(-1, True, False, runtime_error="CUDA out of memory"),
        "timeout": sample(-1, False, False, error="Evaluation timed out"),
        "incorrect_shape": sample(-1, True, False, correctness_issue="Output shape mismatch"),
        "incorrect_numerical": sample(1, True, False, correctness_issue="Output mismatch"),
        "passed": sample(-1),
    }
    ingest(book, "model", {str(n): [each] for n, each in enumerate(failures.values())})
    assert sorted(spec["status"] for spec in specs(book)) == sorted(failures)
    assert not any("timing" in spec for spec in specs(book))
    signed = json.dumps([entry.body for entry in book.view().log()])
    assert "Tesla T4" in signed and "someone" not in signed and "node17" not in signed


def test_only_the_figure_1_flags_an_excessive_speedup(book):
    documents = [
        run_document(n, sourceNative={"source": "own", "metrics": {"excessive_speedup": figure}})
        for n, figure in enumerate([1, 0, 1.5, 10], start=1)
    ]
    book.ingest(write_lines("runs.jsonl", documents))
    assert [run.value for run in runs(book, flag="excessive_speedup")] == [1]


def test_an_excessive_speedup_is_flagged(book, kledger):
    ingest(book, "model", {"1": [sample(excessive_speedup=True)], "2": [sample(7)]})
    [run] = runs(book, flag="excessive_speedup")
    assert run.value == 2_500_000
    assert "ten times as fast" in kledger("show", run.digest).out


def test_bad_rows_are_named(book):
    document = {"1": [sample(), {"runtime": 1}], "2": [], "total": sample()}
    [file] = ingest(book, "model", document).files
    assert (file.new, sum(file.skipped.values())) == (1, 1)
    assert [refusal.row for refusal in file.refused] == ["problem 1, item 2", "problem total"]


def test_one_message_says_what_to_type(book, kledger):
    path = saved("runs/keyed.json", {"1": [{"ok": True, "runtime": 2.5}], "2": [sample(-1, False)]})
    wanted = "--constant implementation=MODEL --constant observed_at=YYYY-MM-DD --gpu NAME"
    assert kledger("ingest", path, code=2).err.count(wanted) == 1
    assert "passed over" in kledger("ingest", "runs", code=2).err
    typed = wanted.replace("YYYY-MM-DD", DATE).split()
    report = kledger.json("ingest", path, *typed, "--constant", "metric=speed")
    assert (
        report["new"] == 2 and "no use for --constant metric" in report["files"][0]["notices"][-1]
    )
    assert "unknown field 'level'" in kledger("ingest", path, "--constant", "level=1", code=2).err


def test_times_are_never_in_another_unit(book):
    with pytest.raises(BadInput, match="are in ms"):
        ingest(book, "model", {"1": [sample()]}, unit="us")


@pytest.mark.parametrize(
    ("name", "passed", "failed"),
    [("public/kernelbench/eval-a100-level1.json", 29, 67), ("cases/keyed-rows.json", 2, 1)],
)
def test_real_results(book, shared, name, passed, failed):
    declared = declaring({"gpu": "A100"}, implementation="model", observed_at=DATE)
    book.ingest(shared / name, declared=declared)
    timed = ["timing" in spec for spec in specs(book)]
    assert (timed.count(True), timed.count(False)) == (passed, failed)


@pytest.mark.parametrize("first", [{"version": None}, {}, {"version": None, "operation": "1"}])
def test_declaring_the_problem_set_supersedes_the_same_rows_without_it(book, first):
    document = {"1": [sample(2.5)], "2": [sample(-1, False)]}
    ingest(book, "model", document, **first)
    ingest(book, "model", {"1": [sample(7)]}, **first)
    ingest(book, "model", document, operation="1", observed_at="2026-06-01")
    ingest(book, "model", document, **first)
    assert len(list(book.view().log(type="run-superseded"))) == 2
    assert sorted(run.value for run in runs(book) if run.rank) == [2_500_000, 7_000_000]
    assert audited(book) == (5, 0, 0, 0)


def test_a_file_with_no_version_says_that_growing_repeats_its_results(book):
    ingest(book, "model", {"1": [sample()]}, version=None)
    [file] = ingest(book, "model", {"1": [sample()], "2": [sample(7)]}, version=None).files
    assert file.new == 2 and "adds all of its results again" in file.notices[0]
