import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime
from pathlib import Path

import pytest

from ledger import BadInput, Ledger, Unavailable
from ledger.events.types import Type
from ledger.opened.location import Location
from ledger.rules.event_types import plain_event
from ledger.store.recorder import Commit
from ledger.tlog.checkpoint import Checkpoint
from ledger.tlog.merkle import Frontier, stored_count
from tests.support import TRACES, run_document, runs, write_lines
from tests.support.answers import every_answer
from tests.support.commands import spawn
from tests.support.forge import entries_of


def test_every_point_equals_a_ledger_of_only_those_entries(story):
    entries = entries_of(story.location)
    assert {plain_event(entry).type for entry in entries} == set(Type)
    store, tree = Location("prefix").prepare(), Frontier()
    with store.session(write=True):
        store.recorder.create()
    with Ledger(story.location) as whole:
        for entry in entries:
            hashes = [*enumerate(tree.append(entry.leaf()), stored_count(entry.position))]
            unsigned = Checkpoint("prefix", tree.size, tree.root()).text().encode() + b"\n"
            store.record([entry], Commit(hashes, [], [(tree.size, unsigned)]))
            with Ledger("prefix") as prefix:
                prefix._opened.blobs = whole._opened.blobs
                prefix.rebuild()
                then, replayed = (every_answer(v) for v in (whole.view(tree.size), prefix.view()))
            # Erasure alone reaches back: the prefix does not know why that text is gone.
            assert then.replace('"erased":true', '"erased":false') == replayed.replace(
                '"erased":true', '"erased":false'
            )
    store.close()


def test_deleting_or_corrupting_the_projections_changes_no_answer(story, story_copy):
    with Ledger(story.location) as original:
        expected = every_answer(original.view())
    file = story_copy / "projections.db"
    sound = file.read_bytes()
    for damaged in (
        None,
        b"",
        b"junk" * 999,
        sound[:20_000],
        sound[:9000] + bytes(len(sound) - 9000),
    ):
        file.unlink() if damaged is None else file.write_bytes(damaged)
        with Ledger(story_copy) as copy:
            assert every_answer(copy.view()) == expected


def test_another_ledgers_projections_are_not_believed(story, measured):
    expected = every_answer(measured.view())
    measured.close()
    shutil.copy(Path(story.location, "projections.db"), ".kledger")
    with Ledger() as reopened:
        assert every_answer(reopened.view()) == expected


def test_a_time_means_the_entries_recorded_by_then(story, kledger):
    with Ledger(story.location) as book:
        assert book.view(book.view().entry(story.note).recorded_at).size == story.note + 1
        assert book.view("2999-01-01").size == story.size
        for point, cause in (
            ("2001-01-01", "--observed-before"),
            (0, "from 1"),
            (10**9, "no point"),
            ("soon", "not a time"),
        ):
            with pytest.raises(BadInput, match=cause):
                book.view(point)
    assert "As of tree size 9" in kledger("runs", "--as-of", 9, "--ledger", story.location).err


def test_each_change_in_a_diff_names_the_entry_that_made_it(story):
    with Ledger(story.location) as book:
        steps = [
            c for size in range(2, story.size + 1) for c in book.view(size).diff(size - 1).changes
        ]
        causes = {(change.kind, book.view().entry(change.entry).type) for change in steps}
        assert causes == {
            ("new", "run-ingested"),
            ("retracted", "run-retracted"),
            ("reinstated", "run-reinstated"),
            ("superseded", "run-superseded"),
            *(("leader", f"run-{verb}") for verb in ("ingested", "retracted", "reinstated")),
            *((kind, "protocol-barred") for kind in ("barred", "leader", "level")),
            *((kind, "bar-lifted") for kind in ("unbarred", "leader", "level")),
            *(("level", kind) for kind in ("rerun-recorded", "policy-set", "key-revoked")),
        }
        for start in range(1, story.size, 7):
            for change in book.view().diff(start).changes:
                same = [s for s in steps if (s.kind, s.entry) == (change.kind, change.entry)]
                assert change.entry >= start
                assert change.run in {step.run for step in same}


def test_writing_while_a_listing_is_being_read(book):
    book.ingest(write_lines("runs.jsonl", (run_document(5, workload=n) for n in range(5))))
    file = Path(".kledger/projections.db").stat().st_ino
    for run in book.view().runs():
        book.retract(run.digest, "Wrong")
        assert book.view().show(run.digest).reasons == ["RETRACTED"]
        assert Path(".kledger/projections.db").stat().st_ino == file


@pytest.mark.parametrize("pattern", ["projections.db", "projections.db*"])
def test_the_projections_may_be_deleted_under_an_open_ledger(measured, pattern):
    assert len(runs(measured)) == 20
    for path in Path(".kledger").glob(pattern):
        path.unlink()
    assert spawn("status").communicate()[1] == ""
    measured.ingest(TRACES / "h200-pass-1.jsonl")
    assert len(runs(measured)) == measured.view().status().runs == 40


def test_closing_leaves_a_query_in_another_thread_its_connection(book):
    with pytest.raises(Unavailable, match="was closed"), book._opened.store.session() as cursor:
        with ThreadPoolExecutor(1) as pool:
            pool.submit(book.close).result()
        assert list(cursor.execute("SELECT format FROM about")) == [(1,)]


def test_closing_under_a_reader_is_an_error_and_no_crash(measured):
    view = measured.view()

    def read():
        while True:
            list(view.log())

    with ThreadPoolExecutor(3) as pool:
        readers = [pool.submit(read) for _ in range(3)]
        list(view.runs())
        measured.close()
        assert {type(reader.exception()) for reader in readers} == {Unavailable}


def test_a_naive_datetime_is_local_time(book, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "PST8")
        time.tzset()
        now = datetime.now()
        found = book.view(now).size
    time.tzset()
    assert found == book.view(date(2999, 1, 1)).size == 1
