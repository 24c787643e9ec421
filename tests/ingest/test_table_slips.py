"""Tables with a slip in them, and mappings that say one thing twice."""

from pathlib import Path

import pytest

from tests.history.test_audit_sources import as_release_1_0, counts
from tests.ingest.test_table_cases import HEADER, SCAN, found, ingest, skipped  # noqa: F401
from tests.ingest.test_table_corrections import command_in, misreading
from tests.support import runs

# ruff: noqa: F811

T = f"t.csv {SCAN}"
MARKDOWN = "| kernel | variant | size | time_ms |\n|---|---|---|---|\n"
PIPE_IN_HEADER = (
    "| kernel | variant | size | max \\|err\\| | time_ms | gbps | tflops |\n"
    "|---|---|---|---|---|---|---|\n| top | a | 64 | 0.001 | 0.9 | 100 | 7 |\n"
)
PIPE_IN_ROW = MARKDOWN + "| scan | fused \\| v2 | 64 | 0.5 |\n"
PIPE_BY_A_NUMBER = MARKDOWN + "| scan | a \\| 2 \\| 3 | 64 | 0.5 |\n"
UNITS = "kernel,variant,size,unit,t\nscan,a,1,ms,0.9\nscan,b,1,us,200\n"


def notices(report):
    return report["files"][0]["notices"]


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (PIPE_IN_HEADER, "a=900"),
        (PIPE_IN_ROW, "fused | v2=500"),
        (PIPE_BY_A_NUMBER, "a | 2 | 3=500"),
    ],
)
def test_an_escaped_pipe_is_part_of_its_cell(book, ingest, table, expected):
    ingest(T, table)
    assert found(book) == expected
    assert counts(book) == {"matched": 1}


@pytest.mark.parametrize(
    ("table", "was"),
    [
        (PIPE_IN_HEADER, "a=7000"),
        (PIPE_IN_ROW, "fused \\=64000"),
        (MARKDOWN + "| scan | a | 64 \\| 3 | 0.5 |\n", "a=3000"),
    ],
)
def test_a_row_that_was_split_at_an_escaped_pipe_is_superseded(book, ingest, table, was):
    with misreading(), as_release_1_0():
        ingest(T, table)
    assert (found(book), counts(book)) == (was, {"unchecked": 1})
    assert "supersede the old" in notices(ingest(T))[0]
    assert len(runs(book, status="eligible")) == 1


@pytest.mark.parametrize("row", ["| top | b | 64 | 128 | 0.5 |", "top | b | 64 | 128 | 0.5"])
def test_a_markdown_row_with_a_cell_too_many_is_refused(ingest, row):
    said = ingest(T, f"{MARKDOWN}| top | a | 64 | 0.9 |\n{row}\n", code=2)
    assert "line 4: it has 5 cells, and the header has 4" in said


def test_a_column_option_replaces_the_files_constant(book, ingest):
    ingest(f"{T} --column unit=unit --column value=t", UNITS)
    assert found(book) == "b=200 a=900"
    ingest(f"{T} --column gpu=gpu", f"# gpu=A100\n{HEADER}scan,c,1,0.9\n")
    assert [run.gpu for run in runs(book) if run.solution == "c"] == ["A100"]
    assert counts(book) == {"matched": 3}


def test_a_unit_that_contradicts_the_header_is_refused(ingest):
    said = ingest(f"{T} --column unit=unit", UNITS.replace(",t\n", ",time_ms\n"), code=2)
    assert "line 3: the column 'time_ms' says ms, and the row says us" in said


def test_a_column_option_replaces_the_files_values(book, ingest):
    Path("wide.toml").write_text(Path("scan.toml").read_text() + '[values]\ntime_ms = "one"\n')
    ingest("t.csv --mapping wide.toml", HEADER + "scan,a,1,0.9\n")
    said = notices(ingest("t.csv --mapping wide.toml --column value=time_ms"))
    assert sum("kledger supersede" in notice for notice in said) == 1
    assert {run.solution for run in runs(book)} == {"one", "a"}


def test_a_run_made_with_the_replaced_constant_is_named(book, ingest, kledger):
    with as_release_1_0():
        ingest(f"{T} --column value=t", UNITS)
    [notice] = notices(ingest(f"{T} --column value=t --column unit=unit"))
    kledger(*command_in(notice))
    assert sorted(run.value for run in runs(book, status="eligible")) == [200_000, 900_000]
    assert "mismatched" not in counts(book)


def test_one_time_on_two_gpus_is_no_misreading(book, ingest):
    table = "kernel,variant,size,time_ms,gpu\nscan,a,1,2,NVIDIA H100\n"
    ingest(f"{T} --column gpu=gpu", table)
    assert notices(ingest(f"{T} --column gpu=gpu", table + "scan,a,1,2,NVIDIA A100\n")) == []
    assert len(runs(book, status="eligible")) == 2


def test_a_column_that_a_constant_hides_is_noted(ingest):
    report = ingest(f"{T} --column value=t --column unit=unit --constant unit=us", UNITS)
    assert "both a column and a constant" in notices(report)[0]


@pytest.mark.parametrize("above", ["", "scan,a,4K,0.9\n", "scan,a,4K,0.9\n\n"])
@pytest.mark.parametrize("row", ["scan,b,4K,failed,out of memory", "sort,b,big,lost,no reply"])
def test_a_wider_row_of_words_is_refused(book, ingest, above, row):
    table = f"{HEADER}{above}{row}\nscan,c,4K,0.2\nscan,d,4K,0.3\n"
    line = 2 + above.count("\n")
    assert f"line {line}: it has 5 cells" in ingest(T, table, code=2)
    ingest(f"{T} --skip-invalid")
    assert found(book).startswith("c=200 d=300")


def test_a_wider_row_of_words_is_not_offered_as_the_columns(ingest):
    table = HEADER + "scan,a,4K,0.9\nscan,b,4K,failed,out of memory\nscan,c,4K,0.2\n"
    assert 'value = "time_ms"' in ingest("t.csv", table, code=2)


def test_a_warning_with_commas_is_no_header(book, ingest):
    warning = "Warning: clocks dropped, retrying, attempt two, please wait"
    assert skipped(ingest(T, f"{HEADER}scan,a,4,0.9\n\n{warning}\nscan,c,4,0.2\n")) == 1
    assert found(book) == "c=200 a=900"


def test_a_row_may_begin_with_a_warning(book, ingest):
    ingest(T, f"note,{HEADER},scan,a,4K,0.9\nWarning: hot,scan,b,4K,0.2 ms\n")
    assert found(book) == "b=200 a=900"


def test_rows_under_a_doubtful_header_are_noted(ingest):
    report = ingest(T, f"{HEADER}scan,a,4,0.9\n\nop,who,n,gbps\nscan,c,4,500\nscan,d,4,600\n")
    [notice] = notices(report)
    assert (report["new"], skipped(report), "line 5" in notice) == (1, 2, True)


def test_an_unclosed_quote_spoils_only_its_own_line(book, ingest):
    table = HEADER + 'scan,a,8,0.9\nscan,"b,8,0.4\nscan,c,8,0.2\nscan,d,8,0.1\n'
    assert "line 3: a quote is not closed" in ingest(T, table, code=2)
    ingest(f"{T} --skip-invalid")
    assert found(book) == "d=100 c=200 a=900"


@pytest.mark.parametrize("field", ["status", "unit"])
def test_a_header_that_lacks_a_needed_column_is_the_cause(ingest, field):
    table = HEADER + "scan,a,1,0.9\nkernel,variant,size,ok,time_ms\nscan,b,1,false,0.2\n"
    said = ingest(f"{T} --column {field}=ok", table, code=2)
    assert f"line 2: its header has no column 'ok', which the mapping names for {field}" in said
    assert "--status-word" not in said


@pytest.mark.parametrize(
    ("last", "is_summary"),
    [
        ("scan,a,average (2 sizes),1.4", True),
        ("scan,a,Geo. Mean [all],1.3", True),
        ("scan,a,mean of 2 sizes,1.4", True),
        ("Total (2 rows),,,2.8", True),
        ("average pool,a,2,1.4", False),
        ("scan,a,max (8192),7", False),
        ("scan,a,avg_prompt,7", False),
    ],
)
def test_a_summarys_label_may_say_more(ingest, last, is_summary):
    report = ingest(f"{T} --dry-run", f"{HEADER}scan,a,1,0.9\nscan,a,2,1.9\n{last}\n")
    assert (report["new"], skipped(report)) == (3 - is_summary, is_summary)


def test_a_header_that_renames_the_value_is_noted(ingest):
    report = ingest(T, f"{HEADER}scan,a,4,0.9\nkernel,variant,size,time_us\nscan,c,8,200\n")
    [notice] = notices(report)
    assert (report["new"], "no column 'time_ms'" in notice) == (1, True)
