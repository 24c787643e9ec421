"""The projections' caches and shortcuts, each held to the plain way of getting the answer."""

import random
import sqlite3
from contextlib import closing

import httpx
import pytest

from ledger import Key, Ledger, Unavailable
from ledger.events.types import Type
from ledger.opened.writer import Draft
from ledger.rules.form import sign_event
from projections.model import ranking
from projections.model.rank_tracker import RankTracker
from projections.tables import database, projector
from projections.tables.columns import Contender
from tests.support import granted, run_document, run_of, runs, write_lines
from tests.support.commands import serving
from tests.support.forge import entries_of, rewrite


def test_a_large_group_sees_a_voided_successor_come_back(book):
    book.ingest(write_lines("group.jsonl", (run_document(100 + n) for n in range(300))))
    leader, since = runs(book)[0].digest, book.view().size
    elsewhere = write_lines("other.jsonl", [run_document(5, workload=2)])
    with granted(book, "importer", "thief") as importer:
        importer.ingest(elsewhere)
    book.supersede(leader, by=runs(book)[0].digest, reason="Replaced")
    assert book.view().show(leader).rank is None
    book.revoke("thief", "Stolen", compromised_since=since)
    assert book.view().show(leader).rank == 1
    book.ingest(elsewhere)
    shown = book.view().show(leader)
    assert (shown.rank, shown.reasons) == (None, ["SUPERSEDED"])
    moments = book.view().history(leader)
    ranks = [c.after for moment in moments for c in moment.changes if c.field == "rank"]
    assert ranks == [1, None, 1, None]
    assert book.view(since).show(leader).rank == 1


def test_rows_that_are_made_again_after_a_bulk_ingest_are_the_log_s(book, monkeypatch):
    monkeypatch.setattr(database, "PAGE", 1)
    book.ingest(write_lines("first.jsonl", [run_document(5)]))
    before = book.view()
    book.ingest(write_lines("bulk.jsonl", (run_document(100 + n) for n in range(40))))
    assert (len(list(before.runs())), len(runs(book))) == (1, 41)
    assert book.audit().projections == "checked"


def test_a_listing_says_of_each_run_what_its_own_page_does(story):
    with Ledger(story.location) as book:
        for listed in runs(book):
            assert dict(listed).items() <= dict(book.view().show(listed.digest)).items()


def test_a_tracked_rank_is_the_rank_in_the_whole_group():
    chance = random.Random(1)
    for _ in range(60):
        rows = []
        for n in range(25):
            value, width = chance.randint(1, 15), chance.choice([None, 0, 1, 2, 3, 9])
            ends = (None, None) if width is None else (value - width, value + width)
            rows.append(
                Contender(n, str(n), 0, "passed", "latency:mean:ns", value, *ends, 0, str(n))
            )
        own, eligible = rows[0], {rows[0]}
        tracker = RankTracker(own, eligible, intervals=True)
        for row in chance.choices(rows, k=80):
            eligible ^= {row}
            tracker.set(row, eligible=row in eligible)
            assert tracker.rank() == ranking.ranks(eligible, intervals=True).get(own.run)


def projected_by_reopening(monkeypatch):
    """The entries that the next reader projects."""
    seen, rows_of = [], projector.rows_of
    monkeypatch.setattr(projector, "rows_of", lambda page: rows_of(seen.extend(page) or page))
    with Ledger() as reopened:
        reopened.view()
    return [entry.position for entry in seen]


@pytest.mark.parametrize(
    ("edit", "resumes"),
    [("SELECT 1", True), ("DELETE FROM tracking", False), ("UPDATE tree SET root = x'00'", False)],
)
def test_projection_resumes_from_its_tracking(measured, monkeypatch, edit, resumes):
    size = measured.view().size
    grant = {"key": Key().public, "role": "contributor", "name": "guest"}
    measured._writer().commit([Draft(Type.GRANTED, grant)])
    with closing(sqlite3.connect(".kledger/projections.db")) as db, db:
        db.execute(edit)
    assert projected_by_reopening(monkeypatch) == [*range(size if resumes else 0, size + 1)]


def test_a_file_from_a_release_with_other_event_types_is_rebuilt(measured, monkeypatch):
    size = measured.view().size
    monkeypatch.setattr(database, "_STAMP", database._stamp({"urn:kernel-ledger:run-blessed:v1"}))
    assert projected_by_reopening(monkeypatch) == [*range(size)]


def test_a_running_reader_refuses_a_later_rules_version(measured, kledger):
    status, run = measured.view().status(), run_of(measured, "torch_eager")
    policy = measured.view().entry(0).body["policy"] | {"rules": 2, "ranking": "ranking-v2"}
    event = sign_event(measured._writer().key, status.id, Type.POLICY, {"policy": policy})
    with serving(".kledger", "--read-only") as url, httpx.Client(base_url=url) as web:
        assert {web.get(f"/runs/{run}").status_code for _ in range(3)} == {200}
        rewrite(".kledger", len(entries_of(".kledger")), [event])
        assert web.get(f"/runs/{run}").status_code == 503
    for read in (measured.view, lambda: measured.view(2), lambda: measured.export("snapshot")):
        with pytest.raises(Unavailable, match="rules version 2"):
            read()
    assert "rules version 2" in kledger("runs", code=4).err


def test_a_kept_page_lasts_only_until_the_next_commit(measured):
    run = run_of(measured, "torch_eager")
    with serving(".kledger", "--read-only") as url, httpx.Client(base_url=url) as web:
        for note in ("First thoughts", "Second thoughts"):
            assert not any(note in web.get(f"/runs/{run}").text for _ in range(3))
            measured.attest(run, "reproduced", note)
            assert note in web.get(f"/runs/{run}").text
