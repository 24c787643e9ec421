import json
from contextlib import closing

import pytest

from ledger import Key, Ledger, VerificationFailed
from ledger.opened.location import Location
from ledger.signing.cosignature import Cosigner, cosign, cosignatures
from ledger.witnessing.cosigned import Cosigned
from ledger.witnessing.policy import WitnessPolicy
from tests.support import ORIGIN


@pytest.fixture
def vectors(shared):
    return shared / "public/vectors/cosignature"


def test_the_fixed_vectors(vectors):
    fixed = json.loads((vectors / "fixed.json").read_text())
    witness, key = Cosigner.parse(fixed["vkey"]), Key(bytes.fromhex(fixed["seedHex"]))
    assert str(witness) == fixed["vkey"]
    for case in fixed["lines"]:
        line = case["line"].encode()
        note = f"{fixed['text']}\n".encode() + line
        if case["expect"] == "valid":
            assert cosign(fixed["text"], witness, key.sign, fixed["time"]) == line
            assert cosignatures(note, witness) == {fixed["time"]: line}
        elif case["expect"].startswith("ignored"):
            assert cosignatures(note, witness) == {}
        else:
            with pytest.raises(VerificationFailed, match="invalid"):
                cosignatures(note, witness)


def test_a_real_checkpoint_meets_its_policy(vectors):
    policy = WitnessPolicy.parse((vectors / "real.policy").read_text())
    note = (vectors / "real.checkpoint").read_bytes()
    times = {w.cosigner: max(cosignatures(note, w.cosigner)) for w in policy.witnesses}
    assert policy.met_by(times) == 1779573024
    spread = dict(zip(times, (40, 10, 30, 20), strict=True))
    assert (policy.met_by(spread), policy.met_since(spread)) == (30, 20)
    assert policy.met_by(dict(list(times.items())[:2])) is None


def test_a_ledger_keeps_the_first_and_last_of_each_witness_and_size(location):
    Ledger.create(location, origin=ORIGIN).close()
    a, b = (Cosigner(name, Key().public) for name in "ab")
    with closing(Location(location).open()) as store:
        kept = store.cosignatures
        assert (kept.between(0, 9), kept.largest_size(), kept.first_covering(0)) == ([], None, [])
        kept.keep(Cosigned(1, a, time, b"note") for time in (20, 30, 10, 25, 30))
        kept.keep([Cosigned(5, a, 40, b"note"), Cosigned(5, b, 50, b"note")])
        assert [each.time for each in kept.between(0, 5)] == [10, 30]
        assert (kept.largest_size(), kept.largest_size(below=5)) == (5, 1)
        assert [each.time for each in kept.first_covering(0)] == [10, 50]
        assert [each.time for each in kept.first_covering(1)] == [40, 50]
        assert kept.first_covering(5) == []
