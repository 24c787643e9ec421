"""GPU MODE's rows give the digests that KernelIndex's export has."""

import io
import json
from collections import defaultdict

import pytest
import zstandard

from ledger import Declared
from ledger.manifests.identity import Manifest, manifest_digest
from ledger.sources import formats
from ledger.sources.inputs import Input
from ledger.sources.items import Register, Result
from ledger.sources.library import Library
from ledger.sources.problems import Problems
from tests.support import runs, write_lines
from tests.support.gpumode import audited, rebuilt_rows

pytestmark = pytest.mark.xdist_group("gpumode")


@pytest.fixture(scope="module")
def export(catalog_file):
    tables = defaultdict(list)
    for line in map(json.loads, io.TextIOWrapper(zstandard.open(catalog_file), "utf-8")):
        tables[line["table"]].append(line["row"])
    [source] = [row["id"] for row in tables["sources"] if row["slug"] == "gpumode-kernelbot"]
    tables["benchmark_runs"] = [r for r in tables["benchmark_runs"] if r["sourceId"] == source]
    return tables


def by_id(rows):
    return {row["id"]: row for row in rows}


def problems_of(export):
    operations = by_id(export["operations"])
    aliased = [
        (operations[row["operationId"]], row["alias"]) for row in export["operation_aliases"]
    ]
    return Problems(
        [Register(Manifest(row["semanticDigest"], row["manifest"]), (a,)) for row, a in aliased]
        + [Register(Manifest(r["workloadDigest"], r["manifest"])) for r in export["workloads"]]
    )


def test_rows_rebuilt_from_the_export_give_back_all_its_digests(export):
    """The export has no code, so each row's is put in as the export describes it."""
    theirs, workloads = export["benchmark_runs"], by_id(export["workloads"])
    rows = rebuilt_rows((run, workloads[run["workloadId"]]["manifest"]["spec"]) for run in theirs)
    implementations = by_id(export["implementations"])
    specs = (implementations[run["implementationId"]]["manifest"]["spec"] for run in theirs)
    code = {spec["projectRevision"]["version"]: spec["source"] for spec in specs}
    digests, file = set(), Input(write_lines("rows.jsonl", rows))
    for _, item in formats.read(file, Declared(), Library(), problems_of(export)):
        if isinstance(item, Result):
            [bare] = [part.manifest.spec for part in item.parts if "callable" in part.manifest.spec]
            coded = bare | {"source": code[bare["projectRevision"]["version"]]}
            named = manifest_digest({"kind": "ImplementationRevision", "spec": coded})
            spec = item.manifest.spec | {"implementationDigest": named}
            digests.add(manifest_digest({"kind": "BenchmarkRun", "spec": spec}))
    assert len(digests) == 5215
    assert digests == {run["runDigest"] for run in theirs}


def part_of(export, digests):
    """The export's lines for these runs, with all that they name."""
    kept = {"sources": export["sources"]}

    def keep(table, named_by, column):
        ids = {row[column] for row in kept[named_by]}
        kept[table] = [row for row in export[table] if row["id"] in ids]

    kept["benchmark_runs"] = [r for r in export["benchmark_runs"] if r["runDigest"] in digests]
    keep("implementations", "benchmark_runs", "implementationId")
    keep("workloads", "benchmark_runs", "workloadId")
    keep("projects", "implementations", "projectId")
    keep("operations", "workloads", "operationId")
    operations = by_id(kept["operations"])
    aliases = export["operation_aliases"]
    kept["operation_aliases"] = [row for row in aliases if row["operationId"] in operations]
    return [{"table": table, "row": row} for table in export for row in kept.get(table, ())]


def test_rows_then_the_export_then_the_rows_again(book, export, shared):
    folder = shared / "public/gpumode"
    files = [folder / "kernelindex-fp8-mm-top.json", folder / "rebuilt-flat-rows.json"]
    expected = json.loads((folder / "expected.json").read_text())
    theirs = {digest for row in expected if row["inExport"] for digest in row["withSource"]}
    others = {digest for row in expected if not row["inExport"] for digest in row["withoutSource"]}
    assert book.ingest(files).new == 56
    book.ingest(write_lines("export.jsonl", part_of(export, theirs)))
    assert len(runs(book, status="eligible")) == 56
    assert book.ingest(files).new == 3
    assert {run.digest for run in runs(book, status="eligible")} == theirs | others
    assert audited(book) == (112, 0, 0, 0)
