"""A server keeps lookups and descriptions of runs across commits. A new server has kept nothing."""

import shutil
import time
from contextlib import closing
from pathlib import Path

import pytest

from ledger import Ledger, VerificationFailed, clone
from ledger.base import times
from ledger.home import Home
from ledger.manifests.identity import manifest_digest
from ledger.opened.ledger import OpenLedger
from ledger.opened.location import Location
from ledger.server import code, counting, descriptions, render, run_page
from ledger.server.host import Host
from ledger.tlog.tiles import blob_path
from projections.model import following, group_ranks
from projections.model.group import Group
from tests.support import granted, run_document, run_of, write_lines
from tests.support.sites import site_of

DOCUMENTS = [run_document(30), run_document(10), run_document(20), run_document(5, workload=2)]
EARLIER, LEADER, SECOND, APART = RUNS = [manifest_digest(each) for each in DOCUMENTS]
PROTOCOL = DOCUMENTS[0]["spec"]["protocolDigest"]


@pytest.fixture
def ask(book):
    """The site of a group of three, whose leader replaced an earlier state, and of a run apart."""
    leader = {"run": DOCUMENTS[1], "supersedes": EARLIER}
    book.ingest(write_lines("runs.jsonl", [DOCUMENTS[0], leader, *DOCUMENTS[2:]]))
    with site_of(".kledger") as ask:
        yield ask


@pytest.fixture
def described(monkeypatch):
    """A list that gains each run that is described afresh."""
    digests, detail = [], run_page.detail
    monkeypatch.setattr(
        run_page, "detail", lambda run, *rest: digests.append(run.digest) or detail(run, *rest)
    )
    return digests


def pages(ask, query=""):
    return [ask("GET", f"/runs/{run}{query}").raise_for_status().text for run in RUNS]


def checked_pages(ask, query=""):
    kept = pages(ask, query)
    render.piece.cache_clear()
    with site_of(".kledger") as new:
        assert kept == pages(new, query)
    return kept


def test_after_each_kind_of_commit_the_pages_are_those_of_a_new_server(book, ask):
    def last():
        return book.view().size - 1

    for commit in [
        lambda: book.attest(SECOND, "reproduced", "The same"),
        lambda: book.withdraw(last(), "A mistake"),
        lambda: book.dispute(LEADER, "other", "Its flag is quoted on its rivals' pages"),
        lambda: book.resolve(last(), "rejected", "It is sound"),
        lambda: book.dispute(EARLIER, "other", "The leader inherits this"),
        lambda: book.withdraw(last(), "A mistake"),
        lambda: book.attest(APART, "reproduced", "Ring me at home"),
        lambda: book.erase(last(), "Private"),
        lambda: book.ingest(write_lines("new.jsonl", [run_document(7)])),
        lambda: book.retract(SECOND, "Cached"),
        lambda: book.set_policy(attesters="granted"),
    ]:
        before = pages(ask)
        commit()
        assert checked_pages(ask) != before


def test_a_rerun_is_no_remark(measured):
    run = run_of(measured, "torch_eager")
    with granted(measured, "runner", "a") as runner, site_of(".kledger") as ask:
        assert "No reruns yet" in ask("GET", f"/runs/{run}").text
        runner.rerun_typed(run, gpu="H100", latency="2ms")
        assert "a on a" in ask("GET", f"/runs/{run}").text


def test_a_remark_has_only_the_runs_that_it_affects_described_again(book, ask, described):
    pages(ask)
    for remarked, affected in [(APART, [APART]), (LEADER, [EARLIER, LEADER, SECOND])]:
        described.clear()
        size = book.dispute(remarked, "other", "Why").entry + 1
        assert all(f"at tree size {size}," in page for page in pages(ask))
        assert described == affected


@pytest.mark.parametrize("query", ["?trust=typed=false", "?observed_before=2026-06-01"])
def test_another_point_neither_gets_nor_gives_the_present_descriptions(book, ask, query):
    pages(ask)
    book.attest(APART, "reproduced", "The same")
    checked_pages(ask, query)
    checked_pages(ask)


def test_a_remark_can_be_the_first_entry_after_a_bar_has_ended(book, ask, monkeypatch):
    book.bar(PROTOCOL, "Why", start="2026-02-01", until=times.iso(times.now() + times.MINUTE))
    assert "No rerun made now counts" in pages(ask)[2]
    later = time.time_ns() + 120 * 10**9
    monkeypatch.setattr(time, "time_ns", lambda: later)
    book.attest(APART, "reproduced", "The same")
    assert "No rerun made now counts" not in checked_pages(ask)[2]


def test_code_that_could_not_be_read_is_tried_again(measured, monkeypatch):
    def damaged(*_):
        raise VerificationFailed("damaged")

    run = run_of(measured, "torch_eager")
    with site_of(".kledger") as ask:
        with monkeypatch.context() as patch:
            patch.setattr(code, "files_of", damaged)
            assert "Source code" not in ask("GET", f"/runs/{run}").raise_for_status().text
        monkeypatch.setattr(code, "files_of", lambda *_: [code.CodeFile("a.py", b"pass")])
        assert "Source code" in ask("GET", f"/runs/{run}?again").text


def test_descriptions_keep_within_their_room(book, ask, described, monkeypatch):
    monkeypatch.setattr(descriptions, "_ROOM", len(pages(ask)[0]) // 2)
    book.set_policy(tolerance=0.04)
    pages(ask)
    described.clear()
    pages(ask, "?again")
    assert described == RUNS


def test_a_base_serves_only_so_many_remarks(book, ask, monkeypatch):
    monkeypatch.setattr(following, "_MOST_REMARKS", 1)
    host = Host(book._opened)
    first = host.latest()
    book.attest(APART, "reproduced", "One")
    assert host.latest().base is first
    book.attest(APART, "reproduced", "Two")
    assert host.latest().base is None


def test_nothing_is_borrowed_from_another_history(book, ask, monkeypatch):
    clone(".kledger", "fork")
    shutil.copytree(Home().keys(book._opened.id).path, keys := Path("keys"))
    book.retract(SECOND, "Only in one history")
    shutil.copytree(keys, Home().keys(book._opened.id).path, dirs_exist_ok=True)
    with Ledger("fork") as fork:
        fork.attest(APART, "reproduced", "One")
        fork.attest(APART, "reproduced", "Two")
    with closing(OpenLedger(Location("fork"), Home())) as other:
        views = following.Following(book._opened.projections, book._opened.store, other.blobs)
        assert views.latest().marks(SECOND)[-1].kind == "retract"
        views._db, views._log = other.projections, other.store  # as a restored database would
        assert views.latest().marks(SECOND)[-1].kind == "ingest"


def test_large_groups_are_ranked_before_anyone_asks(book, ask, monkeypatch):
    monkeypatch.setattr(group_ranks, "_SMALL", 1)
    host = Host(book._opened)
    counting.count(host.latest())
    book.attest(LEADER, "reproduced", "The same")
    monkeypatch.setattr(group_ranks, "_contenders", lambda *_: pytest.fail("it was ranked again"))
    view = host.latest()
    assert Group(view, view.ingests_of(LEADER)[0].grp).ranks == {LEADER: 1, SECOND: 2}


def test_a_mirror_shows_a_text_that_its_source_lacked_at_first(book, ask):
    note = book.attest(APART, "reproduced", "The same here").entry
    book.publish("site")
    blob = Path("site", blob_path(book.view().entry(note).body["text"]["digest"]))
    blob.rename("away")
    with site_of("site") as mirror:
        assert "missing from this copy" in pages(mirror)[3]
        Path("away").rename(blob)
        assert "The same here" in pages(mirror, "?again")[3]
