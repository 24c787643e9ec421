"""MLPerf Inference summaries, with and without KernelIndex's models and workloads."""

import json
from pathlib import Path

import pytest

from ledger import BadInput, Declared
from ledger.base import limits
from ledger.manifests.kinds import make_manifest
from ledger.sources import arrays
from ledger.sources.inputs import Input
from tests.support import runs, write_lines
from tests.support.benchmarks import DATE, audited, declaring, mlperf_row, saved, specs

# These stand in for KernelIndex's, under its names.
HELD = [
    make_manifest("ModelRevision", "mlperf-llama2-70b", {"model": "Llama"}, title="Llama").document,
    *(
        make_manifest(
            "ServingWorkload",
            scenario.lower(),
            {"streaming": scenario == "Server", "loadGeneration": "offline"},
            title=f"llama2-70b-99 · {scenario}",
        ).document
        for scenario in ("Offline", "Server")
    ),
]
# One id and one figure, and yet three results.
ROWS = [mlperf_row(), mlperf_row(Scenario="Server"), mlperf_row(Model="llama2-70b-99.9")]


def standing(ledger):
    return {run.digest for run in runs(ledger, status="eligible")}


def test_a_row_keeps_its_whole_systems_rate(book):
    row = mlperf_row(Accelerator="AMD MI355X (x15)", Availability="preview", **{"a#": 8.0})
    report = book.ingest(saved("summary.json", [row]))
    [spec] = specs(book)
    assert spec["measurements"][0]["value"] == 1234.5
    assert spec["topology"] == {
        "acceleratorVendor": "amd",
        "acceleratorModel": "AMD MI355X",
        "acceleratorsPerNode": 8,
        "nodeCount": 2,
    }
    assert spec["caveats"] == ["Availability: preview"]
    assert spec["sourceNative"]["externalId"] == "v5.1/5.1-9001"
    said = " ".join(report.files[0].notices)
    assert "which is 16" in said and "get their own" in said


def test_every_row_is_a_run_a_skip_or_a_refusal(book):
    changes = [
        {"Category": "open"},
        {"Suite": "datacenter,edge"},
        {"Performance_Units": "Latency (ms)"},
        {"Model": "gptj-99"},
        {"a#": ""},
        {"Performance_Result": 0},
        {"Nodes": "many"},
        {"errors": 2},
    ]
    rows = [mlperf_row(**each) for each in changes]
    [file] = book.ingest(saved("summary.json", [*rows, 7]), skip_invalid=True).files
    assert list(file.skipped.values()) == [1] * 6
    assert [refusal.row for refusal in file.refused] == ["item 7", "item 9"]
    assert [spec["status"] for spec in specs(book)] == ["invalid"]


def test_another_round_asks_once_for_its_date(book):
    path = saved("summary.json", [row | {"version": "v5.0"} for row in ROWS])
    with pytest.raises(BadInput) as refusal:
        book.ingest(path)
    assert str(refusal.value).count("add --constant observed_at=") == 1
    report = book.ingest(path, declared=declaring(observed_at=DATE))
    assert {spec["observedAt"][:10] for spec in specs(book)} == {DATE}
    assert "no licence" in report.files[0].notices[0]


def test_no_result_stands_twice_when_the_models_come_later(book):
    path = saved("summary.json", ROWS)
    book.ingest(path)
    own = standing(book)
    book.ingest(write_lines("held.jsonl", HELD))
    assert audited(book) == (3, 0, 0, 0)
    assert book.ingest(path).events == {"run-ingested": 3, "run-superseded": 3}
    assert len(own) == len(standing(book) - own) == len(standing(book)) == 3
    assert book.ingest(path, public=True).new == 0
    assert audited(book) == (6, 0, 0, 0)


def test_models_in_the_same_ingest_are_read_first(book):
    report = book.ingest([saved("a.json", ROWS), write_lines("b.jsonl", HELD)])
    assert report.new == 3 and not any(file.notices for file in report.files)


def test_real_rows_give_the_exports_digests(book, shared, catalog_file):
    """The export's serving runs supersede the file's own, and the file then adds nothing."""
    lines = Input(catalog_file, copy=False).lines()
    rows = [json.loads(line) for line in lines if "mlperf" in line.lower()]
    tables = ("sources", "projects", "model_revisions", "serving_")
    files = sorted((shared / "public/mlperf").glob("*.json"))
    ids = {f"{r['version']}/{r['ID']}" for file in files for r in json.loads(file.read_text())}
    kept = [
        row
        for row in rows
        if row["table"].startswith(tables)
        and (
            row["table"] != "serving_runs"
            or row["row"]["manifest"]["spec"]["sourceNative"]["externalId"] in ids
        )
    ]
    assert book.ingest(files).new == 13
    report = book.ingest(write_lines("catalog.jsonl", kept))
    assert report.events["run-superseded"] == 13
    assert len(standing(book)) == report.new
    again = book.ingest(files)
    assert (again.known, again.appended) == (13, 0)
    assert audited(book) == (13 + report.new, 0, 0, 0)


def test_a_mapping_still_reads_it_as_a_table(book):
    columns = {"operation": "Model", "implementation": "System", "value": "Performance_Result"}
    constants = {"unit": "tokens/s", "gpu": "H200", "observed_at": DATE}
    declared = Declared(mapping={"columns": columns, "constants": constants})
    book.ingest(saved("summary.json", ROWS[:1]), declared=declared)
    [entry] = book.view().log(type="run-ingested")
    assert entry.body["provenance"]["parser"].startswith("table/")
    assert audited(book) == (1, 0, 0, 0)


@pytest.mark.parametrize("indent", [None, 0, 2])
def test_an_array_is_read_in_pieces(monkeypatch, indent):
    monkeypatch.setattr(limits, "JSON_WINDOW", 7)
    values = [*ROWS, [], 12345, "],", {"a": [1, {"b": None}]}]
    Path("array.json").write_text(json.dumps(values, indent=indent))
    assert [value for _, value in arrays.items(Input(Path("array.json")))] == values


def test_an_array_may_be_larger_than_a_document(book, monkeypatch):
    monkeypatch.setattr(limits, "JSON_WINDOW", 100)
    monkeypatch.setattr(Input, "text", None)  # which reads a file whole
    assert book.ingest(saved("summary.json", ROWS), dry_run=True).new == 3


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[\n{},\n{"a":\n', "line 4: .* ends early"),
        ("[\n{},\n{}\n{}]", "line 4: .* Expecting ','"),
        ("[\n{},\n]", "line 3: invalid JSON"),
        ("[\n{}]\n[]", "line 3: .* more text follows"),
    ],
)
def test_a_broken_array_names_its_line(monkeypatch, text, cause):
    monkeypatch.setattr(limits, "JSON_WINDOW", 1)
    Path("array.json").write_text(text)
    with pytest.raises(BadInput, match=cause):
        list(arrays.items(Input(Path("array.json"))))


@pytest.mark.parametrize("size", [None, 1, 5, 1000])
def test_pieces_hold_what_lines_do(size):
    def text():
        return "".join(file.pieces(size) if size else file.lines())

    file = Input(Path("joined.txt"), copy=False)
    file.read_as("utf-8")
    file.path.write_bytes("\ufeffone\r\ntwo µs\r\ufeffthree\nfo\ufeffur".encode())
    assert text() == "one\ntwo µs\nthree\nfo\ufeffur"
    file.path.write_bytes(b"one\ntwo\nthr\xffee\nfour\n")
    with pytest.raises(BadInput, match="line 3: this is not UTF-8"):
        text()
