import csv
import json
import tomllib
from pathlib import Path

import pytest

from ledger import BadInput, Declared
from tests.support import runs, write_lines

CLEAN = """kernel,impl,n,time,unit,date
gemm,ours,64,12.5,us,2026-03-14
gemm,theirs,64,1020.25,us,2026-03-15
"""
MAPPING = """
[columns]
operation = "kernel"
implementation = "impl"
axes = "n"
value = "time"
unit = "unit"
observed_at = "date"
[constants]
gpu = "NVIDIA H100"
"""
DECLARED = Declared(mapping=tomllib.loads(MAPPING))


def planned(book, content):
    Path("table.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return book.ingest("table.csv", declared=DECLARED, dry_run=True).runs


SAVED_AS = {
    "byte-order mark": "\ufeff" + CLEAN,
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows-1252": CLEAN.replace(",us,", ",µs,").encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "header case and spaces": CLEAN.replace("kernel,impl", " Kernel , IMPL"),
    "title and comments": "Results, March\n\n# by the night job\n" + CLEAN,
    "a title as wide as the table": "Results,,Owner: lab,by night,,v2\n" + CLEAN,
    "full-width digits": CLEAN.replace("12.5", "\uff11\uff12.\uff15"),
    "empty rows": CLEAN.replace("\ngemm", "\n,,,,,\n\ngemm"),
    "micro sign": CLEAN.replace(",us,", ",µs,"),
    "Greek mu": CLEAN.replace(",us,", ",μs,"),
    "month names": CLEAN.replace("2026-03-14", "14 Mar 2026").replace(
        "2026-03-15", "15 March 2026"
    ),
    "day first": CLEAN.replace("2026-03-14", "14.03.2026").replace("2026-03-15", "15/03/2026"),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_table_as_people_save_it_gives_the_same_runs(book, form):
    clean = planned(book, CLEAN)
    assert [(run.value, run.rank) for run in clean] == [(12_500, 1), (1_020_250, 2)]
    assert planned(book, SAVED_AS[form]) == clean


def test_json_lines_are_a_table_too(book):
    rows = write_lines("rows.jsonl", csv.DictReader(CLEAN.splitlines()))
    assert book.ingest(rows, declared=DECLARED, dry_run=True).runs == planned(book, CLEAN)


def test_an_ambiguous_date_is_not_guessed(book):
    with pytest.raises(BadInput, match=r"line 2.*01/02/2026"):
        planned(book, CLEAN.replace("2026-03-14", "01/02/2026"))


@pytest.mark.parametrize("placeholder", ["0", "-1", "NaN", "inf", "not measured", "N/A", ""])
def test_a_placeholder_never_wins(book, placeholder):
    ranked = [run.value for run in planned(book, CLEAN.replace("12.5", placeholder)) if run.rank]
    assert ranked == [1_020_250]


def test_without_a_mapping_it_prints_the_columns_and_a_start(book, kledger):
    Path("table.csv").write_text(CLEAN)
    said = kledger("ingest", "table.csv", code=2).err
    assert "Its columns are: kernel, impl, n, time, unit, date" in said
    start = tomllib.loads(said[said.index("[columns]") : said.index("Nothing was")])
    assert start["columns"]["value"] == "time"
    Path("mapping.toml").write_text(MAPPING.replace('unit = "unit"\n', ""))
    assert (
        "Units are never guessed"
        in kledger("ingest", "table.csv", "--mapping", "mapping.toml", code=2).err
    )
    assert (
        kledger.json("ingest", "table.csv", "--mapping", "mapping.toml", "--constant", "unit=us")[
            "new"
        ]
        == 2
    )


def test_one_column_an_implementation_and_a_rate_ranks_highest_first(book, kledger):
    Path("triton.csv").write_text("N,Triton,Torch\n4096.000000,900.5,700.25\n")
    constants = ["operation=softmax", "unit=GB/s", "gpu=A100", "observed_at=2026-01-01"]
    options = [word for constant in constants for word in ("--constant", constant)]
    kledger(
        "ingest",
        "triton.csv",
        "--column",
        "axes=N",
        "--value",
        "Triton",
        "--value",
        "Torch=eager",
        *options,
    )
    assert [(run.rank, run.solution, run.value) for run in runs(book)] == [
        (1, "Triton", 900.5),
        (2, "eager", 700.25),
    ]


def test_every_row_of_ligers_file_is_accounted_for(book, shared):
    path = shared / "public/tables/liger.csv"
    report = book.ingest(path)
    assert (report.new, report.known, report.refused) == (2448, 0, 0)
    assert report.files[0].notices == []
    with path.open() as file:
        rows = [row for row in csv.DictReader(file) if row["metric_unit"] == "ms"]
    timed = sorted(run.value for run in runs(book) if run.unit == "ns")
    assert len(timed) == len(rows) == 1649
    assert timed == pytest.approx(
        sorted(json.loads(row["y_value_50"]) * 1e6 for row in rows), abs=0.51
    )


def test_each_fact_and_header_holds_for_the_rows_below_it(book):
    Path("log.csv").write_text(
        "# gpu=H100\nkernel,impl,n,time,unit,date\ngemm,a,64,10,us,2026-03-14\n"
        "# gpu=A100\nimpl,kernel,time,n,unit,date\n#1 b,gemm,30,64,us,2026-03-15\n"
    )
    columns = DECLARED.mapping["columns"] | {"gpu": "gpu"}
    book.ingest("log.csv", declared=Declared(mapping={"columns": columns}))
    assert [(r.solution, r.gpu, r.value) for r in runs(book)] == [
        ("#1 b", "A100", 30_000),
        ("a", "H100", 10_000),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace("2026-03-14", '"2026-03-14') + CLEAN, "line 2: a quote is not closed"),
        (CLEAN.replace("2026-03-14", "26/03/14"), "day, the month or the year"),
        (
            "kernel;impl;n;time;unit;date;torch\ng;a;1;1.250;us;2026-03-14;2.9\n",
            "could be a decimal",
        ),
    ],
)
def test_what_reads_two_ways_is_refused(book, content, cause):
    with pytest.raises(BadInput, match=cause):
        planned(book, content)


def test_competitors_in_one_row_share_neither_an_id_nor_a_wrong_unit(book):
    Path("wide.csv").write_text("id,a (ms),a++ (ms)\n1,10,12\n2,20,25\n")
    constants = {"operation": "gemm", "gpu": "H100", "observed_at": "2026-03-14 12:00 GMT+2"}
    mapping = {"columns": {"external_id": "id"}, "values": {"a (ms)": "a", "a++ (ms)": "b"}}
    with pytest.raises(BadInput, match="says ms, and the mapping says us"):
        book.ingest(
            "wide.csv",
            declared=Declared(mapping=mapping | {"constants": constants | {"unit": "us"}}),
        )
    report = book.ingest(
        "wide.csv", declared=Declared(mapping=mapping | {"constants": constants | {"unit": "ms"}})
    )
    assert "name their columns as axes" in report.files[0].notices[0]
    assert [(run.rank, run.observed_at[11:13]) for run in runs(book)] == [
        (n, "10") for n in (1, 2, 3, 4)
    ]
