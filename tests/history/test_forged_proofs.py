"""Proofs that are made to deceive, also by someone who holds a log key."""

from pathlib import Path

import pytest

from ledger import Key, Ledger, VerificationFailed, verify
from ledger.signing.note import Verifier, sign_note
from ledger.tlog.checkpoint import Checkpoint
from ledger.tlog.merkle import leaf_hash
from ledger.tlog.proof import ProofFile
from tests.support import ORIGIN
from tests.support.forge import entries_of, rewrite


def verified(proof, vkey):
    Path("proof").write_bytes(proof.encode())
    return verify("proof", vkey=vkey)


@pytest.fixture
def first_key(book):
    """Of a log with two policies, and then a rotation in entry 3."""
    vkey = book.view().status().vkey
    book.set_policy(tolerance=0.1)
    book.set_policy(tolerance=0.2)
    book.rotate_log_key()
    return vkey


@pytest.mark.parametrize("order", [(2, 1, 3), (1, 3)], ids=["reordered", "shortened"])
def test_a_new_log_key_cannot_vouch_for_another_past(first_key, order):
    entries = entries_of(".kledger")
    rewrite(".kledger", 1, [entries[index].envelope for index in order])
    with Ledger() as forged:
        proof = ProofFile.parse(forged.view().prove(1))
    with pytest.raises(VerificationFailed, match="was for another history"):
        verified(proof, first_key)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b'{"entry":', b"{entry:", "rotations are malformed"),
        (b'"index":3,"path"', b'"index":"3","path"', "rotations are malformed"),
        (b'"path":["', b'"path":["!', "a malformed hash"),
        (b'"index":3,"path"', b'"index":2,"path"', "not at index 2"),
    ],
)
def test_a_proof_whose_rotation_was_edited(book, first_key, old, new, cause):
    proof = ProofFile.parse(book.view().prove(1))
    assert verified(proof, first_key).entry == 1
    with pytest.raises(VerificationFailed, match=cause):
        verified(proof._replace(extra=proof.extra.replace(old, new)), first_key)


def test_a_proof_whose_checkpoint_is_none(book, first_key):
    proof = ProofFile.parse(book.view().prove(1))
    with pytest.raises(VerificationFailed, match="the checkpoint: 'four' is not"):
        verified(proof._replace(note=proof.note.replace(b"\n4\n", b"\nfour\n")), first_key)


def alone_in_a_tree(data, origin):
    """A proof of these bytes in a tree that holds nothing else, and the key that signed it."""
    key = Key()
    verifier = Verifier(ORIGIN, key.public)
    note = sign_note(Checkpoint(origin, 1, leaf_hash(data)).text(), verifier, key.sign)
    return ProofFile(data, 0, [], note), str(verifier)


def test_a_key_does_not_vouch_for_another_origin(book):
    [entry] = entries_of(".kledger")
    assert verified(*alone_in_a_tree(entry.encode(), ORIGIN)).origin == ORIGIN
    with pytest.raises(VerificationFailed, match=r"the checkpoint is of other\.example\.org"):
        verified(*alone_in_a_tree(entry.encode(), "other.example.org"))


def test_what_a_signed_tree_holds_must_still_be_an_event(book):
    [entry] = entries_of(".kledger")
    no_event = entry._replace(envelope=entry.envelope._replace(payload=b"{}"))
    with pytest.raises(VerificationFailed, match="entry 0: the payload is not"):
        verified(*alone_in_a_tree(no_event.encode(), ORIGIN))
