"""Checkpoints, proofs and snapshots, as editors and Windows save them."""

from pathlib import Path

import pytest

from ledger import BadInput, VerificationFailed, clone, verify
from tests.support import runs

SAVED = {
    "CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "byte-order mark": lambda data: b"\xef\xbb\xbf" + data,
    "lacks its last newline": lambda data: data.removesuffix(b"\n"),
    "extra newline": lambda data: data + b"\n",
}
ALSO_READ = [lambda data: data.decode().encode("utf-16"), lambda data: b"\n  " + data]


def test_a_checkpoint_or_proof_verifies_however_it_was_saved(measured):
    note, view = measured.checkpoint(), measured.view()
    saves = [*SAVED.values(), *ALSO_READ]
    assert measured.audit(checkpoints=[save(note) for save in saves]).size == view.size
    proof = view.prove(runs(measured)[0].digest)
    for save in saves:
        Path("proof").write_bytes(save(proof))
        assert verify("proof", vkey=view.status().vkey).size == view.size


@pytest.mark.parametrize("damage", [("—".encode(), b"?"), (b"=\n\n", b"=\n")])
def test_a_mangled_checkpoint_is_bad_input_and_no_fork(measured, damage):
    with pytest.raises(BadInput, match="not a signed checkpoint"):
        measured.audit(checkpoints=[measured.checkpoint().replace(*damage)])


def test_the_checkpoints_in_a_users_home_may_be_saved_again(measured):
    note = measured.audit().checkpoint.encode()
    kept = [
        path
        for path in measured._opened.home.data.rglob("*checkpoint*")
        if path.is_file() and path.read_bytes() == note
    ]
    assert kept
    for save in SAVED.values():
        for path in kept:
            path.write_bytes(save(note))
        assert measured.audit().checkpoint.encode() == note


def test_a_published_checkpoint_must_be_exact_and_the_cause_is_named(measured):
    measured.publish("site")
    note = Path("site/checkpoint").read_bytes()
    for cause, save in SAVED.items():
        Path("site/checkpoint").write_bytes(save(note))
        with pytest.raises(VerificationFailed, match=cause):
            clone("site", "copy")


def test_a_snapshot_names_the_cause_where_a_signed_file_was_saved_again(measured):
    measured.export("snapshot")
    for name in ("proof.json", "manifest.sig", "manifest.json", "runs.jsonl"):
        data = (path := Path("snapshot", name)).read_bytes()
        for save in SAVED.values():
            path.write_bytes(save(data))
            if name in ("proof.json", "manifest.sig") or save(data) == data:
                assert verify("snapshot").kind == "snapshot"
                continue
            with pytest.raises(VerificationFailed, match="only in its line endings"):
                verify("snapshot")
        path.write_bytes(data)
    path.write_bytes(data.replace(b"passed", b"failed"))
    with pytest.raises(VerificationFailed, match=r"was changed after it was exported$"):
        verify("snapshot")
