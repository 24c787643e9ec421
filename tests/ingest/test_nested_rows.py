"""Rows inside a JSON object, and the two harnesses that the docs give mappings for."""

import json
import re
import shlex
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ledger import Declared
from tests.faults.test_fuzz import reshaped, try_to_ingest
from tests.history.test_audit_sources import as_release_1_0, counts
from tests.ingest.test_table_cases import SCAN, found, ingest, skipped  # noqa: F401
from tests.support import ROOT, runs

# ruff: noqa: F811

GOOGLE, PYTEST = "Google Benchmark", "pytest-benchmark"
STATS = ("median", "min", "q1", "q3", "rounds")


def documented(harness):
    """Saves the docs' mapping, and returns the arguments of their command."""
    section = (ROOT / "docs/tables.md").read_text().partition(f"### {harness}\n")[2]
    mapping, command = re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)[:2]
    Path("mapping.toml").write_text(mapping)
    return shlex.join(shlex.split(command)[2:])


def save(document):
    Path("bench.json").write_text(json.dumps(document, indent=2))


def google(*rows):
    context = {"date": "2026-03-01T10:00:00+02:00", "host_name": "secret-host"}
    rows = [{"name": n, "real_time": t, "time_unit": "us"} | dict(*more) for n, t, *more in rows]
    save({"context": context, "benchmarks": rows})


def test_a_path_leads_through_lists_and_brings_what_lies_beside_it(book, ingest):
    suites = [
        {"name": name, "cases": [{"who": "a", "stats": {"ms": ms}}, 7]}
        for name, ms in (("scan", 1), ("sort", 2))
    ]
    save({"run": {"day": "2026-05-04"}, "suites": [*suites, {"name": "empty"}]})
    columns = "operation=suites.name implementation=who value=stats.ms observed_at=run.day"
    words = "bench.json --constant unit=ms --gpu H100 --skip-invalid"
    words += "".join(f" --column {each}" for each in columns.split())
    assert "there are some in suites, suites.cases" in ingest(f"{words} --rows cases", code=2)
    [file] = ingest(f"{words} --rows suites.cases")["files"]
    refused = ["suites[0].cases[1]", "suites[1].cases[1]", "suites[2]"]
    assert [each["row"] for each in file["refused"]] == refused
    assert sorted((r.operation, r.value, r.observed_at[:10]) for r in runs(book)) == [
        ("scan", 1e6, "2026-05-04"),
        ("sort", 2e6, "2026-05-04"),
    ]
    assert counts(book) == {"matched": 2}


def test_rows_may_be_an_objects_members(book, ingest):
    save({"by_name": {n: {"kernel": "scan", "size": 8, "time_ms": 1} for n in ("a", "b")}})
    ingest(f"bench.json {SCAN} --rows by_name --column implementation=key")
    assert sorted(found(book).split()) == ["a=1000", "b=1000"]


def test_nested_rows_are_no_mismatch_when_their_mapping_is_lost(book, ingest):
    with as_release_1_0():
        ingest(f"nested-rows.json {SCAN}")
    assert counts(book) == {"unchecked": 2}


def test_the_suggestion_for_nested_rows_has_their_path(ingest):
    assert 'rows = "results"' in ingest("nested-rows.json", code=2)


@pytest.mark.parametrize(("harness", "member"), [(GOOGLE, "context"), (PYTEST, "machine_info")])
def test_without_a_mapping_the_message_gives_the_docs_own(ingest, harness, member):
    save({member: {}, "benchmarks": [{"name": "a"}]})
    documented(harness)
    said = ingest("bench.json", code=2)
    assert harness in said
    assert Path("mapping.toml").read_text() in said


def test_google_benchmarks_traps(book, ingest):
    def aggregate(name):
        return {"run_type": "aggregate", "aggregate_name": name}

    repeated = "BM_a/size:16/8/repeats:2/manual_time"
    google(
        (repeated, 1),
        (repeated, 3),
        (f"{repeated}_mean", 2, aggregate("mean")),
        (f"{repeated}_stddev", 0.1, aggregate("stddev")),
        (f"{repeated}_cv", float("nan"), aggregate("cv")),
        (f"{repeated}_p90", 0.2, aggregate("p90")),
        ("BM_a/size:16/8", 5, {"time_unit": "ms", "rate": float("inf")}),
        ("BM_a_BigO", None),
        ("BM_row_mean", 7),
        ("Fixture/Copy<std::byte>/4/threads:2/real_time", 9),
        ("BM_broken/1", 0, {"error_occurred": True}),
        ("BM_absent/1", 0, {"skipped": True}),
    )
    report = ingest(documented(GOOGLE))
    assert skipped(report) == 7
    assert "context.host_name" in report["files"][0]["notices"][0]
    assert {(run.workload, run.value, run.rank) for run in runs(book)} == {
        ("BM_a · arg1=8, size=16", 2000, 1),
        ("BM_a · arg1=8, size=16", 5e6, 1),  # another timer, so another group
        ("BM_row_mean", 7000, 1),
        ("Fixture/Copy<std::byte> · arg0=4, threads=2", 9000, 1),
        ("BM_broken · arg0=1", None, None),
    }
    assert {run.observed_at[11:13] for run in runs(book)} == {"08"}
    assert counts(book) == {"matched": 5}


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ("--constant operation=reduce", "BM_reduce_cub=1 BM_reduce_my_own=2"),
        (
            "--split 'family=BM_{op}_{impl}' --column operation=op --column implementation=impl",
            "cub=1 my_own=2",
        ),
    ],
)
def test_families_can_be_ranked_against_each_other(book, ingest, options, names):
    google(("BM_reduce_my_own/8", 2), ("BM_reduce_cub/8", 1))
    ingest(f"{documented(GOOGLE)} {options}")
    assert (found(book), [run.rank for run in runs(book)]) == (names, [1, 2])
    assert counts(book) == {"matched": 2}


def test_pytest_benchmarks_traps(book, ingest):
    def row(test, backend, median):
        params = {"n": 4, "backend": backend, "dtype": "UNSERIALIZABLE[torch.float16]"}
        stats = {"median": median, "mean": 9, "min": 1e-7, "q1": 1e-7, "q3": 1, "rounds": 5}
        name = f"{test}[4-{backend}]"
        names = {"name": name, "fullname": f"b.py::{name}", "group": None}
        return names | {"params": params, "stats": stats, "options": {"timer": "perf_counter"}}

    rows = [row("test_CUDA", "x", 2e-6), row("test_CUDA", "y", 1e-6), row("test_cpu", "x", 1e-7)]
    save({"machine_info": {"node": "secret"}, "benchmarks": rows, "datetime": "2026-03-01T10:00"})
    report = ingest(f"{documented(PYTEST)} --column implementation=arguments.backend")
    assert (skipped(report), found(book)) == (1, "y=1 x=2")
    assert {run.workload for run in runs(book)} == {"b.py::test_CUDA · n=4, dtype=torch.float16"}


@pytest.mark.parametrize(("group", "groups"), [(None, 3), ("forward", 1)])
def test_tests_of_one_name_compete_only_in_a_declared_group(book, ingest, group, groups):
    row = {"name": "test_cuda[8]", "group": group, "params": {"n": 8}, "options": {}}
    row["stats"] = dict.fromkeys(STATS, 1)
    homes = "softmax.py", "matmul.py", "matmul.py::TestHalf"
    rows = [row | {"fullname": f"{home}::test_cuda[8]"} for home in homes]
    save({"machine_info": {}, "benchmarks": rows, "datetime": "2026-03-01T10:00"})
    ingest(documented(PYTEST))
    assert len({run.group for run in runs(book)}) == groups


def test_a_file_whose_rows_are_all_skipped_is_counted(ingest):
    google(("BM_a_median", 1, {"run_type": "aggregate", "aggregate_name": "median"}))
    report = ingest(documented(GOOGLE))
    assert (report["new"], skipped(report)) == (0, 1)


@pytest.mark.parametrize(
    ("harness", "name", "new", "rows"),
    [
        (GOOGLE, "google-benchmark/repetitions.json", 26, 208),
        (PYTEST, "pytest-benchmark/qulacs.json", 22, 154),
    ],
)
def test_real_files_with_the_docs_mappings(book, ingest, shared, harness, name, new, rows):
    Path("bench.json").write_bytes((shared / "public" / name).read_bytes())
    report = ingest(documented(harness))
    assert (report["new"], skipped(report)) == (new, rows - new)
    assert len({run.group for run in runs(book)}) == new


_ROW = {"name": "BM_a/n:1/2_mean", "real_time": 1.5, "time_unit": "us", "run_type": "aggregate"}
_TEST = {"name": "t[1]", "params": {"批": 1}, "stats": dict.fromkeys(STATS, 1), "options": {}}
SOUND = {
    GOOGLE: {"context": {"date": "2026-03-01"}, "benchmarks": [_ROW, _ROW | {"name": "b"}]},
    PYTEST: {"machine_info": {"node": "a"}, "datetime": "2026-03-01", "benchmarks": [_TEST]},
}


@pytest.mark.parametrize("harness", SOUND)
@given(data=st.data())
def test_a_damaged_file_is_read_or_refused_with_no_other_error(book, harness, data):
    documented(harness)
    mapping = data.draw(st.sampled_from([tomllib.loads(Path("mapping.toml").read_text()), None]))
    content = json.dumps(data.draw(reshaped(SOUND[harness]))).encode()
    try_to_ingest(book, content, Declared(mapping=mapping, gpu="H100"))
