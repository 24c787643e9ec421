import base64
import shutil
import subprocess
from pathlib import Path

import pytest

from ledger import BadInput, Key, NotAllowed, verify
from ledger.home import Home
from tests.support import TRACES, as_key, granted, require, run_of, runs


def test_an_ssh_key_with_a_passphrase_signs(measured, kledger, monkeypatch):
    require(shutil.which("ssh-keygen"), "ssh-keygen")
    subprocess.run(
        ["ssh-keygen", "-q", "-t", "ed25519", "-N", "sesame", "-a", "1", "-f", "id"], check=True
    )
    kledger("key", "grant", "id.pub", "--role", "maintainer", "--name", "Second")
    printed = subprocess.check_output(["ssh-keygen", "-lf", "id.pub"], text=True).split()[1]
    assert kledger.json("key", "list")[-1]["fingerprint"] == printed
    retract = "retract", run_of(measured, "torch_eager"), "--reason", "Why", "--key", "id"
    assert "needs a passphrase" in kledger(*retract, code=2).err
    monkeypatch.setenv("KLEDGER_PASSPHRASE", "wrong")
    assert "wrong passphrase" in kledger(*retract, code=2).err
    monkeypatch.setenv("KLEDGER_PASSPHRASE", "sesame")
    kledger(*retract)


def test_private_keys_are_0600_never_overwritten_and_outside_the_ledger(book, kledger):
    kledger("key", "new", "mine")
    made = Path("mine").read_bytes()
    kledger("key", "new", "mine", code=2)
    assert Path("mine").read_bytes() == made
    keys = [Path("mine"), *Home().keys(book.view().status().id).path.glob("*.key")]
    assert [path.stat().st_mode & 0o777 for path in keys] == [0o600] * 3
    assert not any(b"PRIVATE KEY" in path.read_bytes() for path in Path(".kledger").iterdir())


@pytest.mark.parametrize(
    "point", [bytes(32), b"\x01" + bytes(31), b"\xec" + b"\xff" * 30 + b"\x7f"]
)
def test_weak_keys_are_refused(book, point):
    with pytest.raises(BadInput, match="weak"):
        book.grant(base64.b64encode(point).decode(), role="importer", name="weak")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["policy", "--tolerance", "9%", "--key", "ecdsa"], "is not an Ed25519 key"),
        (["key", "grant", "ecdsa.pub", "--role", "importer", "--name", "a"], "not a plain Ed25519"),
        (["key", "grant", "ours", "--role", "importer", "--name", "a"], "give the public one"),
    ],
)
def test_the_wrong_kind_of_key_is_named(book, kledger, command, cause):
    require(shutil.which("ssh-keygen"), "ssh-keygen")
    subprocess.run(["ssh-keygen", "-q", "-t", "ecdsa", "-N", "", "-f", "ecdsa"], check=True)
    Key().save("ours")
    assert cause in kledger(*command, code=2).err


def test_the_last_maintainer_stays_and_a_revoked_key_never_returns(book):
    with pytest.raises(NotAllowed, match="last maintainer"):
        book.revoke(book.key.public, "Leaving")
    with granted(book, "importer", "bot") as bot:
        bot.ingest(TRACES / "h200-pass-1.jsonl")
        book.revoke("bot", "Retired")
        assert len(runs(book)) == 20
        with pytest.raises(NotAllowed, match="revoked"):
            bot.attest(runs(book)[0].digest, "reproduced", "Still here")
        with pytest.raises(NotAllowed, match="revoked"):
            book.grant(bot.key.public, role="importer", name="bot")


def test_a_compromise_voids_results_and_corrections_and_lists_the_rest(measured):
    run, since = run_of(measured, "torch_eager"), measured.view().size
    with granted(measured, "maintainer", "stolen") as thief:
        thief.retract(run, "Spite")
        thief.ingest(TRACES / "h200-pass-1.jsonl")
        policy = thief.set_policy(tolerance=0.9).entry
    assert policy in measured.revoke("stolen", "Stolen", compromised_since=since).unvoided
    assert (len(runs(measured)), measured.view().show(run).rank) == (20, 4)
    assert measured.ingest(TRACES / "h200-pass-1.jsonl").new == 20
    assert measured.audit().ok


def test_a_persons_key_is_rotated_in_one_commit(book):
    book.rotate_key(book.key.public, (new := Key()).public)
    with pytest.raises(NotAllowed):
        book.set_policy(tolerance=0.1)
    with as_key(book, new) as rotated:
        assert rotated.set_policy(tolerance=0.1).entry == 3


def test_the_first_log_key_is_all_that_a_verifier_needs(measured):
    first, run = measured.view().status().vkey, run_of(measured, "torch_eager")
    early = measured.checkpoint()
    measured.rotate_log_key()
    measured.rotate_log_key()
    assert measured.view().status().vkey != first
    assert measured.audit(vkey=first, checkpoints=[early]).ok
    Path("proof").write_bytes(measured.view().prove(run))
    measured.export("snapshot", as_of=10)
    for vkey in (first, measured.view().status().vkey):
        assert verify("proof", vkey=vkey).run == run
        assert verify("snapshot", vkey=vkey).size == 10


def test_policy_narrows_who_may_attest(measured):
    run = run_of(measured, "torch_eager")
    measured.set_policy(attesters="granted")
    with as_key(measured, Key()) as stranger, pytest.raises(NotAllowed, match="role contributor"):
        stranger.attest(run, "reproduced", "Same")
    with granted(measured, "contributor", "friend") as friend:
        assert friend.attest(run, "reproduced", "Same").entry
