"""The KernelIndex export carries its own digests, keys and records, and is the oracle here."""

import io
import json
import re
from collections import Counter, defaultdict
from pathlib import Path

import pytest
import zstandard

from ledger import BadInput, Declared, Filters, Ledger
from ledger.base.progress import silent
from ledger.jobs.audit.sources.job import check_sources
from ledger.present import words
from ledger.sources import formats
from ledger.sources.inputs import Input
from ledger.sources.items import Register
from ledger.sources.library import Library
from ledger.sources.problems import Problems
from projections.queries.results import problem_manifests
from tests.support import DATA, ORIGIN, runs, write_lines
from tests.support import best as naive
from tests.support.standings import figures_of, naive_standings

pytestmark = pytest.mark.xdist_group("catalog")
RANKS = {21578: 4, 19459: 2, 849: 2, 32411: 4, 4680: 2}


@pytest.fixture(scope="module")
def rows(catalog_file):
    tables = defaultdict(list)
    for line in map(json.loads, io.TextIOWrapper(zstandard.open(catalog_file), "utf-8")):
        tables[line["table"]].append(line["row"])
    return tables


@pytest.fixture(scope="module")
def loaded(catalog_file, tmp_path_factory):
    with Ledger.create(tmp_path_factory.mktemp("catalog"), origin=ORIGIN) as ledger:
        ledger.ingest(catalog_file)
        yield ledger, ledger.view()


@pytest.fixture
def catalog(loaded):
    return loaded[0]


@pytest.fixture
def imported(loaded):
    """The view just after the export, whatever tests have appended since."""
    return loaded[1]


def test_standings_are_those_of_a_naive_count(imported):
    everything = list(imported.runs())
    for source, gpu, covered in (
        ("sol-execbench", None, (331, 227)),
        ("gpumode-kernelbot", None, (72, 71)),
        ("flashinfer-bench", None, (1425, 24)),
        ("mlperf-inference", None, (341, 110)),
        ("mlperf-inference", "GB200", None),
    ):
        chosen = [run for run in everything if not gpu or gpu in run.gpu]
        expected = naive_standings(chosen, lambda run, source=source: run.source == source)
        assert figures_of(imported.standings(source, gpu=gpu)) == expected
        assert gpu or {row["of"] for row in expected.values()} == {covered}
    first = imported.standings("NVIDIA SOL-ExecBench")[0]
    assert (first.entrant, first.wins, first.entered) == ("Amir M. Mir | SF Tensor", 54, 126)


def test_a_snapshot_tells_all_groups_apart_without_digests(catalog, imported):
    catalog.export("snapshot", as_of=imported.size)
    described = [
        json.dumps([value for value in row.values() if not str(value).startswith("sha256:")])
        for row in map(json.loads, Path("snapshot/groups.jsonl").read_text().splitlines())
    ]
    assert len(set(described)) == len(described) == 2253


def test_every_run_has_the_exports_digest_key_and_value(imported, rows):
    ours = {run.digest: run for run in imported.runs(Filters(kind="kernel"))}
    assert len(ours) == len(rows["benchmark_runs"]) == 7857
    for row in rows["benchmark_runs"]:
        run = ours[row["runDigest"]]
        assert (run.comparison_key, run.status) == (row["comparisonKey"], row["status"])
        assert run.value == row["primaryValue"]
        assert run.value is None or run.unit == row["primaryUnit"]
    assert sum(run.status == "passed" for run in ours.values()) == 7771
    assert len({run.comparison_key for run in ours.values()}) == 1912
    assert len({run.comparison_key for run in ours.values() if run.eligible}) == 1828
    assert Counter(run.evidence for run in ours.values()) == {"reproducible": 175, "reported": 7682}


def test_no_two_groups_share_a_title(imported):
    members = {run.group: run for run in imported.runs()}
    titles = {words.problem(run) for run in members.values()}
    assert len(titles) == len(members) == 2253
    variants = [run.variant for run in members.values() if run.value and run.variant]
    assert len(variants) == 503
    assert not [variant for variant in variants if "group" in variant]  # each says why
    assert {"evaluation stack v1.1", "pytorch 2.8.0+cu128"} <= set(variants)
    assert "16 GPUs on 2 nodes · mlperf closed 99" in variants


def test_every_run_matches_the_export_when_it_is_read_again(imported):
    report, findings = check_sources(imported._view, [], silent)
    assert (report.matched, report.mismatched, report.unchecked, findings) == (8579, 0, 0, [])


def test_serving_runs_have_the_exports_keys(imported, rows):
    ours = {run.digest: run.comparison_key for run in imported.runs(Filters(kind="serving"))}
    assert ours == {row["runDigest"]: row["cohortKey"] for row in rows["serving_runs"]}
    assert (len(ours), len(set(ours.values()))) == (722, 341)


def test_record_transitions_are_the_exports(imported, rows):
    digests = {row["id"]: row["runDigest"] for row in rows["benchmark_runs"]} | {None: None}
    theirs = {
        (row["comparisonKey"], digests[row["runId"]], digests[row["previousRunId"]])
        for row in rows["record_events"]
    }
    ours = list(imported.records(Filters(kind="kernel"), history=True))
    assert len(ours) == 2948
    assert {(record.comparison_key, record.run, record.previous) for record in ours} == theirs


def test_best_is_the_naive_best_of_every_group(imported, rows):
    kernels, found = list(naive.kernel_runs(rows)), imported.best().exact
    expected = naive.naive_best([*kernels, *naive.serving_runs(rows)])
    assert len(found) == len(expected) > 2000
    assert naive.by_key(found) == expected
    licensed = {each.comparison_key: each.licensed.run.digest for each in found if each.licensed}
    assert licensed == naive.naive_best(run for run in kernels if run.is_licensed)
    axes = {each.comparison_key: each.axes for each in found}
    assert all(axes[run.key] == run.axes for run in kernels)


def test_best_narrows_and_finds_the_nearest_as_the_naive_one_does(imported, rows):
    kernels = list(naive.kernel_runs(rows))
    on_b200 = [run for run in kernels if run.gpu == "NVIDIA B200"]
    norms = [run for run in on_b200 if "rmsnorm" in run.operation and "bf16" in run.dtypes]
    gemms = [run for run in on_b200 if "gemm" in run.operation and run.axes.get("n") == 4096]
    for asked, runs_meant, axis, measured, unmeasured in (
        ("rmsnorm bf16", norms, "batch_size", 64, (1000, 10**7)),
        ("gemm N=4096", gemms, "m", 128, (0, 99)),
    ):

        def best(size, asked=asked, axis=axis):
            return imported.best(Filters(words=asked, gpu="b200", axis={axis: size}))

        expected = naive.naive_best(run for run in runs_meant if run.axes.get(axis) == measured)
        assert expected
        assert (naive.by_key(best(measured).exact), best(measured).nearest) == (expected, [])
        for size in unmeasured:
            found, expected = best(size), naive.naive_nearest(runs_meant, axis, size)
            assert expected
            assert (found.exact, naive.by_key(found.nearest)) == ([], expected)


def test_the_nearest_follows_a_shape_a_bare_number_and_a_constant_of_the_operation(imported):
    def nearest(asked):
        found = imported.best(Filters(words=asked, source="flashinfer-bench"))
        return [(each.operation, each.near.axis, each.near.measured) for each in found.nearest]

    around = [("gemm_n4096_k4096", "m", 96), ("gemm_n4096_k4096", "m", 104)]
    for size in ("100x4096", "100x4096x4096", "100"):
        assert nearest(f"gemm_n4096_k4096 {size}") == around
    assert nearest("fused_add_rmsnorm batch_size=64 hidden_size=3000") == [
        ("fused_add_rmsnorm_h2048", "hidden_size", 2048),
        ("fused_add_rmsnorm_h4096", "hidden_size", 4096),
    ]


def test_best_before_a_date_is_the_naive_best_of_what_was_measured_by_then(catalog, imported, rows):
    earlier = [run for run in naive.kernel_runs(rows) if run.observed < "2026-01-01"]
    view = catalog.view(imported.size, observed_before="2026-01-01")
    expected = naive.naive_best(earlier)
    assert naive.by_key(view.best(Filters(kind="kernel")).exact) == expected
    assert expected.items() - naive.naive_best(naive.kernel_runs(rows)).items()


def test_it_audits_and_a_second_ingest_appends_nothing(catalog, catalog_file):
    assert catalog.audit().checked == catalog.view().size
    report = catalog.ingest(catalog_file)
    assert (report.appended, report.new, report.known) == (0, 0, 7857 + 722)


def test_a_kernelindex_id_names_a_run_and_its_start_is_ambiguous(catalog, rows):
    row = rows["benchmark_runs"][0]
    assert catalog.view().show(row["id"]).digest == row["runDigest"]
    with pytest.raises(BadInput, match="ambiguous"):
        catalog.view().show(row["id"][:8])


def test_a_stated_digest_that_differs_is_refused(book, rows):
    changed = json.loads(json.dumps(rows["operations"][0]))
    changed["manifest"]["spec"]["family"] = "other"
    with pytest.raises(BadInput, match=r"line 1.*it states"):
        book.ingest(write_lines("catalog.jsonl", [{"table": "operations", "row": changed}]))


def rows_of_source(rows, slug):
    """An export of one source's runs, which is far quicker to ingest than the whole."""
    [source] = [row["id"] for row in rows["sources"] if row["slug"] == slug]
    kept = [run for run in rows["benchmark_runs"] if run["sourceId"] == source]
    named = {run[column] for run in kept for column in ("workloadId", "implementationId")}
    tables = {
        **{table: rows[table] for table in ("sources", "projects", "operations")},
        "workloads": [row for row in rows["workloads"] if row["id"] in named],
        "implementations": [row for row in rows["implementations"] if row["id"] in named],
        "benchmark_runs": kept,
    }
    return [{"table": table, "row": row} for table, found in tables.items() for row in found]


@pytest.mark.parametrize("pages_first", [True, False])
def test_the_pages_give_what_they_print(catalog, rows, shared, book, pages_first):
    pages = shared / "samples/run-pages"
    if pages_first:
        assert book.ingest(pages).new == 5
        assert {run.comparison_key for run in runs(book)} == {None}
        groups = {run.group for run in runs(book)}
        book.ingest(write_lines("catalog.jsonl", rows_of_source(rows, "sol-execbench")))
        assert groups <= {run.group for run in runs(book, source="sol-execbench")}
    else:
        book = catalog
        book.ingest(pages)
    for number, rank in RANKS.items():
        text = (pages / f"sol-submission-{number}.txt").read_text()
        key, digest = re.findall(r"sha256:[0-9a-f]+", text)[:2]
        run = book.view().show(f"sol-execbench:submission/{number}")
        assert run.digest.startswith(digest)
        assert run.comparison_key.startswith(key)
        assert run.rank == rank


def test_real_files_give_the_exports_digests(book, rows, shared):
    book.ingest(shared / "public/sol-api/kernelindex-kernel-4.json")
    book.ingest(shared / "public/flashinfer-trace/kernelindex-baseline.jsonl")
    registered = [entry.body for entry in book.view().log(type="registered")]
    digests = {
        kind: {b["digest"] for b in registered if b["manifest"]["kind"] == kind}
        for kind in ("OperationSpec", "WorkloadSuite")
    }
    assert len(digests["OperationSpec"]) == 2
    assert digests["OperationSpec"] <= {row["semanticDigest"] for row in rows["operations"]}
    assert digests["WorkloadSuite"] & {row["workloadDigest"] for row in rows["workloads"]}
    spec = next(book.view().log(type="ingested")).body["manifest"]["spec"]
    named = [spec[f"{part}Digest"][7:15] for part in ("workload", "protocol", "environment")]
    assert named == ["da6158f0", "7d44d206", "f4292a8b"]


def test_a_submission_row_gives_its_pages_digest(catalog, shared):
    listed = json.loads((shared / "public/sol-api/kernelindex-submissions.json").read_text())
    known = Problems(Register(*each) for each in problem_manifests(catalog._opened.view()))
    for page in sorted((DATA / "kernelindex").glob("sol-*")):
        facts = json.loads(page.read_text())
        spec = facts["run"]["spec"]
        row = (
            listed["data"]["submissions"][0]
            | spec["sourceNative"]["metrics"]
            | {
                "id": int(spec["sourceNative"]["externalId"]),
                "kernel_name": spec["sourceNative"]["benchmark"],
                "finished_at": spec["observedAt"].replace("Z", "789"),
                "evaluation_stack_version": facts["protocol"]["spec"]["harness"]["version"],
            }
        )
        write_lines("row.json", [{"data": {"submissions": [row]}}])
        made = [
            item for _, item in formats.read(Input(Path("row.json")), Declared(), Library(), known)
        ]
        assert made[-1].manifest.digest == facts["digest"]


def test_a_board_needs_no_detail_and_ranks_by_score_as_its_source_does(catalog, shared):
    path = shared / "public/sol-api/board-kernel-179.json"
    report = catalog.ingest(path)
    assert (report.new, sum(report.files[0].skipped.values())) == (33, 3)
    board = [
        f"submission/{r['submission_id']}"
        for r in json.loads(path.read_text())["data"]["rankings"]
        if r["rank"]
    ]
    ranking = catalog.view().rank(board[0], by="sol_score").runs
    assert [run.external_id for run in ranking if run.external_id in board] == board
    assert [run.external_id for run in ranking if "faster_than_bound" in run.flags] == board[:1]


def test_searches_find_the_catalogs_runs(imported):
    def found(words, **filters):
        return list(imported.runs(Filters(words=words, **filters)))

    # 128 are named `rmsnorm`, of which three are in fp32. Nine more are named `rms_norm`.
    operations = [run.operation for run in found("rmsnorm", gpu="b200")]
    assert Counter("rmsnorm" in name for name in operations) == {True: 128, False: 9}
    in_bf16 = [run.operation for run in found("rmsnorm bf16", gpu="b200")]
    assert Counter(operations) - Counter(in_bf16) == {"038_flux_multi_head_rmsnorm_qk": 3}
    assert {run.kind for run in found("MLPerf Inference mixtral")} == {"serving"}
    [run] = found("sol-execbench:submission/12057")
    assert (
        found("submission/12057") == found(imported.show(run.digest).ingests[0].stated.id) == [run]
    )
