"""What a snapshot's tables hold."""

import csv
import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from ledger import Declared, Filters, VerificationFailed, verify
from ledger.jobs.snapshots.schema import foreign_keys
from ledger.jobs.snapshots.tables import LATEST, LAYOUTS
from tests.history.test_snapshots import sign_again
from tests.support import ROOT, granted, lines_of, run_document, run_of, write_lines

pytestmark = pytest.mark.xdist_group("snapshots")
FROZEN = ROOT / "tests" / "format1"


def tables_of(folder):
    """Those of a snapshot in JSON Lines, once its foreign keys are seen to hold."""
    layout = LAYOUTS[LATEST]
    tables = {name: lines_of(Path(folder, f"{name}.jsonl")) for name in layout}
    for name, table in layout.items():
        for column, other, key in foreign_keys(table, layout):
            assert {row[column] for row in tables[name]} <= {None, *(r[key] for r in tables[other])}
    return tables


def picked(row, *columns):
    return tuple(row[column] for column in columns)


def test_the_columns_of_release_1_0_come_first(exported):
    for path in (FROZEN / "snapshot-csv").glob("*.csv"):
        with path.open() as then, (exported / "csv" / path.name).open() as now:
            old = next(csv.reader(then))
            assert next(csv.reader(now))[: len(old)] == old
    for path in (FROZEN / "snapshot").glob("*.jsonl"):
        old = list(lines_of(path)[0])
        assert list(lines_of(exported / "jsonl" / path.name)[0])[: len(old)] == old


def test_the_specification_lists_the_columns():
    page = (ROOT / "docs/format.md").read_text()
    for table in LAYOUTS[LATEST].values():
        parts = (table.original, table.added)
        cells = (", ".join(f"`{column.name}`" for column in part) for part in parts)
        assert f"| `{table.name}` | {' | '.join(cells)} |" in page


def test_a_run_says_what_was_measured_and_how(story, told, exported):
    tables, shown = tables_of(exported / "jsonl"), told.view().show(story.run)
    [run] = [row for row in tables["runs"] if row["digest"] == story.run]
    [group] = [row for row in tables["groups"] if row["group"] == run["group"]]
    [workload] = [row for row in tables["workloads"] if row["digest"] == group["workload_digest"]]
    [code] = [row for row in tables["implementations"] if row["digest"] == run["implementation"]]
    assert picked(run, "entrant", "dtypes", "reruns_agreeing", "reruns_counted") == (
        ("triton_8_warps", ["bf16"], 1, 1)
    )
    assert run["direction"] == group["direction"] == "lower_is_better"
    assert group["axes"] == workload["axes"] == {"rows": 32768, "width": 2048}
    specs = {part: manifest["spec"] for part, manifest in shown.manifests.items()}
    assert workload["spec"] == specs["workload"]
    assert group["harness"] == specs["protocol"]["harness"]["name"]
    assert group["environment"] == shown.manifests["environment"]["metadata"]["title"]
    assert group["software"]["triton"] == specs["environment"]["software"]["libraries"]["triton"]
    assert code["code_digest"] == specs["implementation"]["source"]["contentDigest"]
    assert (code["language"], code["licence"]) == ("triton", shown.license)


def test_corrections_and_governance_give_their_reasons(exported):
    tables = tables_of(exported / "jsonl")
    corrections = sorted(tables["corrections"], key=lambda row: row["entry"])
    assert [picked(row, "type", "in_force", "reason") for row in corrections] == [
        ("run-retracted", False, "Confirmed"),
        ("run-reinstated", None, "The bound was wrong"),
        ("run-superseded", True, "Replaced"),
        ("run-retracted", True, "It does not repeat"),
    ]
    assert [picked(row, "type", "reason") for row in tables["governance"] if row["reason"]] == [
        ("attestation-hidden", "Spam"),
        ("dispute-resolved", "Confirmed"),
        ("protocol-barred", "It can be exploited"),
        ("bar-lifted", "It cannot"),
        ("blob-erased", "Private"),
        ("key-revoked", "Its host was broken into"),
    ]


def test_filters_leave_only_the_rows_that_concern_their_runs(told):
    of_the_ledger = {"ledger-created", "key-granted", "key-revoked", "policy-set"}
    of_the_ledger.add("log-key-rotated")
    bars = {"protocol-barred", "bar-lifted"}
    for name, filters, corrections, acts in (
        ("best", {"entrant": "triton_8_warps"}, 2, {*bars, "dispute-resolved", "blob-erased"}),
        ("second", {"entrant": "triton_4_warps"}, 0, {*bars, "attestation-hidden"}),
    ):
        told.export(name, filters=Filters(**filters))
        tables = tables_of(name)
        assert [len(tables[t]) for t in ("runs", "workloads", "implementations")] == [1, 1, 1]
        assert len(tables["corrections"]) == corrections
        assert {row["type"] for row in tables["governance"]} == of_the_ledger | acts
    told.export("other", filters=Filters(source="sol-execbench"))
    assert {row["type"] for row in tables_of("other")["governance"]} == of_the_ledger


def test_caveats_and_bars_are_columns(measured):
    run = run_of(measured, "triton_8_warps")
    with granted(measured, "runner", "a") as runner:
        runner.rerun_typed(run, gpu="H100", latency="91us")
    measured.export("typed", filters=Filters(level="verified"))
    [row] = tables_of("typed")["runs"]
    assert picked(row, "digest", "caveats", "barred_by") == (run, ["typed_or_named"], None)
    measured.bar(measured.view().show(run).manifest["spec"]["protocolDigest"], "Exploited")
    bar = measured.export("barred", filters=Filters(entrant="triton_8_warps")).size - 1
    tables = tables_of("barred")
    assert {row["barred_by"] for row in tables["runs"] + tables["reruns"]} == {bar}


def test_an_inherited_retraction_has_its_reason_which_can_be_erased(book):
    book.ingest(write_lines("old.json", [run_document(5)]))
    [old] = [run.digest for run in book.view().runs()]
    book.retract(old, "Call 555-0100")
    entry = book.view().size - 1
    book.ingest(write_lines("new.json", [{"run": run_document(6), "supersedes": old}]))
    book.export("before", filters=Filters(entrant="run of 6"))
    [row] = tables_of("before")["corrections"]
    assert picked(row, "entry", "inherited_from", "in_force") == (entry, old, True)
    assert row["reason"] == "Call 555-0100"

    book.erase(entry, "Private")
    assert "1 of its" in verify("before", replay=True).does_not_prove
    book.export("after", filters=Filters(entrant="run of 6"))
    tables = tables_of("after")
    assert picked(tables["corrections"][0], "reason", "erased") == (None, True)
    assert tables["governance"][-1]["type"] == "blob-erased"
    write_lines("before/corrections.jsonl", [row | {"in_force": False}])
    sign_again("before")
    with pytest.raises(VerificationFailed, match="has in_force False"):
        verify("before", replay=True)


def test_a_later_layout_is_refused(told, kledger):
    told.export("snapshot", as_of=3)
    manifest = json.loads(Path("snapshot/manifest.json").read_text())
    write_lines("snapshot/manifest.json", [manifest | {"snapshot": LATEST + 1}])
    sign_again("snapshot")
    assert "upgrade kernel-ledger" in kledger("verify", "snapshot", code=4).err


def test_the_questions_in_the_docs_have_answers(exported):
    queries = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/snapshots.md").read_text(), re.DOTALL)
    with closing(sqlite3.connect(exported / "sqlite/snapshot.db")) as db:
        db.row_factory = sqlite3.Row
        fastest, held, retracted = (db.execute(query).fetchall() for query in queries)
    assert [picked(row, "entrant", "axes", "evidence") for row in fastest] == [
        ("triton_8_warps", '{"rows":32768,"width":2048}', "verified")
    ]
    agreeing = {row["entrant"]: picked(row, "agreeing", "reruns") for row in held}
    assert (agreeing["triton_8_warps"], agreeing["torch_eager"]) == ((1, 1), (0, 1))
    assert [picked(row, "entrant", "signer_name", "reason") for row in retracted] == [
        ("torch_eager", "maintainer", "It does not repeat")
    ]


def test_the_dtypes_of_a_table_are_those_of_its_settings(book):
    settings = {  # each with the dtypes that it gives
        "torch.bfloat16,forward": ["bf16"],
        "F32,float16": ["fp16", "fp32"],
        "float8_e4m3fn,fp8_e4m3": ["fp8_e4m3"],
        "fp16-like,not fp32": [],
    }
    rows = [f"{size},{cells}" for size, cells in enumerate(settings)]
    Path("table.csv").write_text("\n".join(["n,dtype,other", *rows]))
    constants = {"operation": "gemm", "implementation": "mine", "gpu": "H100"}
    constants |= {"unit": "us", "value": "5", "observed_at": "2026-07-01"}
    mapping = {"columns": {"axes": ["n", "dtype", "other"]}, "constants": constants}
    book.ingest("table.csv", declared=Declared(mapping=mapping))
    book.export("out")
    tables = tables_of("out")
    for name in ("groups", "workloads"):
        by_size = sorted(tables[name], key=lambda row: row["axes"]["n"])
        assert [row["dtypes"] for row in by_size] == list(settings.values())
    assert sorted(row["dtypes"] for row in tables["runs"]) == sorted(settings.values())
