"""Damage that a command must notice before it answers, signs or copies, and what it then says."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from ledger import AuditFailed, BadInput, Key, Ledger, NotAllowed, VerificationFailed, clone
from ledger.events.types import Type
from ledger.home import Home
from ledger.jobs.audit import job
from ledger.opened.writer import reasoned
from ledger.rules.facts import of_bars
from ledger.signing.note import Verifier
from tests.faults.test_damage import flip_hash, flip_signature
from tests.support import run_document, runs, write_lines
from tests.support.forge import entries_of, execute, rewrite

AUDIT, PROVE = ["audit"], ["prove", "--entry", "1"]
ENTRY_1 = "originator_version = 1"


@pytest.fixture
def four(book):
    """A ledger of four entries, the last of which has a text."""
    book.set_policy(tolerance=0.1)
    book.grant(guest := Key().public, role="contributor", name="guest")
    book.revoke(guest, "Left the project")
    return book


@pytest.mark.parametrize(
    ("sql", "command", "cause"),
    [
        ("UPDATE checkpoints SET note = 'junk' WHERE size = 4", AUDIT, "the latest checkpoint"),
        ("DELETE FROM checkpoints WHERE size = 4", AUDIT, "that no checkpoint covers"),
        ("DELETE FROM checkpoints", ["status"], "has no checkpoint"),
        ("DELETE FROM about", ["status"], "names no storage format"),
        (
            "DELETE FROM hashes WHERE position = 0",
            PROVE,
            "hash that it completes is missing",
        ),
        (f"UPDATE stored_events SET topic = 'x' WHERE {ENTRY_1}", AUDIT, "bytes are damaged"),
        (
            "UPDATE stored_events SET state = "
            f"(SELECT state FROM stored_events WHERE originator_version = 2) WHERE {ENTRY_1}",
            PROVE,
            "not the entry that the tree holds",
        ),
        ("UPDATE blobs SET data = x'00'", AUDIT, "is damaged"),
    ],
)
def test_a_damaged_row_is_named(four, kledger, sql, command, cause):
    execute(".kledger", sql)
    assert cause in "".join(kledger(*command, code=1))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda: flip_signature(".kledger", 4), "the ledger's latest checkpoint"),
        (lambda: flip_hash(".kledger", (2, 0)), "the stored tree does not match its checkpoint"),
    ],
    ids=["signature", "root"],
)
def test_nothing_is_signed_over_a_damaged_head(four, damage, cause):
    damage()
    with pytest.raises(VerificationFailed, match=cause):
        four.grant(Key().public, role="contributor", name="late")
    assert len(entries_of(".kledger")) == 4


def test_nothing_is_projected_from_a_tree_that_is_not_the_checkpoints(four, kledger):
    flip_hash(".kledger", (2, 0))
    assert "the log does not match its checkpoint" in kledger("rebuild", code=1).err


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b'"predicate"', b'"other"', "is not an event"),
        (b'"key"', b'"k"', "not a well-formed event"),
    ],
)
def test_a_read_names_a_signed_entry_that_is_no_event(four, kledger, old, new, cause):
    last = entries_of(".kledger")[3].envelope
    rewrite(".kledger", 3, [last._replace(payload=last.payload.replace(old, new))])
    said = kledger("runs", code=1).err
    assert "entry 3" in said and cause in said


def test_a_bar_that_the_facts_have_lost_stops_the_next(measured):
    protocol = measured.view().show(runs(measured)[0].digest).manifest["spec"]["protocolDigest"]
    measured.bar(protocol, "The timer was wrong")
    execute(".kledger", "DELETE FROM facts WHERE key = ?", (of_bars(protocol),))
    with pytest.raises(VerificationFailed, match="disagree about the bars on protocol"):
        measured.bar(protocol, "And earlier too", until="2020-01-01")


def put_another_key_in_place_of(book, vkey):
    public = Verifier.parse(vkey).key
    Key().save("another")
    shutil.copyfile("another", Home().keys(book.view().status().id).log_key(public))


def test_a_wrong_file_for_the_log_key_signs_nothing(book):
    put_another_key_in_place_of(book, book.view().status().vkey)
    with Ledger() as reopened, pytest.raises(NotAllowed, match="does not hold this ledger's log"):
        reopened.set_policy(tolerance=0.1)


def test_a_wrong_file_for_an_earlier_log_key_is_left_out(book, kledger):
    put_another_key_in_place_of(book, book.rotate_log_key().old_vkey)
    assert "holds another key" in kledger("policy", "--tolerance", "9%").err
    assert book.audit().ok


def test_a_text_of_the_right_size_must_also_have_the_right_bytes(book):
    book.grant(guest := Key().public, role="contributor", name="guest")
    draft = reasoned(Type.REVOKED, "Left", key=guest)
    swapped = {digest: text.replace(b"Left", b"Lied") for digest, text in draft.blobs.items()}
    with pytest.raises(BadInput, match="does not match its digest"):
        book._writer().commit([draft._replace(blobs=swapped)])
    assert len(entries_of(".kledger")) == 2


def test_a_clone_lacks_no_text_that_was_not_erased(four):
    execute(".kledger", "DELETE FROM blobs")
    with pytest.raises(VerificationFailed, match="is missing from the source"):
        clone(".kledger", "backup")


def test_a_damaged_backup_is_not_brought_up_to_date(four):
    clone(".kledger", "backup")
    execute("backup", f"DELETE FROM stored_events WHERE {ENTRY_1}")
    four.set_policy(tolerance=0.2)
    with pytest.raises(VerificationFailed, match="the copy is damaged"):
        clone(".kledger", "backup")


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("./.kledger/", "onto itself"),
        (".kledger/log.db", "is a file; a ledger needs a folder"),
        ("site", "cannot hold a ledger"),
    ],
)
def test_a_clone_needs_a_place_of_its_own(four, target, cause):
    four.publish("site")
    with pytest.raises(BadInput, match=cause):
        clone(".kledger", target)


@pytest.mark.parametrize(
    ("name", "edit", "cause"),
    [
        ("tile/0/000.p/4", None, "tile/0/000.p/4 is missing"),
        ("tile/0/000.p/4", lambda data: data + bytes(32), "has the wrong length"),
        ("tile/entries/000.p/4", lambda data: data + b"\0\1x", "goes on after it"),
        ("tile/entries/000.p/4", lambda data: data[:-1], "entry 3: it is missing from"),
    ],
)
def test_a_published_tile_holds_just_what_its_name_says(four, kledger, name, edit, cause):
    four.publish("site")
    data = (tile := Path("site", name)).read_bytes()
    tile.unlink()
    if edit:
        tile.write_bytes(edit(data))
    assert cause in "".join(kledger("audit", "--ledger", "site", code=1))


@pytest.mark.parametrize("name", ["vkeys", "checkpoint", "reviewed"])
def test_an_auditor_whose_memory_is_damaged_does_not_trust_afresh(four, kledger, name):
    four.audit()
    (Home().audit(four._opened.location.identity) / name).write_text("junk")
    assert "an earlier audit's files" in kledger("audit", code=4).err


def test_a_second_audit_of_a_published_copy_hashes_its_old_entries(four):
    four.publish("site")
    with Ledger("site") as site:
        assert site.audit(projections=False).ok
    signed = Path("site/checkpoint").read_bytes()
    rewrite(".kledger", 1, [entry.envelope for entry in entries_of(".kledger")[1:]])
    shutil.rmtree("site")
    shutil.copytree(".kledger", "forged")
    with Ledger("forged") as forged:
        forged.publish("site")
    Path("site/checkpoint").write_bytes(signed)
    with Ledger("site") as site, pytest.raises(AuditFailed, match="audited before have changed"):
        site.audit(projections=False)


def test_a_second_audit_sees_a_checkpoint_in_anothers_place(four):
    four.audit()
    execute(".kledger", "UPDATE checkpoints SET note = ? WHERE size = 2", (four.checkpoint(1),))
    with pytest.raises(AuditFailed, match="the checkpoint of size 2 was changed"):
        four.audit()


def test_a_stored_time_that_is_none_is_damage(four, kledger):
    later = f"CAST(x'7f' || substr(state, 2) AS BLOB) WHERE {ENTRY_1}"
    execute(".kledger", f"UPDATE stored_events SET state = {later}")
    assert "entry 1: its stored bytes are damaged" in "".join(kledger("audit", code=1))


@pytest.mark.parametrize("kept", [(1, 2), (2, 1, 3)], ids=["shortened", "reordered"])
def test_acts_are_listed_only_from_the_log_that_was_replayed(four, monkeypatch, kept):
    entries = entries_of(".kledger")

    def after_a_rewrite(*arguments, view=job.audited_view):
        rewrite(".kledger", 1, [entries[index].envelope for index in kept])
        return view(*arguments)

    monkeypatch.setattr(job, "audited_view", after_a_rewrite)
    with pytest.raises(AuditFailed, match="the log changed while it was being audited"):
        four.audit()


SWAP_TWO_INDEXES = """
    PRAGMA writable_schema = ON;
    CREATE TEMP TABLE two AS
        SELECT name, rootpage FROM sqlite_master
        WHERE name IN ('ingests_by_run', 'ingests_by_source');
    UPDATE sqlite_master SET rootpage = (SELECT sum(rootpage) FROM two) - rootpage
        WHERE name IN (SELECT name FROM two);
"""


@pytest.mark.parametrize(
    "script",
    [
        SWAP_TWO_INDEXES,
        "INSERT INTO ingests_fts (ingests_fts) VALUES ('delete-all')",
        "ALTER TABLE ingests RENAME TO hidden; CREATE VIEW ingests AS SELECT * FROM hidden",
    ],
    ids=["index", "search", "view"],
)
def test_edits_beside_the_projections_rows_are_found_and_rebuild_mends_them(book, kledger, script):
    book.ingest(write_lines("runs.jsonl", map(run_document, (10, 20))))
    with closing(sqlite3.connect(".kledger/projections.db")) as db:
        db.executescript(script)
    assert "schema or indexes were edited" in "".join(kledger("audit", code=1))
    kledger("rebuild")
    assert kledger.json("audit")["projections"] == "checked"
