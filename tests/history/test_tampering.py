"""Each way to change history is caught, and the audit names the entry or file."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from ledger import AuditFailed, Key, Ledger, NotAllowed, Unavailable, VerificationFailed, clone
from ledger.events.statement import Unsigned, sign_statement
from ledger.rules.form import open_event
from ledger.store.application import ZSTANDARD
from ledger.tlog import tiles
from tests.support import ORIGIN, run_document, run_of, write_lines
from tests.support.forge import entries_of, execute, rewrite

EVENT = "stored_events WHERE originator_version"
STORED = {
    "dropped": ([f"DELETE FROM {EVENT} = 9"], 9),
    "truncated": ([f"DELETE FROM {EVENT} >= 20"], 20),
    "repeated": (
        [
            f"UPDATE stored_events SET state = (SELECT state FROM {EVENT} = 8) "
            "WHERE originator_version = 9"
        ],
        9,
    ),
    "reordered": (
        [
            f"UPDATE stored_events SET originator_version = {to} WHERE originator_version = {at}"
            for at, to in ((9, -1), (10, 9), (-1, 10))
        ],
        9,
    ),
    "cut short": (
        ["UPDATE stored_events SET state = substr(state, 1, 200) WHERE originator_version = 9"],
        9,
    ),
    "tree hash": (
        [
            "UPDATE hashes SET hash = (SELECT hash FROM hashes WHERE position = 0) "
            "WHERE position = 6"
        ],
        3,
    ),
}


def failure(location, **options):
    with Ledger(location) as ledger, pytest.raises(AuditFailed) as failed:
        ledger.audit(**options)
    return failed.value.report


@pytest.mark.parametrize("audited_before", [False, True])
@pytest.mark.parametrize("case", STORED)
def test_stored_entries(story, location, case, audited_before):
    clone(story.location, location)
    if audited_before:
        with Ledger(location) as ledger:
            assert ledger.audit().ok
    statements, entry = STORED[case]
    for sql in statements:
        execute(location, sql)
    assert failure(location).bad_entry == entry


def test_an_edit_of_any_entry_is_named(story):
    for index, entry in enumerate(entries_of(story.location)):
        shutil.copytree(story.location, copy := f"edited-{index}")
        with closing(sqlite3.connect(f"{copy}/log.db")) as db:
            [(state,)] = db.execute(f"SELECT state FROM {EVENT} = ?", (index,))
        payload = entry.envelope.payload.replace(b'"nonce":"', b'"nonce":"0', 1)
        edited = [
            state[:104] + ZSTANDARD.compress(payload),
            state[:7] + bytes([state[7] ^ 1]) + state[8:],
        ][index % 2]
        execute(
            copy, "UPDATE stored_events SET state = ? WHERE originator_version = ?", (edited, index)
        )
        assert failure(copy).bad_entry == index


def test_an_altered_event_is_named_by_its_signature_though_its_form_is_wrong_too(story):
    signed = entries_of(story.location)[9].envelope
    with pytest.raises(VerificationFailed, match="signature is invalid"):
        open_event(signed._replace(payload=signed.payload + b" "))


def test_the_database_itself_refuses_changes(story, location):
    clone(story.location, location)
    with Ledger(location) as ledger:
        recorder = ledger._opened.store.recorder
        for sql in (
            f"DELETE FROM {EVENT} = 3",
            "UPDATE hashes SET hash = hash",
            "DELETE FROM checkpoints",
        ):
            with pytest.raises(Unavailable, match="append-only"), recorder.session(write=True):
                recorder.query(sql)


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("DELETE FROM blobs WHERE rowid = 3", "is missing, and no entry erased it"),
        (
            "UPDATE blobs SET data = (SELECT data FROM blobs WHERE rowid = 1) WHERE rowid = 3",
            "does not match its digest",
        ),
        (
            "UPDATE facts SET value = CAST('9' AS BLOB) WHERE key = CAST('maintainers' AS BLOB)",
            "stored fact",
        ),
        (
            "UPDATE checkpoints SET note = replace(note, 'org', 'com') WHERE size = 1",
            "checkpoint of size 1",
        ),
    ],
)
def test_blobs_facts_and_old_checkpoints(story_copy, sql, cause):
    execute(story_copy, sql)
    assert cause in failure(story_copy).failure


def test_an_edited_projection_is_named_and_rebuild_mends_it(story_copy):
    with closing(sqlite3.connect(story_copy / "projections.db")) as db, db:
        [(entry,)] = db.execute(
            "UPDATE ingests SET value = 1 WHERE solution = 'torch_eager' RETURNING entry"
        ).fetchall()
    assert failure(story_copy).bad_entry == entry
    with Ledger(story_copy) as ledger:
        ledger.rebuild()
        assert ledger.audit().projections == "checked"


@pytest.mark.parametrize(
    "edit",
    [
        "low = -9e999, high = 9e999",  # JSON would spell these as it does the nulls that they were
        "project = 'null'",
        "title = CAST(title AS BLOB)",
        "value = value * (1 + 3e-16)",
    ],
)
def test_no_value_in_a_projection_passes_for_another(book, edit):
    book.ingest(write_lines("runs.jsonl", map(run_document, (10, 20, 900))))
    with closing(sqlite3.connect(".kledger/projections.db")) as db, db:
        [(entry,)] = db.execute(f"UPDATE ingests SET {edit} WHERE value = 900 RETURNING entry")
    for _ in ("a first audit", "a later one, which only hashes the old entries"):
        assert failure(".kledger").bad_entry == entry


def test_an_entry_that_the_tree_does_not_hold_is_never_projected(story_copy, kledger):
    [repeat], _ = STORED["repeated"]
    execute(story_copy, repeat)
    (story_copy / "projections.db").unlink()
    said = kledger("runs", "--ledger", story_copy, code=1).err
    assert "do not match the tree's hashes" in said


def test_a_second_audit_checks_only_what_is_new(measured):
    first = measured.audit()
    measured.attest(run_of(measured, "torch_eager"), "reproduced", "Same")
    second = measured.audit()
    assert (first.trust, second.trust, second.checked, second.rehashed) == (
        "first_use",
        "pinned",
        1,
        first.size,
    )
    assert measured.audit(full=True).checked == first.size + 1


@pytest.mark.parametrize("kind", ["fork", "rollback"])
def test_history_signed_again_with_the_real_log_key(measured, kledger, kind, monkeypatch):
    run = run_of(measured, "torch_eager")
    shutil.copytree(".kledger", "backup")
    measured.retract(run, "Wrong")
    measured.publish("site")
    with Ledger("site", home="auditor") as auditor:
        seen = auditor.audit().checkpoint
    with Ledger("backup") as backup:
        with pytest.raises(NotAllowed, match="old backup, or has diverged"):
            backup.attest(run, "reproduced", "All is well")
        if kind == "fork":
            (backup._opened.home.keys(backup._opened.id).path / "last-signed.checkpoint").unlink()
            backup.attest(run, "reproduced", "All is well")
        with pytest.raises(NotAllowed, match="would fork"):
            backup.publish("site")
        shutil.rmtree("site")
        backup.publish("site")
    monkeypatch.setenv("KLEDGER_HOME", "auditor")
    for _ in range(2):
        report = kledger.json("audit", "--ledger", "site", code=1)
        assert report["failure"].startswith(kind)
    assert [Path(p).read_text() for p in report["evidence"]] == [
        seen,
        Path("site/checkpoint").read_text(),
    ]
    monkeypatch.setenv("KLEDGER_HOME", "newcomer")
    kledger("audit", "--ledger", "site")
    assert (
        kind
        in kledger("audit", "--ledger", "site", "--checkpoint", report["evidence"][0], code=1).err
    )


def test_another_ledger_of_the_same_name_fails_on_the_key(story, book):
    assert ORIGIN in story.vkey
    assert "not the trusted" in failure(".kledger", vkey=story.vkey).failure


def test_a_repeated_event_and_a_time_that_runs_back(story, story_copy):
    last = entries_of(story_copy)[story.note]
    rewrite(story_copy, story.size, [last.envelope])
    assert f"repeats entry {story.note}" in failure(story_copy).failure
    rewrite(story_copy, story.size, [last.envelope], recorded_at=1)
    assert "its time is earlier" in failure(story_copy).failure


@pytest.mark.parametrize("case", ["edited", "swapped", "dropped", "hash", "blob", "checkpoint"])
def test_published_files(story, case):
    with Ledger(story.location) as ledger:
        ledger.publish("site")
    bundle, hashes = (Path(f"site/tile/{level}/000.p/{story.size}") for level in ("entries", 0))
    entries = list(tiles.unpack(bundle.read_bytes()))
    if case == "edited":
        entries[9] = entries[9].replace(b'"recordedAt":"2', b'"recordedAt":"3')
    elif case == "swapped":
        entries[9:11] = entries[10], entries[9]
    elif case == "dropped":
        del entries[9]
    elif case == "hash":
        hashes.write_bytes(
            hashes.read_bytes()[: 9 * 32] + bytes(32) + hashes.read_bytes()[10 * 32 :]
        )
    elif case == "blob":
        next(Path("site/blobs").glob("*/*")).write_text("other")
    else:
        Path("site/checkpoint").write_bytes(
            Path("site/checkpoint").read_bytes().replace(b"org", b"com", 1)
        )
    bundle.write_bytes(tiles.pack(entries))
    report = failure("site", vkey=story.vkey)
    assert case in report.failure if case in ("blob", "checkpoint") else report.bad_entry == 9
    with pytest.raises(VerificationFailed):
        clone("site", "copy")
    with pytest.raises(Unavailable, match="no ledger"):
        Ledger("copy")


def test_what_a_later_release_wrote_is_refused_and_never_skipped(story, story_copy, kledger):
    uri = "urn:kernel-ledger:run-blessed:v1"
    ledger_id = kledger.json("status", "--ledger", story_copy)["id"]
    rewrite(
        story_copy, story.size, [sign_statement(Key(), ledger_id, Unsigned(uri, ledger_id, b"{}"))]
    )
    for command in ("audit", "runs", "rebuild"):
        assert (
            "run-blessed:v1' is unknown to this release; upgrade"
            in kledger(command, "--ledger", story_copy, code=4).err
        )
    execute(story_copy, "UPDATE about SET format = 2")
    assert "storage format 2 is unknown" in kledger("status", "--ledger", story_copy, code=4).err


def test_projections_whose_columns_were_renamed(story_copy):
    with closing(sqlite3.connect(story_copy / "projections.db")) as db, db:
        for old, new in (("subject", "spare"), ("other", "subject"), ("spare", "other")):
            db.execute(f"ALTER TABLE entries RENAME COLUMN {old} TO {new}")
    assert "schema" in failure(story_copy).failure


def test_a_second_audit_sees_an_old_checkpoint_change_and_outlives_its_own_cache(measured):
    measured.audit()
    state = measured._opened.home.audit(measured._opened.location.identity) / "replay-2.db"
    state.write_bytes(b"junk" * 999)
    assert measured.audit().checked == measured.view().size
    execute(".kledger", "UPDATE checkpoints SET note = 'junk' WHERE size = 1")
    assert "checkpoint of size 1 was changed" in failure(".kledger").failure


@pytest.mark.parametrize("first", ["audit", "view"])
def test_reads_and_audits_hold_a_host_to_what_either_saw(measured, first):
    measured.publish("earlier")
    measured.retract(run_of(measured, "torch_eager"), "Wrong")
    measured.publish("site")
    with Ledger("site") as remote:
        getattr(remote, first)()
    shutil.rmtree("site")
    Path("earlier").rename("site")
    with Ledger("site") as remote:
        for ask in (remote.audit, remote.view):
            with pytest.raises(VerificationFailed, match=r"roll(ed )?back"):
                ask()


def test_an_erased_blob_that_is_still_published(measured):
    entry = measured.attest(run_of(measured, "torch_eager"), "reproduced", "Private").entry
    measured.publish("before")
    measured.erase(entry, "Private")
    measured.publish("site")
    shutil.copytree("before/blobs", "site/blobs", dirs_exist_ok=True)
    assert "is still here" in failure("site").failure
