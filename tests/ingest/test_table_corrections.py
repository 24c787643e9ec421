"""Tables that come again: corrected by their author, or misread by release 1.0."""

import re
import shlex
from contextlib import contextmanager, nullcontext

import pytest

from ledger.sources import formats
from tests.history.test_audit_sources import as_release_1_0, counts
from tests.ingest.test_leaderboard import DETAIL, listed
from tests.ingest.test_table_cases import AVERAGE, HEADER, SCAN, found, ingest  # noqa: F401
from tests.support import runs, write_lines

# ruff: noqa: F811

BATCH = f"axis-batch.csv {SCAN} --column axes=批量"
TICKS = (
    "| kernel | variant | size | time_ms |\n|---|---|---|---|\n| scan | `serial` | 4096 | 0.91 |\n"
)


@contextmanager
def misreading():
    read = formats.read

    def formerly(*arguments):
        return ((place, getattr(item, "former", None) or item) for place, item in read(*arguments))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(formats, "read", formerly)
        patch.setattr("ledger.jobs.ingest.repeat.LastIngest.remember", lambda *_: None)
        yield


def command_in(notice):
    return shlex.split(re.search("`kledger (.*)`", notice)[1])


@pytest.mark.parametrize("is_recorded", [False, True])
@pytest.mark.parametrize(
    ("words", "digest_in_1_0"),
    [(BATCH, "de102718fdaf"), (f"t.csv {SCAN} --source two", "311ca8a6")],
)
def test_a_misread_row_is_superseded_and_never_stands_twice(
    book, ingest, words, digest_in_1_0, is_recorded
):
    with misreading(), nullcontext() if is_recorded else as_release_1_0():
        ingest(words, TICKS)
    [old] = runs(book)
    assert old.digest.startswith(f"sha256:{digest_in_1_0}")
    assert counts(book) == {"matched" if is_recorded else "unchecked": 1}
    [notice] = ingest(words)["files"][0]["notices"]
    assert "supersede the old" in notice
    [new] = runs(book, status="eligible")
    assert (new.digest != old.digest, new.solution) == (True, "serial")
    assert counts(book) == ({"matched": 2} if is_recorded else {"matched": 1, "unchecked": 1})
    assert ingest(f"{words} --skip-invalid")["appended"] == 0


def test_reading_again_does_not_bring_back_a_retracted_run(book, ingest):
    with misreading():
        ingest(BATCH)
    book.retract(runs(book)[0].digest, "It cheats")
    assert ingest(BATCH)["appended"] == 0


@pytest.mark.parametrize("is_recorded", [False, True])
def test_a_summary_row_that_was_ranked_is_named(book, ingest, kledger, is_recorded):
    with misreading(), nullcontext() if is_recorded else as_release_1_0():
        ingest(AVERAGE)
    assert counts(book) == {"matched" if is_recorded else "unchecked": 6}
    for notice in ingest(AVERAGE)["files"][0]["notices"]:
        kledger(*command_in(notice))
    assert sorted(run.value for run in runs(book, status="retracted")) == [18_000, 30_000]


def test_a_corrected_value_gets_a_command_that_works(book, ingest, kledger):
    ingest(f"t.csv {SCAN}", HEADER + "scan,a,8,0.1\nscan,b,8,2\n")
    report = ingest(f"t.csv {SCAN}", HEADER + "scan,a,8,10\nscan,b,8,2\nscan,c,8,3\n")
    [notice] = report["files"][0]["notices"]
    assert notice.startswith("line 2 has 10.0 ms where run")
    kledger(*command_in(notice))
    assert found(book) == "b=2000 c=3000 a=10000 a"


def test_one_more_measurement_is_no_correction(ingest):
    ingest(f"t.csv {SCAN}", HEADER + "scan,a,8,1\n")
    report = ingest(f"t.csv {SCAN}", HEADER + "scan,a,8,2\nscan,a,8,1\n")
    assert not [each for each in report["files"][0]["notices"] if "supersede" in each]


def test_ingest_names_the_runs_that_a_disqualification_retracts(book, kledger):
    book.ingest(write_lines("first.json", [{"data": DETAIL}, {"data": listed()}]))
    [run] = runs(book)
    caught = listed(is_disqualified=True, disqualification_reason="Cached output")
    write_lines("caught.json", [{"data": caught}])
    assert f"Would retract {run.digest[7:19]}" in kledger("ingest", "caught.json", "--dry-run").out
    [named] = book.ingest("caught.json").retracted
    assert (named.digest, named.title) == (run.digest, run.title)
    assert "Cached output" in named.reason
    assert book.ingest("caught.json").retracted == []
