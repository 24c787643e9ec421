"""The output of GPU MODE's harness, and the reports that people save."""

import json
from pathlib import Path

import pytest

from ledger import BadInput
from tests.support import granted, runs
from tests.support.gpumode import (
    LISTING,
    audited,
    declared,
    flat_row,
    harness_log,
    per_case_row,
    problem_file,
    saved,
    standing,
)

OUTPUT = "".join(f"{key}: {value}\n" for key, value in harness_log().items()) + "check: pass\n"
CASES = """\
n: 256; seed: 1
 ⏱ 2.50 ± 0.005 µs
 ⚡ 1990 ns 🐌 2.71 µs

n: 1024; seed: 1
 ⏱ 10.0 µs
"""
_BODY = f"""
> ✅ Testing successful

Running on:
* GPU: `AMD Instinct MI300X`
* Torch: `2.8.0`

## ✅ Passed 1/1 tests:
```
✅ n: 128; seed: 5```

## Benchmarks:
```
{CASES.replace("2.50", "2.40")}```

## Ranked Benchmark:
```
{CASES}```
"""
REPORT = f"**MI300 on GitHub ✅ success**{_BODY}"
SECRET = f"**MI300 on GitHub (secret) ✅ success**{_BODY.replace('2.50', '2.51')}"


def test_harness_output_is_ranked_with_the_datasets_runs(book):
    book.ingest([problem_file(), saved("a.json", [LISTING, per_case_row(), flat_row()])])
    report = book.ingest(saved("out.txt", OUTPUT), declared=declared(mode="leaderboard"))
    assert (report.new, report.files[0].notices) == (3, [])
    assert len({run.group for run in runs(book)}) == 3
    assert standing(book)[1] == pytest.approx((2000.5 * 8000.25) ** 0.5 / 1e9)
    book.ingest("out.txt", declared=declared(mode="benchmark", implementation="other"))
    assert len({run.group for run in runs(book)}) == 5


@pytest.mark.parametrize("text", [OUTPUT, CASES], ids=["harness", "report"])
def test_what_is_missing_is_asked_for_at_once(book, kledger, text):
    saved("out.txt", text)
    said = kledger("ingest", "out.txt", "--constant", "operation=qr", code=2).err
    assert "add --constant implementation=NAME --constant observed_at=DATE --gpu RUNNER" in said
    assert "mode=leaderboard" in book.ingest("out.txt", declared=declared()).files[0].notices[0]


@pytest.mark.parametrize("text", [OUTPUT, REPORT], ids=["harness", "report"])
def test_text_moves_to_its_boards_problem(book, text):
    given = declared(mode="leaderboard")
    book.ingest(saved("out.txt", text), declared=given)
    cases = standing(book)
    book.ingest(problem_file())
    assert audited(book) == (2, 0, 0, 0)
    assert book.ingest("out.txt", declared=given).new == 3
    assert standing(book)[1:] == cases
    assert audited(book) == (5, 0, 0, 0)


def test_a_cut_off_run_is_refused_and_the_whole_one_is_taken(book):
    saved("out.txt", OUTPUT[: OUTPUT.index("8000.25") + 2] + "\n" + OUTPUT)
    [file] = book.ingest("out.txt", declared=declared(), skip_invalid=True).files
    assert "cut off: it has 2 of 2 cases, and no line `check" in file.refused[0].cause
    assert standing(book) == [2001, 8000]


def test_a_failed_case_is_kept_unranked_and_gives_no_score(book):
    failure = "benchmark.1.status: fail\nbenchmark.1.error: mismatch at\n(3, 4): 1 2\ncheck: fail\n"
    text = "test-count: 1\ntest.0.status: pass\ncheck: pass\n"
    text += OUTPUT[: OUTPUT.index("benchmark.1.runs")] + failure
    files = [saved("out.txt", text), problem_file()]
    report = book.ingest(files, declared=declared(mode="leaderboard"))
    assert sorted(run.status for run in runs(book)) == ["incorrect_numerical", "passed"]
    assert report.files[1].skipped == {"test cases, which have no times": 1}


@pytest.mark.parametrize(
    "text",
    [
        REPORT + SECRET,
        SECRET + REPORT,
        json.dumps([REPORT, SECRET], ensure_ascii=False),
        json.dumps({"MI300": REPORT, "secret": SECRET}, indent=1),
        "".join(f"# {line}\r\n" for line in (REPORT + SECRET).splitlines()),
    ],
    ids=["plain", "secret first", "client", "escaped", "comment"],
)
def test_only_the_public_ranked_run_of_a_report_counts(book, text):
    report = book.ingest([problem_file(), saved("r.md", text)], declared=declared(gpu=None))
    assert standing(book) == [pytest.approx(5e-6), 2500, 10_000]
    assert sorted(report.files[1].skipped.values()) == [2, 2, 4]
    [first] = [run for run in runs(book) if run.value == 2500]
    spec = book.view().show(first.digest).manifest["spec"]
    assert spec["timing"]["latencyNs"] == {"mean": 2500, "minimum": 1990, "maximum": 2710}
    assert [(m["statistic"], m["value"]) for m in spec["measurements"]] == [("standard_error", 5)]


def test_a_report_that_lacks_a_case_gives_no_score(book):
    text = "## Ranked Benchmark:\n" + CASES[: CASES.index("n: 1024")]
    with pytest.raises(BadInput, match="add --gpu RUNNER"):  # prose is no report's title
        book.ingest(saved("r.txt", "measured on Modal\n" + text), declared=declared(gpu=None))
    report = book.ingest([problem_file(), saved("r.txt", text)], declared=declared())
    assert standing(book) == [2500]
    assert "no score was computed" in report.files[1].notices[0]


def test_a_reports_failures_faults_and_own_gpu(book):
    text = "* GPU: `NVIDIA H100`\n❌ n: 8 failed testing:\n\nRuntimeError: no\n" + CASES
    text += "the big one\n ⏱ 3.00 ms\nn: 9\n ⏱ 3,5 ± 0,1 ms\n"
    [file] = book.ingest(saved("r.txt", text), declared=declared(), skip_invalid=True).files
    assert [each.row for each in file.refused] == ["line 12", "line 14"]
    assert sorted(run.status for run in runs(book)) == ["passed", "passed", "runtime_error"]
    assert {run.gpu for run in runs(book)} == {"NVIDIA H100"}


def test_a_folders_text_is_passed_over_until_it_is_declared(book):
    Path("folder").mkdir()
    saved("folder/out.txt", OUTPUT)
    with pytest.raises(BadInput, match="passed over: the harness's output does not say its"):
        book.ingest("folder")
    assert book.ingest("folder", declared=declared()).new == 2


@pytest.mark.parametrize("text", [OUTPUT, REPORT], ids=["harness", "report"])
def test_text_is_a_rerun_of_the_submission_that_it_names(book, text):
    book.ingest([problem_file(), saved("a.json", [LISTING, per_case_row(), flat_row()])])
    with granted(book, "runner", "bea") as runner:
        for name, outcome in (("submission-8", "unmatched"), ("submission-7", "appended")):
            given = declared(implementation=name, mode="leaderboard")
            ours = saved("out.txt", text.replace("std: 50.0", "std: 51.0"))
            lines = runner.rerun(ours, declared=given).lines
            assert [line.outcome for line in lines] == [outcome] * 3
    verdict = "agrees" if text is OUTPUT else "diverges"
    assert {(line.verdict, line.matched_by) for line in lines} == {(verdict, "name")}
    assert {line.run for line in lines} == {run.digest for run in runs(book)}


def prefixed(prefix, text):
    return "".join(prefix.format(n) + line for n, line in enumerate(text.splitlines(True)))


@pytest.mark.parametrize(
    ("prefix", "text"),
    [
        ("INFO:root:", REPORT),
        ("2026-03-01T10:00:{:02}.1234567Z ", REPORT),
        ("[10:00:{:02}] ", REPORT),
        ("2026-03-01 10:00:{:02},123 - bot.run - INFO - ", REPORT),
        ("[rank0]: [INFO] ", REPORT),
        ("INFO:root:", OUTPUT),
    ],
    ids=range(6),
)
def test_a_logs_prefix_changes_no_run(book, prefix, text):
    assert book.ingest(saved("plain.txt", text), declared=declared()).new == 2
    [file] = book.ingest(saved("ci.log", prefixed(prefix, text)), declared=declared()).files
    assert (file.new, file.known) == (0, 2)


@pytest.mark.parametrize("prefix", ["app:main:", "pid: 12 ", "job 7 at 10:00 | ", "{}: out "])
def test_an_unknown_prefix_is_never_taken_for_a_spec(book, prefix):
    with pytest.raises(BadInput, match="spec"):
        book.ingest(saved("ci.log", prefixed(prefix, CASES)), declared=declared())


MIXED = """\
benchmark-count: 2
benchmark.0.spec: n: 256; seed: 1
⏱ 2.50 ± 0.005 µs
⚡ 1990 ns 🐌 2.71 µs
benchmark.1.spec: n: 1024; seed: 1
"""


def test_the_harnesss_specs_with_a_reports_times(book):
    book.ingest(saved("report.txt", CASES), declared=declared())
    passed = saved("passed.txt", MIXED + "⏱ 10.0 µs\ncheck: pass\n")
    [file] = book.ingest(passed, declared=declared()).files
    assert (file.new, file.known) == (0, 2)
    unexplained = saved("unexplained.txt", MIXED + "⏱ 9.0 µs\ncheck: fail\n")
    assert book.ingest(unexplained, declared=declared()).new == 0
    failure = "benchmark.1.status: fail\nbenchmark.1.error: CUDA error\ncheck: fail\n"
    book.ingest(saved("failed.txt", MIXED + failure), declared=declared())
    assert sorted(run.status for run in runs(book)) == ["passed", "passed", "runtime_error"]
