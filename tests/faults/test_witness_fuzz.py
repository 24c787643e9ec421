"""Damaged copies of what witnesses exchange: refused with our own errors, or read unchanged."""

from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ledger import BadInput, Key, VerificationFailed
from ledger.base.strict import b64
from ledger.opened.policy_file import read_policy
from ledger.signing.cosignature import Cosigner, cosign, cosignatures
from ledger.signing.note import Verifier, open_note, sign_note, signature_line, vkey_text
from ledger.tlog.checkpoint import Checkpoint
from ledger.witnessing.decision import WitnessRefusal, conflict_of, read_offer, refusal_of
from ledger.witnessing.protocol import AddCheckpoint
from tests.faults.test_fuzz import damaged
from tests.support.witnesses import MadeUpLog

LOG, KEY = MadeUpLog(), Key(b"w" * 32)
LOGS, TEXT = {LOG.origin: [LOG.verifier]}, open_note(LOG.note(9), LOG.verifier)
ED25519 = Cosigner("a.example", KEY.public)
ML_DSA = Cosigner("b.example", b64(bytes(range(41)) * 32), b"\x06")
POLICY = f"""log {LOG.vkey} https://example.org/log
witness a {ED25519} https://a.example
# one more
witness b {Cosigner("b.example", Key(b"b" * 32).public)}
group lab any a
group both 2 lab b
quorum both
"""


def judged(body, held):
    offer, latest = read_offer(body, LOGS), Checkpoint.claimed_by(LOG.note(held))
    if isinstance(offer, WitnessRefusal):
        return offer, None
    return refusal_of(offer, latest), conflict_of(offer, latest)


@given(body=damaged(LOG.request(5, 9)))
def test_requests(body):
    refusal, conflict = judged(body, 5)
    assert conflict != "fork"
    if not refusal:
        assert read_offer(body, LOGS).request.encode() == LOG.request(5, 9)
    with suppress(BadInput):
        assert AddCheckpoint.parse(body).encode() == body


@given(text=damaged(TEXT.encode()))
def test_well_signed_nonsense(text):
    note = sign_note(text.decode(errors="replace"), LOG.verifier, LOG.key.sign)
    if not judged(AddCheckpoint(5, LOG.proof(5, 9), note).encode(), 5)[0]:
        assert Checkpoint.claimed_by(note).root == Checkpoint.parse(TEXT).root


@given(sizes=st.lists(st.integers(1, 40), min_size=2, max_size=2), common=st.integers(0, 40))
def test_a_branch_is_cosigned_just_if_it_shares_all_that_was_cosigned(sizes, common):
    old, size = sorted(sizes)
    refusal, conflict = judged(MadeUpLog("branch", common).request(old, size), old)
    assert (refusal is None) == (conflict is None) == (common >= old)
    if conflict:
        assert (conflict == "unproven") == (old < size and old.bit_count() == 1)


@given(text=damaged(POLICY.encode()))
def test_policies(text):
    Path("policy").write_bytes(text)
    try:
        policy = read_policy("policy")
    except BadInput as error:
        assert str(error).startswith(("policy, line ", "policy: this is not a text file"))
    else:
        assert policy.met_by({}) is None
        assert all(str(each.cosigner) in POLICY for each in policy.witnesses)


@pytest.mark.parametrize("key", [LOG.verifier, ED25519, ML_DSA], ids=["0x01", "0x04", "0x06"])
@given(data=st.data())
def test_vkeys(key, data):
    with suppress(BadInput):
        assert key.parse(data.draw(damaged(str(key).encode())).decode(errors="replace")) == key


@given(kind=st.sampled_from([b"", b"\1", b"\4", b"\6", b"\xff"]), key=st.binary(max_size=33))
def test_vkeys_whose_id_is_right(kind, key):
    vkey = vkey_text("name", kind, b64(key))
    for parse in (Verifier.parse, Cosigner.parse):
        with suppress(BadInput):
            assert str(parse(vkey)) == vkey


@given(data=st.data())
def test_cosignature_lines(data):
    line = cosign(TEXT, ED25519, KEY.sign, 100)
    with suppress(VerificationFailed):
        assert cosignatures(data.draw(damaged(LOG.note(9) + line)), ED25519) in ({}, {100: line})


@pytest.mark.parametrize("witness", [ED25519, ML_DSA], ids=["0x04", "0x06"])
@given(data=st.data(), length=st.sampled_from([1, 7, 8, 71, 72, 73, 2427, 2428]))
def test_made_up_lines_under_a_known_key(witness, data, length):
    line = signature_line(witness.name, witness.key_id + b"\1" * length)
    with pytest.raises(VerificationFailed):
        cosignatures(data.draw(damaged(TEXT.encode())) + b"\n\n" + line, witness)
