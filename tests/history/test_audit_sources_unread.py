"""`audit --sources`, where a file or a row cannot be read as it was for its ingest."""

import json
from contextlib import nullcontext
from pathlib import Path

import pytest

from ledger import Declared
from ledger.base.canonical import digest_bytes
from ledger.events.types import Type
from ledger.jobs.audit.sources import rereading
from ledger.opened.writer import Draft
from ledger.sources import formats
from tests.history.test_audit_sources import (
    TABLE,
    as_release_1_0,
    audited,
    counts,
    mapped,
    saved,
    trace,
)
from tests.ingest.test_leaderboard import DETAIL, listed
from tests.support import run_document, runs, write_lines
from tests.support.claims import forge_claim


def citing(**provenance):
    return lambda body: body["provenance"].update(provenance)


def reason_of(book, entry):
    [reason] = [each.reason for each in audited(book).sources.reasons if entry in each.entries]
    return reason


def test_sources_cannot_be_checked_with_only_the_log(book, kledger):
    assert "leave out --log-only" in kledger("audit", "--sources", "--log-only", code=2).err


def test_a_file_that_no_run_cites_has_all_its_rows_omitted(book):
    data = write_lines("runs.jsonl", [run_document(5), run_document(6)]).read_bytes()
    blob = {"digest": digest_bytes(data), "size": len(data), "visibility": "public"}
    body = {"blob": blob, "name": "runs.jsonl", "kind": "input"}
    book._writer().commit([Draft(Type.CAPTURED, body, {blob["digest"]: data})])
    [finding] = book.audit(sources=True).findings
    assert finding.text.endswith("2 results that the ledger lacks: line 1; line 2")


def test_a_file_is_read_in_only_so_many_ways(book, monkeypatch):
    for version in "123":
        trace(book, [0], declared=Declared(harness_version=version))
    assert counts(book) == {"matched": 3}
    monkeypatch.setattr(rereading, "_MOST_READINGS", 2)
    assert counts(book) == {"matched": 2, "unchecked": 1}
    assert "more than 2 ways" in audited(book).sources.reasons[0].reason


def test_an_old_ingest_is_not_accused_for_its_files_encoding(book):
    text = json.dumps(run_document(5, title="быстро"), ensure_ascii=False)
    Path("run.json").write_bytes(text.encode("cp1251"))
    with as_release_1_0():
        book.ingest("run.json", declared=Declared(encoding="cp1251"))
    [reason] = book.audit(sources=True).sources.reasons
    assert "the encoding was not recorded" in reason.reason
    forge_claim(book, runs(book)[0].digest, 4)
    assert counts(book) == {"unchecked": 1, "mismatched": 1}


def cite_an_invalid_row(book):
    rows = [run_document(5), run_document(6, status="splendid")]
    book.ingest(write_lines("runs.jsonl", rows), skip_invalid=True)
    return forge_claim(book, runs(book)[0].digest, 6, edit=citing(row="line 2"))


def test_a_run_cannot_come_from_an_invalid_row(book):
    entry = cite_an_invalid_row(book)
    [mismatch] = audited(book).sources.mismatches
    assert mismatch.entry == entry
    assert mismatch.found.startswith("no run (spec.status")


def test_an_old_ingest_may_have_taken_a_row_that_is_invalid_today(book):
    with as_release_1_0():
        entry = cite_an_invalid_row(book)
    assert counts(book) == {"matched": 1, "unchecked": 1}
    assert "today's reader refuses its row: spec.status" in reason_of(book, entry)


@pytest.mark.parametrize("release", [as_release_1_0, nullcontext], ids=["1.0", "today"])
def test_a_run_cannot_come_from_a_skipped_row(book, release):
    rows = listed()["submissions"] + listed(id=9, submission_mode="private")["submissions"]
    book.ingest(write_lines("detail.json", [DETAIL]))
    with release():
        book.ingest(write_lines("list.json", [{"submissions": rows}]))
    forge_claim(book, runs(book)[0].digest, 7, edit=citing(row="submissions[1]"))
    [mismatch] = audited(book).sources.mismatches
    assert mismatch.found.startswith("no run (it is one of the private")


@pytest.mark.parametrize("record", [b'{"dialect": "excel"}', b'{"clocks": 7}', b"[]", b"{"])
def test_declarations_that_are_not_understood_count_as_not_recorded(book, monkeypatch, record):
    with monkeypatch.context() as patch:
        patch.setattr(formats, "record_of", lambda declared: record)
        [run] = trace(book, [0], declared=Declared(clocks="locked"))
    assert counts(book) == {"matched": 1}
    forge_claim(book, run, 7)
    assert counts(book) == {"matched": 1, "mismatched": 1}


def test_an_old_table_that_cannot_be_read_is_unchecked(book):
    Path("t.csv").write_bytes(TABLE.encode("cp500"))
    with as_release_1_0():
        book.ingest("t.csv", declared=Declared(mapping=mapped().mapping, encoding="cp500"))
    [reason] = book.audit(sources=True).sources.reasons
    assert (reason.runs, "the file cannot be read" in reason.reason) == (2, True)


def test_an_old_tables_row_that_cannot_be_read_is_unchecked(book):
    with as_release_1_0():
        table = saved("t.csv", TABLE + "scale,odd,8,61.5,ok,one,too,many\n")
        book.ingest(table, declared=mapped(), skip_invalid=True)
    entry = forge_claim(book, runs(book)[0].digest, 61_500, edit=citing(row="line 4"))
    assert counts(book) == {"unchecked": 3}
    assert "its row cannot be read" in reason_of(book, entry)


def test_an_old_tables_failed_run_has_no_value_to_look_for(book):
    with as_release_1_0():
        table = saved("t.csv", TABLE + "scale,broken,8,,failed\n")
        book.ingest(table, declared=mapped({"status": "status"}))
    reasons = book.audit(sources=True).sources.reasons
    assert [each.runs for each in reasons if "no value to look for" in each.reason] == [1]
