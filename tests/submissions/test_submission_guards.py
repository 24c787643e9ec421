"""A submission only adds its author's results, and nobody can put a key's name to other runs."""

import gzip
import json
from base64 import b64decode
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ledger import BadInput, Declared, Key, Ledger, LedgerError, Outbox
from ledger.base import limits
from ledger.base.canonical import digest_bytes
from ledger.base.strict import b64
from ledger.events import submission
from ledger.events.entry import PAYLOAD_TYPE as EVENT
from ledger.events.types import DECLARED, Type
from tests.faults.test_fuzz import damaged, reshaped
from tests.history.test_audit_sources import audited, counts, signing
from tests.ingest.test_leaderboard import DETAIL, board, listed
from tests.support import ORIGIN, gpumode, granted, run_document, runs, write_lines
from tests.support.claims import forge_claim, ingest_of
from tests.support.problems import CLAIM, measured_again, problem
from tests.support.submissions import AUTHOR, payload_of, signed_as_is, submit, with_file


@pytest.fixture
def run(book):
    """The one run of mine.json, which is not accepted yet."""
    return submit(book, problem("lab")).runs[0].digest


def refused(book, path, cause):
    size = book.view().size
    with pytest.raises(BadInput, match=cause):
        book.ingest(path, skip_invalid=True)
    assert book.view().size == size


def responses(name, *data):
    return write_lines(name, [{"data": each} for each in data])


def test_a_changed_file_is_refused(book, run):
    envelope = json.loads(Path("mine.json").read_text())
    payload = b64decode(envelope["payload"])
    for old, new in (
        (b'"declared":{}', b'"declared":{"gpu":"B200"}'),
        (AUTHOR.public.encode(), Key().public.encode()),
        (b'{"submission"', b'["submission"'),
    ):
        changed = envelope | {"payload": b64(payload.replace(old, new))}
        refused(book, write_lines("changed.json", [changed]), "was changed")
    refused(book, write_lines("event.json", [envelope | {"payloadType": EVENT}]), "event.json")
    refused(book, write_lines("two.json", [envelope, run_document(5)]), "alone in its file")


def test_naming_the_format_does_not_make_another_payload_a_submission(book, run):
    envelope = json.loads(Path("mine.json").read_text()) | {"payloadType": EVENT}
    with pytest.raises(BadInput, match="not a submission: its payload type"):
        book.ingest(write_lines("event.json", [envelope]), declared=Declared(format="submission"))
    assert runs(book) == []


def test_it_holds_just_the_files_that_it_names(book, run):
    payload = with_file(payload_of(), "more.json", b"{}")
    lacking = payload | {"contents": payload_of()["contents"]}
    with_a_stray_file = payload | {"files": payload_of()["files"]}
    for each in (lacking, with_a_stray_file):
        refused(book, signed_as_is(each), "each file that is named, and no other")


def test_two_files_cannot_share_a_name(book, run):
    payload = payload_of()
    refused(book, signed_as_is(payload | {"files": payload["files"] * 2}), "have one name")


def test_a_file_must_have_the_digest_that_it_is_listed_under(book, run):
    payload = payload_of()
    digest = payload["files"][0]["digest"]
    payload["contents"][digest] = b64(b64decode(payload["contents"][digest]) + b"\n")
    refused(book, signed_as_is(payload), "has another digest")


def test_one_for_another_ledger_is_refused(run):
    with Ledger.create("other", origin=ORIGIN) as other:
        refused(other, "mine.json", "signed for ledger")


def test_one_by_a_revoked_key_is_refused(book, run):
    book.revoke(AUTHOR.public, "Spam")
    refused(book, "mine.json", "was revoked")


def test_its_files_must_give_just_the_runs_that_were_signed(book, run):
    more = with_file(payload_of(), "more.json", json.dumps(run_document(5)).encode())
    fewer = payload_of() | {"runs": [run, digest_bytes(b"")]}
    for payload in (more, fewer):
        refused(book, signed_as_is(payload), "do not give the runs")


@pytest.mark.parametrize("name", ["../x", "/x", "a/../../x", "C:x", "a\\x", "", "a\nb", "x" * 300])
def test_names_are_confined(book, run, name):
    refused(book, signed_as_is(with_file(payload_of(), name, b"{}")), "not a relative path")


def test_a_later_releases_submission_asks_for_an_upgrade(book, run):
    refused(book, signed_as_is(payload_of() | {"submission": 2}), "upgrade kernel-ledger")


def test_sizes_are_bounded(book, run, monkeypatch):
    inner = with_file(payload_of(), "inner.json", Path("mine.json").read_bytes())
    refused(book, signed_as_is(inner), "cannot hold another")
    monkeypatch.setattr(limits, "SUBMISSION_UNPACKED", limits.MIB)
    inflating = with_file(payload_of(), "x.gz", gzip.compress(b" " * limits.MIB))
    refused(book, signed_as_is(inflating), "unpacked submission is larger")
    monkeypatch.setattr(limits, "SUBMISSION", 1000)
    refused(book, "mine.json", "larger than the limit")


def test_it_adds_runs_and_their_parts_and_nothing_else(book):
    book.ingest(write_lines("theirs.json", [run_document(9)]))
    [theirs] = runs(book)
    Outbox("note.json", key=AUTHOR, ledger=book).dispute(theirs.digest, "other", "No")
    bound = {"source": "local", "workload": theirs.digest, "gpu": "H100", "latencyNs": 5}
    claims = {"source": "local", "supersedes": theirs.digest, "stated": {"by": "KernelIndex"}}
    values = [
        {"run": run_document(5, day=2), **claims},
        {"run": run_document(9), "source": "local", "retracted": "It is wrong"},
        {"sources": [{"source": "local", "name": "Mine now"}], "bounds": [bound]},
        json.loads(Path("note.json").read_text()),
    ]
    made = submit(book, write_lines("all.jsonl", values))
    report = book.ingest("mine.json")
    assert report.events == {"file-captured": 1, "run-ingested": 1}
    assert sum(report.files[0].skipped.values()) == 4
    body = ingest_of(book, made.runs[0].digest)
    assert (body["source"], body.keys() & {"stated", "supersedes"}) == (made.source, set())


def test_it_cannot_pose_as_a_source_or_replace_its_result(book):
    book.ingest(responses("theirs.json", DETAIL, listed()))
    [theirs] = runs(book)
    later = listed(finished_at="2026-09-01T00:00:00", latency_ms=0.5)
    submit(book, responses("posing.json", later, board(8)))
    report = book.ingest("mine.json")
    assert report.new
    assert not report.absent
    assert set(report.events) <= {"file-captured", "manifest-registered", "run-ingested"}
    shown = book.view().show("submission/7")
    assert (shown.digest, shown.superseded_by) == (theirs.digest, None)
    assert [run.digest for run in runs(book, source="sol-execbench")] == [theirs.digest]


def test_it_cannot_give_a_boards_problem_a_second_meaning(book):
    book.ingest(responses("theirs.json", DETAIL))
    other = DETAIL | {"workloads": DETAIL["workloads"][:1]}
    submit(book.view().status().id, responses("mine.jsonl", other, listed()))
    refused(book, "mine.json", "a new definition")
    assert book.ingest(responses("list.json", listed())).new == 1


def test_it_cannot_move_a_boards_submission_to_another(book):
    book.ingest(gpumode.saved("theirs.json", gpumode.flat_row()))
    submit(book.view().status().id, gpumode.saved("a.json", gpumode.flat_row(problem_name="qr")))
    refused(book, "mine.json", "a new definition")


def test_an_author_corrects_only_runs_that_are_the_authors_alone(book):
    def state(day):
        native = {"source": "lab", "externalId": "1"}
        return write_lines(f"{day}.json", [run_document(day, day=day, sourceNative=native)])

    for day in (1, 2):
        submit(book, state(day), f"signed-{day}.json")
    assert "run-superseded" in book.ingest(["signed-1.json", "signed-2.json"]).events
    book.ingest(state(2))  # the source itself reports it too
    submit(book, state(3))
    assert "run-superseded" not in book.ingest("mine.json").events


def test_a_run_that_the_ledger_holds_keeps_its_credit(book, run):
    book.ingest("lab/traces.jsonl", declared=Declared(source="lab"))
    report = book.ingest("mine.json", public=True)
    assert report.appended == 0
    assert "has from lab" in report.files[0].notices[-1]
    assert book.view().show(run).submitted_by is None


def test_a_second_author_takes_no_credit_even_with_the_maintainers_help(book, run):
    rival = Key()
    trace = write_lines("lab/traces.jsonl", [CLAIM, measured_again()])
    made = submit(book, trace, "rival.json", key=rival)
    book.ingest("mine.json")
    [file] = book.ingest("rival.json").files
    assert (file.new, file.known) == (1, 1)
    assert "not copied" in file.notices[-1]
    body = ingest_of(book, run)
    body["source"], body["provenance"]["file"] = made.source, made.digest
    book._sign(Type.INGESTED, **body)
    assert book.view().show(run).submitted_by == AUTHOR.fingerprint


def test_it_cannot_serve_as_a_rerun(book):
    book.ingest(problem("theirs"))
    submit(book, problem("lab", measured_again()))
    with granted(book, "runner", "lab") as runner, pytest.raises(BadInput, match="author's claims"):
        runner.rerun("mine.json")


def test_a_private_file_stays_private(book):
    book.ingest(problem("theirs"))
    [run] = submit(book, problem("lab", measured_again())).runs
    book.ingest("mine.json")
    held = {each.role: each.held for each in book.view().show(run.digest).artifacts}
    assert held["definition"] == "private"


def test_an_erased_submission_names_nobody_and_does_not_return(book, run):
    book.ingest("mine.json")
    size, shown = book.view().size, book.view().show(run)
    assert shown.submitted_by
    book.erase(shown.ingests[0].file, "Its author asked")
    assert book.view(size).show(run).submitted_by is None
    assert counts(book) == {"unchecked": 1}
    assert counts(book, files="mine.json") == {"matched": 1}
    refused(book, "./mine.json", "was erased")


@pytest.mark.parametrize("parser", [None, "submitted-other/9"])
def test_a_run_that_was_not_submitted_is_not_credited_and_fails_the_audit(book, run, parser):
    def edit(body):
        body["manifest"]["spec"]["observedAt"] = "2026-01-01T00:00:00Z"
        body["provenance"]["parser"] = parser or body["provenance"]["parser"][:-1] + "9"

    book.ingest("mine.json")
    entry = forge_claim(book, run, edit=edit)
    assert book.view().show(book.view().entry(entry).run).submitted_by is None
    [mismatch] = audited(book).sources.mismatches
    assert (mismatch.entry, "did not sign" in mismatch.text) == (entry, True)


@pytest.mark.parametrize(
    "edit",
    [
        lambda body: body.update(source="sol-execbench"),
        lambda body: body.update(project="someone else"),
        lambda body: body["files"].pop(DECLARED),
    ],
)
def test_an_ingest_that_departs_from_what_was_signed_fails_the_audit(book, run, edit):
    with signing(edit):
        book.ingest("mine.json")
    assert counts(book) == {"mismatched": 1}


@pytest.mark.parametrize("fault", ["signature", "ledger"])
def test_a_maintainer_cannot_make_up_a_submission(book, run, monkeypatch, fault):
    forged = signed_as_is(payload_of() | {"ledger": digest_bytes(b"")})
    with monkeypatch.context() as patch:  # a maintainer whose program checks nothing
        patch.setattr("ledger.events.submission.Authorship.denies", lambda *_: None)
        if fault == "signature":
            forged = signed_as_is(payload_of(), key=book.key)
            patch.setattr("ledger.events.submission.verifies", lambda *_: True)
        book.ingest(forged)
    assert book.view().show(run).submitted_by is None
    assert counts(book) == {"mismatched": 1}


def test_a_maintainer_cannot_add_to_the_file_under_the_authors_name(book, run, monkeypatch):
    annotated = json.loads(Path("mine.json").read_text()) | {"note": "The author admits cheating"}
    with monkeypatch.context() as patch:  # a maintainer whose program stores the file as it came
        patch.setattr(submission, "_spelled", lambda *_: json.dumps(annotated).encode())
        book.ingest("mine.json")
    assert book.view().show(run).submitted_by is None
    [mismatch] = audited(book).sources.mismatches
    assert "more than its author signed" in mismatch.text


@settings(max_examples=settings().max_examples // 3)
@given(data=st.data())
def test_damage_gives_only_the_ledgers_own_errors(book, run, data):
    Path("damaged.json").write_bytes(data.draw(damaged(Path("mine.json").read_bytes())))
    with suppress(LedgerError):
        planned = book.ingest("damaged.json", dry_run=True).runs
        assert [each.digest for each in planned] == [run]
    payload = payload_of() | {
        "declared": {"clocks": "locked", "timezone": "UTC", "format": "trace"}
    }
    with suppress(LedgerError):
        book.ingest(signed_as_is(data.draw(reshaped(payload))), dry_run=True)
