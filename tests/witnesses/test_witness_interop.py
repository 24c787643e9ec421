"""Other people's vectors, logs and verifier."""

from hashlib import sha256

import pytest
from cryptography.exceptions import InvalidSignature
from tlog_scales import signing, tlog

from ledger import VerificationFailed, Witness
from ledger.opened.policy_file import read_policy
from ledger.remote.tiles import FolderHost, TileLog
from ledger.signing.cosignature import Cosigner, cosign, cosignatures
from ledger.signing.note import Verifier, open_note
from ledger.tlog.merkle import prove_consistency
from ledger.witnessing.protocol import AddCheckpoint
from tests.support.witnesses import MadeUpLog


@pytest.fixture
def vectors(shared):
    return shared / "public/vectors/cosignature"


def verify_with_tlog_scales(note, *vkeys):
    for vkey in vkeys:
        tlog.Checkpoint.from_text(note.decode()).verify(signing.Vkey.from_string(vkey))


def test_tlog_scales_verifies_our_cosignature_of_a_ledger(measured):
    vkey, note = measured.view().status().vkey, measured.checkpoint()
    witness = Witness("w.example", vkey, home="home")
    line = witness.add_checkpoint(AddCheckpoint(0, [], note).encode()).body
    verify_with_tlog_scales(note + line, vkey, witness.vkey)
    with pytest.raises(InvalidSignature):
        verify_with_tlog_scales(b"x" + note + line, witness.vkey)


def test_we_verify_an_ml_dsa_cosignature_by_tlog_scales():
    signer, note = signing.MLDSA44CosignatureSigner("pq.example", b"q" * 32), MadeUpLog().note(5)
    line = signer.sign(tlog.Checkpoint.from_text(note.decode())).serialize().encode() + b"\n"
    witness = Cosigner.parse(signer.vkey.serialize())
    assert list(cosignatures(note + line, witness).values()) == [line]
    for altered in (b"x" * 300 + note, note.replace(b"\n5\n", b"\n-5\n"), b"one line\n\n"):
        with pytest.raises(VerificationFailed, match="invalid"):
            cosignatures(altered + line, witness)


def test_a_cosignature_with_no_time_dates_nothing():
    log = MadeUpLog()
    witness, text = Cosigner("w", log.key.public), open_note(log.note(5), log.verifier)
    lines = [cosign(text, witness, log.key.sign, time) for time in (0, 1, 2**63)]
    assert list(cosignatures(log.note(5) + lines[0] + lines[1], witness)) == [1]
    with pytest.raises(VerificationFailed, match="invalid"):
        cosignatures(log.note(5) + lines[2], witness)


def test_a_real_checkpoint_has_its_logs_line_and_fails_at_another_size(vectors):
    policy, note = read_policy(vectors / "real.policy"), (vectors / "real.checkpoint").read_bytes()
    size = open_note(note, policy.logs[0]).split("\n")[1]
    altered = note.replace(f"\n{size}\n".encode(), b"\n1\n")
    assert len(policy.witnesses) == 4
    for witness in policy.witnesses:
        assert list(cosignatures(note, witness.cosigner)) == [1779573024]
        with pytest.raises(VerificationFailed, match="invalid"):
            cosignatures(altered, witness.cosigner)


def test_one_real_witness_with_an_ed25519_and_an_ml_dsa_key(vectors):
    note, vkeys = (vectors / "mldsa.checkpoint").read_bytes(), (vectors / "mldsa.vkeys").read_text()
    for vkey, line in zip(vkeys.split(), note.splitlines(keepends=True)[-2:], strict=True):
        witness = Cosigner.parse(vkey)
        assert str(witness) == vkey
        assert list(cosignatures(note, witness).values()) == [line]
        with pytest.raises(VerificationFailed, match="invalid"):
            cosignatures(b"x" + note, witness)


def test_another_projects_requests_are_cosigned_in_turn(vectors):
    witness = Witness("w.example", (vectors / "add.vkey").read_text(), home="home")
    for name in ("add-0-5.request", "add-5-8.request"):
        body = (vectors / name).read_bytes()
        request, answer = AddCheckpoint.parse(body), witness.add_checkpoint(body)
        assert (request.encode(), answer.status) == (body, 200)
        verify_with_tlog_scales(request.note + answer.body, witness.vkey)


def test_tesseras_log_is_cosigned_as_it_grows(shared):
    folder = shared / "public/vectors/tessera-log"
    log, vkey = TileLog(FolderHost(folder), "tessera"), (folder / "log.vkey").read_text().strip()
    log.checkpoint()
    witness = Witness("w.example", vkey, home="home")
    hashed_origin = sha256(Verifier.parse(vkey).name.encode()).hexdigest()
    for size in range(16):
        old, note = max(size - 1, 0), (folder / f"checkpoint.{size}").read_bytes()
        proof = prove_consistency(old, size, log.hashes) if old else []
        answer = witness.add_checkpoint(AddCheckpoint(old, proof, note).encode())
        assert witness.checkpoint(hashed_origin) == note + answer.body
        verify_with_tlog_scales(note + answer.body, vkey, witness.vkey)
