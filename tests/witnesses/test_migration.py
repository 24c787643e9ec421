"""A ledger from release 1.0 gains the witnesses' tables, and nothing that it had changes."""

import shutil
from contextlib import closing
from pathlib import Path

from ledger import Key, Ledger, clone
from ledger.opened.location import Location
from ledger.signing.cosignature import Cosigner, cosign
from ledger.store.alarms import Alarm
from ledger.store.recorder import EVENTS
from ledger.store.witness_turns import Turns
from ledger.tlog.checkpoint import Checkpoint
from ledger.witnessing.cosigned import Cosigned
from tests.support import ROOT
from tests.support.commands import spawn, unprivileged

FROZEN = ROOT / "tests/format1"
OLD_TABLES = EVENTS, "hashes", "checkpoints", "facts", "blobs", "about"
NEW_TABLES = "cosignatures", "cosigned_stamps", "witness_alarms", "witness_turns"


def old_rows(store):
    return [sorted(store.recorder.query(f"SELECT * FROM {table}")) for table in OLD_TABLES]


def test_the_first_write_adds_the_tables_and_changes_no_other(location):
    frozen = shutil.copytree(FROZEN / "ledger", Path("frozen"))
    if location.startswith("postgres"):
        clone(frozen, location)
    else:
        frozen.rename(location)
    with closing(Location(location).open()) as store:
        before, note = old_rows(store), store.cosigned_checkpoint()
        assert (store.cosigned(), store.alarm(), store.cosignatures.revision()) == ([], None, 0)
        assert not any(map(store.recorder.has_table, NEW_TABLES))
        head, key = Checkpoint.claimed_by(note), Key()
        witness = Cosigner("w", key.public)
        line = cosign(head.text(), witness, key.sign, 10)
        store.cosignatures.keep([Cosigned(head.size, witness, 10, note + line)])
        store.alarms.sound(Alarm(str(witness), "w", 99, head.size, 0))
        Turns(store.recorder, []).take(unless_within=0)
        assert all(map(store.recorder.has_table, NEW_TABLES))
        assert old_rows(store) == before
    with Ledger(location) as migrated:
        assert migrated.checkpoint() == note + line
        assert migrated.audit(vkey=(FROZEN / "log.vkey").read_text().strip()).ok


def test_a_read_only_copy_works_without_them():
    frozen = shutil.copytree(FROZEN / "ledger", Path("frozen"))
    (frozen / "log.db").chmod(0o444)
    frozen.chmod(0o555)
    try:
        for command in ["publish", "site"], ["clone", frozen, "copy"]:
            with spawn("--ledger", frozen, *command, under=unprivileged()) as reader:
                assert (reader.communicate()[1], reader.returncode) == ("", 0)
    finally:
        frozen.chmod(0o755)
    assert (frozen / "log.db").read_bytes() == (FROZEN / "ledger/log.db").read_bytes()
    assert Path("site/checkpoint").read_bytes() == (FROZEN / "published/checkpoint").read_bytes()
    assert not Path("site/cosigned").exists()
