"""A file with no clock of its own is one measurement, whatever date is declared for it."""

import json
from contextlib import nullcontext
from pathlib import Path

import pytest

from ledger import Declared
from projections.model.sameness import same_measurement
from projections.tables.rows import traced_measurement
from tests.evidence.test_repeats import outcomes, unchecked
from tests.evidence.test_rerun_formats import table
from tests.ingest.test_gpumode_text import CASES, OUTPUT
from tests.support import gpumode, granted, run_document, runs
from tests.support.benchmarks import declaring, nvbench, sample, state


def kernelbench_text(value):
    return json.dumps({"1": [sample(value)]})


def nvbench_text(value):
    return json.dumps(nvbench(scan=[state(cold=value / 1000)]))


def table_text(value):
    return f"kernel,variant,size,time_ms,status\nscan,a,8,{value},ok"


def output_text(value):
    return OUTPUT.replace("2000.5", f"{value * 1000}")


def report_text(value):
    return CASES.replace("2.50", f"{value}").replace("10.0 µs", "10.0 ± 0.1 µs\n⚡ 9 µs 🐌 11 µs")


def declared(text_of, day):
    date = f"2026-03-{day:02}"
    if text_of is table_text:
        return table("unused.csv", [], day)["declared"]
    if text_of in (output_text, report_text):
        return gpumode.declared(observed_at=date, mode="leaderboard")
    problems = {"operation": "1", "harness_version": "v1"} if text_of is kernelbench_text else {}
    return declaring(implementation="lib", observed_at=date, **problems)


def saved(text):
    Path("results.txt").write_text(text)
    return "results.txt"


def levels(book):
    return {run.evidence for run in runs(book)}


@pytest.fixture
def runners(book):
    with granted(book, "runner", "a") as a, granted(book, "runner", "b") as b:
        yield a, b


@pytest.mark.parametrize("client", [nullcontext, unchecked])
@pytest.mark.parametrize(
    "text_of", [kernelbench_text, nvbench_text, table_text, output_text, report_text]
)
def test_a_file_counts_once(book, runners, text_of, client):
    """A table's lone value is known by its file. The others are known by their figures too."""
    a, b = runners
    book.ingest(gpumode.problem_file())
    book.ingest(saved(text_of(2.5)), declared=declared(text_of, 1))
    reformatted = "" if text_of is table_text else "\n"
    with client():
        copy = a.rerun(saved(text_of(2.5) + reformatted), declared=declared(text_of, 2))
        assert outcomes(copy) == {"appended" if client is unchecked else "known"}
        assert levels(book) == {"reported"}
        a.rerun(saved(text_of(2.51)), declared=declared(text_of, 3))
        b.rerun(saved(text_of(2.51) + reformatted), declared=declared(text_of, 4))
        assert "verified" in levels(book) and "replicated" not in levels(book)
        b.rerun(saved(text_of(2.52)), declared=declared(text_of, 5))
        assert "replicated" in levels(book)


def test_equal_rows_of_one_file_each_count_but_only_once(book, runners):
    book.ingest("claim.csv", **table("claim.csv", ["scan,a,8,10,ok"], 1))
    ours = table("ours.csv", [], 2)["declared"].mapping
    ours["columns"]["observed_at"] = "day"
    del ours["constants"]["observed_at"]
    rows = "".join(f"scan,a,8,10,ok,2026-03-0{day}\n" for day in (2, 3))
    Path("ours.csv").write_text(f"kernel,variant,size,time_ms,status,day\n{rows}")
    a, _ = runners
    assert a.rerun("ours.csv", declared=Declared(mapping=ours)).appended == 2
    assert [run.tally.of for run in runs(book)] == [2]
    assert a.rerun("ours.csv", **table("unused.csv", [], 9)).appended == 0


@pytest.mark.parametrize("unit", ["ms", "GB/s"])
def test_a_claims_file_confirms_no_other_run(book, runners, unit):
    book.ingest("x.csv", **table("x.csv", ["scan,a,8,10,ok"], 1, unit=unit, mode="x"))
    book.ingest("y.csv", **table("y.csv", ["scan,a,8,10.1,ok"], 1, unit=unit, mode="y"))
    as_the_other = table("unused.csv", [], 2, unit=unit, mode="y")
    assert outcomes(runners[0].rerun("x.csv", **as_the_other)) == {"known"}


@pytest.mark.parametrize(("count", "outcome"), [(4, "appended"), (5, "known")])
def test_a_table_of_bare_values_is_known_by_all_of_them(book, runners, count, outcome):
    a, b = runners
    rows = [f"scan,a,{size},{size + 100},ok" for size in range(count)]
    book.ingest("claim.csv", **table("claim.csv", rows, 1))
    assert outcomes(a.rerun("a.csv", **table("a.csv", rows[::-1], 2))) == {outcome}
    rows[0] = "scan,a,0,101.5,ok"
    assert outcomes(a.rerun("a.csv", **table("a.csv", rows, 3))) == {"appended"}
    assert outcomes(b.rerun("b.csv", **table("b.csv", rows[::-1], 4))) == {outcome}


def measured(day, samples=100, raw=None, metrics=None, **latency):
    timing = {"primaryStatistic": "median", "samples": samples}
    timing["latencyNs"] = {"median": 2048} | latency
    if raw:
        timing["rawSamples"] = {"digest": raw}
    native = {"metrics": metrics or {}}
    return traced_measurement(run_document(1, day=day, timing=timing, sourceNative=native), "name")


RANGE = {"minimum": 2016, "maximum": 2400}


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        (RANGE, RANGE, True),
        (RANGE, RANGE | {"p95": 2100}, True),
        (RANGE | {"p95": 2101}, RANGE | {"p95": 2100}, False),
        (RANGE, RANGE | {"samples": 101}, False),
        (RANGE, {"minimum": 2016}, False),
        ({"minimum": 2048, "maximum": 2048, "mad": 0}, None, False),
        ({"metrics": {"flops": 9, "bytes": 7, "gbps": 3}}, None, False),
        ({"metrics": {"stats_min": 9, "stats_q3": 7}}, None, True),
        ({"raw": "sha256:1"}, None, True),
        (RANGE | {"raw": "sha256:1"}, RANGE | {"raw": "sha256:2"}, False),
    ],
)
def test_which_figures_prove_a_copy(first, second, same):
    a, b = measured(1, **first), measured(9, **second or first)
    assert same_measurement(a, b, by_one_runner=False) is same
    assert same_measurement(b, a, by_one_runner=False) is same


def test_a_submissions_own_output_confirms_neither_its_cases_nor_its_score(book, runners):
    scored = gpumode.flat_row(score=(2000.5 * 8000.25) ** 0.5 / 1e9)
    rows = gpumode.saved("rows.json", [gpumode.LISTING, gpumode.per_case_row(), scored])
    book.ingest([gpumode.problem_file(), rows])
    given = gpumode.declared(implementation="submission-7", mode="leaderboard")
    lines = runners[0].rerun(saved(OUTPUT), declared=given).lines
    assert [line.outcome for line in lines] == ["known"] * 3
