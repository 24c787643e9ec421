"""Files in the shapes that people's tools write. All are made up."""

import shlex
import shutil
import tomllib
from pathlib import Path

import pytest

from ledger import BadInput
from ledger.manifests.tokens import as_written, spelled_out
from tests.support import runs

CASES = Path(__file__).parent / "cases"
SCAN = "--mapping scan.toml"
AVERAGE = (
    "average-row.csv --mapping base.toml --constant operation=norm --column 'axes=(rows, cols)' "
    "--value eager-latency=eager --value fused-latency=fused"
)
STACKED = (
    "--mapping base.toml --constant operation=copy --constant implementation=lib "
    "--column axes=size --column value=copy_ms"
)
HEADER = "kernel,variant,size,time_ms\n"


@pytest.fixture
def ingest(book, kledger):
    """Runs `kledger ingest` among the cases. With `table`, that text is `t.csv`."""
    shutil.copytree(CASES, ".", dirs_exist_ok=True)

    def ingest(words, table=None, code=0):
        if table:
            Path("t.csv").write_text(table)
        words = ["ingest", *shlex.split(words)]
        return kledger(*words, code=code).err if code else kledger.json(*words)

    return ingest


def found(book):
    """Each run's implementation and microseconds, in the order of rank."""
    return " ".join(
        f"{run.solution}={run.value / 1000:g}" if run.rank else run.solution for run in runs(book)
    )


def skipped(report):
    return sum(sum(file["skipped"].values()) for file in report["files"])


@pytest.mark.parametrize(
    ("words", "expected", "left_out"),
    [
        (f"header-grows.csv {SCAN}", "warp=220 lookback=310 block=350 serial=910", 0),
        (AVERAGE, "fused=6 eager=10 fused=30 eager=50", 2),
        (f"repeated-column.csv {SCAN}", "warp=220 serial=910", 0),
        (f"case-columns.csv {SCAN}", "warp=220 serial=910", 0),
        (f"stacked-sheet.csv {STACKED}", "lib=11 lib=19", 4),
        ("trace-set", "warp=220", 1),
        (
            f"status-words.csv {SCAN} --column status=verdict",
            "warp=220 lookback=310 block=350 serial=910 racy broken unchecked",
            0,
        ),
        (f"marked-up.md {SCAN}", "warp=220 block=350 serial=910", 0),
        (
            "poll-log.jsonl --mapping base.toml --column operation=kernel_name "
            "--constant implementation=mine --column value=latency_ms --skip-invalid",
            "mine=220",
            1,
        ),
        (f"nested-rows.json {SCAN}", "warp=220 serial=910", 0),
        (f"passed-untimed.csv {SCAN} --column status=correct", "serial warp racy", 0),
    ],
)
def test_each_case_gives_its_runs_and_passes_an_audit(book, ingest, words, expected, left_out):
    assert skipped(ingest(words)) == left_out
    assert sorted(found(book).split()) == sorted(expected.split())
    checked = book.audit(sources=True).sources
    assert (checked.matched, checked.omitted) == (len(expected.split()), 0)


@pytest.mark.parametrize("above", [1, 198, 199, 250])
def test_no_row_above_a_wider_header_is_lost(ingest, above):
    table = HEADER + "".join(f"scan,a,{n},1.5\n" for n in range(above))
    table += HEADER.replace("\n", ",gbps\n") + "scan,b,1,2.5,40\n" * 1 + "scan,c,1,3.5,30\n"
    assert ingest(f"t.csv {SCAN} --column figures=gbps --dry-run", table)["new"] == above + 2


def test_a_header_that_lacks_an_axis_is_noted(ingest):
    table = "kernel,variant,time_ms\nscan,a,1.5\n" + HEADER + "scan,b,8,2.5\nscan,c,8,3.5\n"
    report = ingest(f"t.csv {SCAN}", table)
    assert report["new"] == 3
    assert "no column 'size'" in report["files"][0]["notices"][0]


@pytest.mark.parametrize("between", ["", "\n", "Pooling,,\n"])
def test_another_table_of_the_same_width_is_not_read_as_more_rows(book, ingest, between):
    table = f"size,copy_ms,gbps\n1024,0.011,5\n{between}width,pool_ms,stride\n64,0.001,2\n"
    ingest(f"t.csv {STACKED}", table)
    assert found(book) == "lib=11"


def test_a_failed_row_of_only_words_is_no_header(book, ingest):
    table = (
        HEADER + "scan,a,8,1.5\n\nsort,b,tiny,OOM\n\nscan,c,8,2.5\n\nscan,d,big,lost\nscan,e,8,3\n"
    )
    assert skipped(ingest(f"t.csv {SCAN}", table)) == 2
    assert found(book) == "a=1500 c=2500 e=3000"


def test_axes_in_any_script_stay_apart_and_are_shown(book, ingest, kledger):
    ingest(f"axis-batch.csv {SCAN} --column axes=批量")
    ingest(f"axis-length.csv {SCAN} --column axes=长度")
    assert sorted((run.workload, run.rank) for run in runs(book)) == [
        ("scan · 批量=64", 1),
        ("scan · 长度=64", 1),
    ]
    assert "xu_" not in kledger("show", runs(book)[0].digest).out


@pytest.mark.parametrize("name", ["批量", "размер_u41_", "α b", "𠀀", "m维"])  # noqa: RUF001
def test_a_name_that_is_spelled_out_can_be_read_back(name):
    assert spelled_out(name).isascii()
    assert as_written(spelled_out(name)) == name


@pytest.mark.parametrize("token", ["rows", "xu_u41_", "xu_ud800_", "xu_u1b_", "u6279_"])
def test_other_tokens_are_shown_as_they_are(token):
    assert as_written(token) == token


def test_metrics_and_software_in_other_scripts_stay_apart(book, ingest):
    table = "kernel,variant,size,time_ms,m,驱动,框架\n" + "".join(
        f"scan,a,8,5,{metric},{driver},2\n"
        for metric, driver in (("吞吐", 1), ("带宽", 1), ("带宽", 7))
    )
    options = "--constant unit=GB/s --column metric=m --column software=驱动,框架"
    ingest(f"t.csv {SCAN} {options}", table)
    assert len({run.group for run in runs(book)}) == 3


@pytest.mark.parametrize(
    ("last", "is_summary"),
    [
        ("scan,a,Geomean,9", True),
        ("Total,,,9", True),
        ("mean,,,9", True),
        ("Total,,16,9", True),
        ("scan,average,8,2", True),
        ("scan,average,8,9", False),
        ("mean,a,8,2", False),
        ("sum,a,8,4", False),
        ("scan,a,max,3", True),
        ("scan,a,max,70", False),
        (",,[MB],(ms)", True),  # a row of units is skipped too
    ],
)
def test_a_summary_row_is_told_by_more_than_its_word(ingest, last, is_summary):
    report = ingest(f"t.csv {SCAN} --dry-run", f"{HEADER}scan,a,8,1\nscan,b,8,3\n{last}\n")
    assert (report["new"], skipped(report)) == (3 - is_summary, is_summary)


def test_a_repeated_column_matters_only_if_it_is_used(book, ingest):
    said = ingest(f"repeated-column.csv {SCAN} --column figures=spread", code=2)
    assert "line 1: more than one column is named 'spread'" in said
    assert "differ only in case" in ingest(f"case-columns.csv {SCAN} --column axes=B,b", code=2)
    ingest(f"case-columns.csv {SCAN} --column axes=B")
    assert {run.workload for run in runs(book)} == {"scan · b=8"}


def test_a_mapping_declares_its_status_words(book, ingest):
    table = "kernel,variant,size,time_ms,s\n" + "".join(
        f"scan,{word},8,1,{word}\n" for word in ("Green", "red", "amber", "waiting")
    )
    words = f"t.csv {SCAN} --column status=s"
    assert "--status-word" in ingest(words, table, code=2)
    assert "cannot mean 'fine'" in ingest(f"{words} --status-word green=fine", code=2)
    declared = "green=passed", "RED=timeout", "waiting=skipped"
    assert skipped(ingest(words + "".join(f" --status-word {each}" for each in declared))) == 1
    assert {run.solution: run.status for run in runs(book)} == {
        "Green": "passed",
        "red": "timeout",
        "amber": "incomplete_evidence",
    }
    assert book.audit(sources=True).sources.matched == 3


def test_an_audit_does_not_vouch_for_a_failure_declared_to_pass(book, ingest):
    table = "kernel,variant,size,time_ms,s\nscan,a,8,1,failed\n"
    ingest(f"t.csv {SCAN} --column status=s --status-word failed=passed", table)
    assert book.audit(sources=True).sources.unchecked == 1


def test_the_suggested_mapping_works_once_its_blanks_are_filled(book, ingest):
    said = ingest("suggestion.csv", code=2)
    start = said[said.index("[columns]") : said.index("Nothing was")]
    columns = tomllib.loads(start)["columns"]
    assert (columns["value"], columns["status"]) == ("latency_ms", "status")
    for filling in ("scan", "ms", "H100", "2026-03-01"):
        start = start.replace('""', f'"{filling}"', 1)
    Path("filled.toml").write_text(start)
    ingest("suggestion.csv --mapping filled.toml")
    assert found(book) == "warp=220 serial=910"


def test_a_code_fence_is_ignored(book, ingest):
    with pytest.raises(BadInput, match="was signed for ledger e92eb15a933f"):
        book.ingest("fenced-note.json")
    Path("fenced.json").write_text(f"```json\n{Path('nested-rows.json').read_text()}```\n")
    assert ingest(f"fenced.json {SCAN}")["new"] == 2


def test_a_proof_or_checkpoint_survives_its_line_endings(ingest, kledger):
    assert "Verified" in kledger("verify", "no-final-newline.tlog-proof", "--vkey", "log.vkey").out
    checkpoint = kledger("checkpoint").out
    for kept in (checkpoint.rstrip(), checkpoint + "\n", checkpoint.replace("\n", "\r\n")):
        Path("kept").write_bytes(kept.encode())
        assert "No findings" in kledger("audit", "--checkpoint", "kept").out
