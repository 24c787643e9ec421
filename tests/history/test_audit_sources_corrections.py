"""`audit --sources`, where a row calls for a correction."""

from ledger.jobs.ingest.corrections import Corrections
from tests.history.test_audit_sources import audited, counts
from tests.ingest.test_leaderboard import DETAIL, listed
from tests.support import run_document, runs, write_lines
from tests.support.claims import forge_claim


def test_a_disqualified_run_that_was_left_standing_is_a_contradiction(book, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Corrections, "retract", lambda *_: None)
        book.ingest(write_lines("a.json", [DETAIL, listed(is_disqualified=True)]))
    [mismatch] = audited(book).sources.mismatches
    assert (mismatch.claimed, mismatch.found) == ("never retracted", "disqualified")
    book.retract(mismatch.run, "Its source disqualified it")
    assert counts(book) == {"matched": 1}


def test_an_ingest_that_only_passes_on_a_correction_matches(book):
    """A source's correction needs an ingest, so the state that stood is ingested again."""
    book.ingest(write_lines("a.json", [DETAIL, listed()]))
    [run] = runs(book)
    book.ingest(write_lines("b.json", [listed(is_disqualified=True, finished_at=None)]))
    ingests = book.view().log(run=run.digest, type="run-ingested")
    stated = [entry.body.get("stated") for entry in ingests]
    assert stated == [None, {"by": "sol-execbench", "details": {"state": "retracted"}}]
    assert counts(book) == {"matched": 2}


def test_nothing_else_may_be_stated_with_a_correction(book):
    book.ingest(write_lines("run.json", [run_document(5)]))
    correction = {"by": "local", "details": {"state": "retracted"}}
    entries = [
        forge_claim(book, runs(book)[0].digest, edit=lambda body, m=more: body.update(stated=m))
        for more in (
            correction | {"rank": 1},
            correction | {"by": "The GPU's maker"},
            correction | {"details": {"award": "fastest"}},
            correction | {"details": {"state": "confirmed as the fastest"}},
            correction | {"details": {"supersedes": "every other kernel"}},
        )
    ]
    found = audited(book).sources.mismatches
    assert [(each.entry, each.field) for each in found] == [(n, "stated") for n in entries]
