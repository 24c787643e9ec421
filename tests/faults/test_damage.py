"""One flipped bit in what is derived from the entries. Nothing wrong is handed out, and a clone
makes the ledger whole again."""

import json
import shutil
from contextlib import closing, suppress
from pathlib import Path

import httpx
import pytest

from ledger import AuditFailed, Ledger, Unavailable, VerificationFailed, clone
from ledger.opened.location import Location
from ledger.tlog.checkpoint import Checkpoint
from ledger.tlog.merkle import Frontier, completed_by, leaf_hash, stored_position
from tests.support import ORIGIN, run_document, write_lines
from tests.support.commands import serving
from tests.support.forge import entries_of, execute


def flip(location, table, column, key, value, at=0):
    with closing(Location(location).open()) as store:
        data = bytearray(store.recorder.lookup(table, key, column, [value])[value])
    data[at] ^= 1
    execute(location, f"UPDATE {table} SET {column} = ? WHERE {key} = ?", (bytes(data), value))


def flip_hash(location, node):
    flip(location, "hashes", "hash", "position", stored_position(node))


def flip_signature(location, size):
    flip(location, "checkpoints", "note", "size", size, at=-20)


def files_of(folder):
    return {p.relative_to(folder): p.read_bytes() for p in Path(folder).rglob("*") if p.is_file()}


@pytest.fixture
def large(book):
    """Enough entries for a tile of the second level."""
    book.ingest(write_lines("runs.jsonl", map(run_document, range(1, 600))))
    return book


@pytest.mark.parametrize("size", [1, 2, 7, 8, 13])
def test_proven_hashes_are_right_or_refused(size):
    tree, nodes = Frontier(), list(completed_by(0, size))
    made = [done for n in range(size) for done in tree.append(leaf_hash(bytes([n])))]
    right, head = dict(zip(nodes, made, strict=True)), Checkpoint(ORIGIN, size, tree.root())

    def read(stored, wanted):
        return head.proven(lambda asked: [stored[node] for node in asked])(wanted)

    assert read(right, nodes) == made
    for damaged in nodes:
        stored = right | {damaged: bytes(32)}
        with pytest.raises(VerificationFailed):
            read(stored, [damaged])
        for wanted in ([a, b] for a in nodes for b in nodes):
            with suppress(VerificationFailed):
                assert read(stored, wanted) == [right[node] for node in wanted]
    with pytest.raises(VerificationFailed):
        read(right, [(0, size)])


def test_proofs_and_roots_are_right_or_refused(story, story_copy):
    with Ledger(story_copy) as book:
        asks = [
            lambda: book.view().prove(5),
            lambda: book.view(7).status().root,
            lambda: book.view(story.size - 1).cite(story.run).root,
            lambda: files_of(book.export("snapshot", as_of=7, overwrite=True).folder),
        ]
        right, refusals = [ask() for ask in asks], [0] * len(asks)
        for node in [*completed_by(0, 8), *completed_by(story.size - 2, story.size), (4, 0)]:
            flip_hash(story_copy, node)
            for n, ask in enumerate(asks):
                try:
                    assert ask() == right[n], (n, node)
                except VerificationFailed:
                    refusals[n] += 1
            flip_hash(story_copy, node)
    assert all(refusals)


def test_a_checkpoint_with_a_damaged_signature_is_not_handed_out(story, story_copy, kledger):
    flip_signature(story_copy, story.size)
    for command in (["prove", story.run], ["publish", "site"], ["export", "snap"], ["checkpoint"]):
        assert "checkpoint" in kledger(*command, "--ledger", story_copy, code=1).err
    assert not Path("site/checkpoint").exists()
    with serving(story_copy) as url:
        assert httpx.get(f"{url}/checkpoint").status_code == 500


@pytest.mark.parametrize("line", [1, 2], ids=["old key", "new key"])
def test_one_sound_line_after_a_rotation_does_not_hide_a_damaged_one(book, line):
    book.rotate_log_key()
    book.set_policy(tolerance=0.1)
    assert book.audit().ok
    length = len(book.checkpoint(2).splitlines(keepends=True)[-1])
    flip(".kledger", "checkpoints", "note", "size", 2, at=-20 - length * (line - 1))
    for full in (False, True):
        with pytest.raises(AuditFailed, match="the checkpoint of size 2"):
            book.audit(full=full)
    with pytest.raises(VerificationFailed):
        book.checkpoint(2)


def test_damaged_tiles_are_neither_published_nor_served(large, kledger):
    large.publish("right")
    flip_hash(".kledger", (8, 0))
    assert "kledger clone" in kledger("publish", "site", code=1).err
    assert not Path("site/checkpoint").exists()
    assert files_of("site").items() < files_of("right").items()
    with serving(".kledger") as url:
        assert httpx.get(f"{url}/tile/1/000.p/2").status_code == 500
        assert httpx.get(f"{url}/tile/0/000").content == Path("right/tile/0/000").read_bytes()


def test_the_server_gives_no_receipt_with_a_damaged_path(book):
    for tolerance in (0.1, 0.2, 0.3):
        book.set_policy(tolerance=tolerance)
    events = {"events": [json.loads(entries_of(".kledger")[2].envelope.encode())]}
    with serving(".kledger") as url:
        assert httpx.post(f"{url}/api/v1/events", json=events).status_code == 200
        flip_hash(".kledger", (1, 0))
        assert httpx.post(f"{url}/api/v1/events", json=events).status_code == 500


DAMAGE = {
    "an inner hash": lambda at: flip_hash(at, (2, 1)),
    "a leaf's hash": lambda at: flip_hash(at, (0, 3)),
    "all hashes": lambda at: execute(at, "DELETE FROM hashes"),
    "an old checkpoint": lambda at: flip_signature(at, 1),
    "the facts": lambda at: execute(at, "UPDATE facts SET value = ?", (b"?",)),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_clone_recovers_from_the_entries(story, location, damage, caplog):
    right = clone(story.location, location)
    assert not caplog.text
    if damage == "an old checkpoint":  # a clone keeps only the latest
        with closing(Location(story.location).open()) as store:
            execute(location, "INSERT INTO checkpoints VALUES (1, ?)", [store.checkpoints(0, 1)[1]])
    DAMAGE[damage](location)
    assert clone(location, "mended") == right
    assert "the source is damaged" in caplog.text
    with Ledger("mended") as mended:
        assert mended.audit(vkey=story.vkey).ok


def test_a_backup_is_brought_up_to_date_from_damaged_hashes(measured):
    clone(".kledger", "backup")
    measured.set_policy(tolerance=0.1)
    execute(".kledger", "UPDATE hashes SET hash = ?", (bytes(32),))
    assert clone(".kledger", "backup").entries == 1
    with Ledger("backup") as backup:
        assert backup.audit().ok


def test_clone_does_not_recover_what_was_not_signed(story, story_copy, caplog):
    shutil.copytree(story_copy, "unsigned")
    flip_signature("unsigned", story.size)
    last = story.size - 1
    flip(story_copy, "stored_events", "state", "originator_version", last, at=7)  # in its time
    for source, cause in (("unsigned", "the checkpoint of size"), (story_copy, f"entry {last}:")):
        with pytest.raises(VerificationFailed, match=cause):
            clone(source, "mended")
    assert not caplog.text
    with pytest.raises(Unavailable, match="no ledger"):
        Ledger("mended")


def test_a_repeat_audit_notices_a_damaged_signature_on_an_old_checkpoint(story_copy):
    with Ledger(story_copy) as book:
        assert book.audit().ok
        flip_signature(story_copy, 1)
        with pytest.raises(AuditFailed, match="the checkpoint of size 1 was changed"):
            book.audit()


@pytest.mark.parametrize("earlier", ["published", "last signed"])
def test_a_damaged_hash_is_not_taken_for_a_fork(book, earlier):
    for tolerance in (0.1, 0.2, 0.3, 0.4, 0.5):
        book.set_policy(tolerance=tolerance)
        if tolerance == 0.1:
            old = book.checkpoint()
            book.publish("site", at="site" if earlier == "published" else None)
    if earlier == "last signed":
        book._opened.home.keys(book.view().status().id).remember(old)
    flip_hash(".kledger", (1, 0))
    with pytest.raises(VerificationFailed, match="stored tree does not match"):
        book.set_policy(tolerance=0.6)
