"""What only saves time or memory, held to the plain way."""

import os
import shutil
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest
from cachetools import LRUCache

from ledger import AuditFailed, BadInput, Declared, Ledger
from ledger.base.sqlite import scratch
from ledger.events.types import Type
from ledger.jobs.ingest import histories, intake
from ledger.jobs.ingest.pending import Pending
from ledger.manifests.kinds import make_manifest
from ledger.opened.writer import Draft
from ledger.sources import formats
from ledger.store.buffered import BufferedTable
from tests.ingest.test_leaderboard import DETAIL, listed
from tests.ingest.test_races import NEW, OLD, digest_of, others, standing, state
from tests.support import ORIGIN, TRACES, granted, run_document, write_lines
from tests.support.forge import entries_of, rewrite


@pytest.fixture
def read(monkeypatch):
    """The files that ingests have parsed."""
    files, plain = [], formats.read
    monkeypatch.setattr(
        formats, "read", lambda file, *rest: files.append(file) or plain(file, *rest)
    )
    return files


def forget_last_ingest(book):
    (book._opened.cache / "last-ingest.json").unlink()


def test_a_repeat_reports_what_reading_the_files_again_would(book, read):
    Path("in").mkdir()
    write_lines("in/runs.jsonl", [NEW, OLD, OLD, state(30, 1), state(30, 2), {"run": {}}])
    write_lines("in/list.jsonl", [listed(), listed(id=8, submission_mode="private"), DETAIL])
    Path("in/notes.txt").write_text("Nothing to ingest\n")
    book.ingest("in", skip_invalid=True)
    book.attest(digest_of(OLD), "reproduced", "No plan rests on this")
    read.clear()
    fast = [book.ingest("in", skip_invalid=True, dry_run=dry) for dry in (True, False)]
    assert read == []
    forget_last_ingest(book)
    assert fast == [book.ingest("in", skip_invalid=True, dry_run=dry) for dry in (True, False)]
    assert read
    assert (fast[0].new, fast[0].known, fast[0].refused) == (0, 6, 1)


def test_other_options_or_bytes_are_no_repeat(book):
    file = write_lines("runs.jsonl", [OLD, {"run": {}}])
    again = partial(book.ingest, file, skip_invalid=True)
    again()
    with pytest.raises(BadInput, match="line 2"):
        book.ingest(file)
    assert again(public=True).events == {Type.CAPTURED: 1}
    assert again().appended == 0
    assert again(declared=Declared(source="other")).events == {Type.INGESTED: 1}
    assert again().appended == 0
    before = file.stat()
    file.write_text(file.read_text().replace('"median": 10', '"median": 11'))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert again().new == 1


def test_a_voided_importer_s_file_is_no_repeat(book):
    file = write_lines("runs.jsonl", [OLD])
    with granted(book, "importer", "bot") as importer:
        importer.ingest(file)
    book.revoke("bot", "Leaked", compromised_since=0)
    [again] = book.ingest(file).files
    assert (again.new, again.notices) == (1, [])


def test_a_correction_ends_the_repeats(book):
    """A row that repeats the standing state's value is news once another state stands."""
    book.ingest(write_lines("first.jsonl", [state(20, 1), state(10, 2)]))
    assert book.ingest(file := write_lines("later.jsonl", [state(10, 3)])).new == 0
    older, newer = (digest_of(run_document(v, day=d)) for v, d in ((20, 1), (10, 2)))
    book.reinstate(older, "It was right")
    book.supersede(newer, by=older, reason="It was wrong")
    assert book.ingest(file).new == 1


def test_another_ledger_in_the_same_place_is_no_repeat():
    file = write_lines("runs.jsonl", [OLD])
    for changes in (0, 0, 5):
        with Ledger.create("ledger", origin=ORIGIN) as book:
            for n in range(changes):
                book.set_policy(tolerance=(n + 1) / 8)
            assert book.ingest(file).new == 1
        shutil.rmtree("ledger")


def test_a_trace_s_side_files_are_looked_for_again(book):
    trace = shutil.copy(TRACES / "h100-card-a-pass-1.jsonl", "trace.jsonl")
    first = book.ingest(trace)
    shutil.copy(TRACES.parent / "definition.json", ".")
    assert book.ingest(trace).new == first.new > 0


@pytest.fixture
def all_on_disk(monkeypatch):
    plain = BufferedTable.__init__
    monkeypatch.setattr(BufferedTable, "__init__", lambda t, db, name, **_: plain(t, db, name, 0))


def test_a_plan_that_outgrows_memory_is_the_same_plan(book, request, monkeypatch):
    rows = [
        state(11, 1),
        NEW,
        *others(2),
        state(30, 3),
        OLD,
        *others(2),
        state(21, 2),
        state(30, 4),
    ]
    file = write_lines("runs.jsonl", rows)
    plain = book.ingest(file, dry_run=True)
    assert plain.events == {Type.CAPTURED: 1, Type.INGESTED: 7, Type.SUPERSEDED: 3}
    request.getfixturevalue("all_on_disk")
    monkeypatch.setattr(intake, "_BATCH", 1)
    monkeypatch.setattr(histories, "LRUCache", lambda size: LRUCache(1))
    assert book.ingest(file, dry_run=True) == plain
    assert book.ingest(file).events == plain.events
    assert standing(book) == [20, 30]


@pytest.mark.parametrize("audited_before", [False, True])
def test_an_audit_that_outgrows_memory_knows_earlier_entries(
    book, all_on_disk, monkeypatch, audited_before
):
    monkeypatch.setattr("ledger.log.PAGE", 2)
    book.ingest(write_lines("runs.jsonl", [OLD]))
    if audited_before:
        book.audit()
    book.retract(digest_of(OLD), "Wrong")
    assert book.audit().checked == (1 if audited_before else 4)
    rewrite(".kledger", 4, [entries_of(".kledger")[2].envelope])
    with pytest.raises(AuditFailed, match="it repeats entry 2"):
        book.audit(full=not audited_before)


def test_a_replay_of_another_log_is_not_resumed(book):
    book.ingest(write_lines("runs.jsonl", [OLD]))
    book.audit()
    book.close()
    shutil.rmtree(".kledger")
    with Ledger.create(origin=ORIGIN) as other:
        other.ingest(write_lines("runs.jsonl", others(3)))
        assert other.audit(vkey=other.view().status().vkey).checked == 5


def test_a_refused_row_leaves_nothing_in_the_plan(book):
    """Its file's capture is planned before the row proves too large, and must be planned again."""
    large = run_document(
        10, sourceNative={"source": "s", "metrics": {f"m{n:060}": 1 for n in range(900)}}
    )
    report = book.ingest(write_lines("runs.jsonl", [large, OLD]), skip_invalid=True)
    assert "one event holds at most" in report.files[0].refused[0].cause
    assert report.events == {Type.CAPTURED: 1, Type.INGESTED: 1}
    assert book.audit().blobs["checked"] == 1


def test_a_manifest_that_was_taken_back_is_news_again(book):
    opened, digest = book._opened, "sha256:" + "a" * 64
    draft = Draft(Type.REGISTERED, {"digest": digest, "manifest": {}})
    with closing(scratch()) as db:
        pending = Pending(opened.store, opened.id, 1, db)
        assert [pending.offer(draft, digest) for _ in range(3)] == [True, False, False]
        pending.take_back()
        assert pending.offer(draft, digest)


def test_a_manifest_that_is_no_news_can_still_bring_a_name(book):
    spec = {"harness": {"name": "h"}, "measurement": {"timer": "cupti", "primaryStatistic": "mean"}}
    manifest = make_manifest("BenchmarkProtocol", "protocol", spec).document
    bundle = {"manifests": [{"manifest": manifest, "names": [name]} for name in "aaab"]}
    assert book.ingest(write_lines("bundle.jsonl", [bundle])).events == {Type.REGISTERED: 2}


def test_the_runs_of_one_group_and_time_are_looked_up_once(book, monkeypatch):
    book.ingest(write_lines("some.jsonl", others(5)))
    asked, plain = [], histories.similar_ingests
    monkeypatch.setattr(histories, "similar_ingests", lambda *a: asked.append(a) or plain(*a))
    report = book.ingest(write_lines("more.jsonl", others(9)))
    assert (report.new, report.known, len(asked)) == (4, 5, 1)
