"""The rules of C2SP tlog-policy."""

from pathlib import Path

import pytest

from ledger import BadInput, Key
from ledger.base.strict import b64
from ledger.opened.policy_file import read_policy
from ledger.signing.cosignature import Cosigner
from ledger.signing.note import Verifier, vkey_text

KEYS = [Key(bytes([n]) * 32).public for n in range(40)]
COSIGNERS = [Cosigner(f"w{n}.example", key) for n, key in enumerate(KEYS)]
A, B, C, D = COSIGNERS[:4]
LOG = Verifier("example.org/log", KEYS[-1])
START = f"log {LOG}\nwitness a {A}\nwitness b {B} https://b.example\n"


def read(text, encoding="utf-8"):
    Path("policy").write_bytes(text.encode(encoding))
    return read_policy("policy")


WRONG = {  # what follows START, and the cause of the error on its last line
    "": "no `quorum` line",
    "quorum a\nquorum a": "only one `quorum`",
    "quorum c": "no earlier line defines a witness or group called c",
    "quorum A": "called A",
    "quorum": "expected `quorum NAME|none`",
    "quorum a # mine": "with any comment on its own line",
    "quorum\u00a0a": "is not one of log, witness, group, quorum",
    "Quorum a": "'Quorum' is not one of",
    "quorum\va": "control character U+000B",
    "# \x7f": "control character U+007F",
    "# one\rquorum a": "control character U+000D",
    "group g any": "expected `group NAME",
    "group g 0 a b": "from 1 to its 2 members",
    "group g 3 a b": "from 1 to its 2 members",
    "group g -1 a b": "from 1 to its 2 members",
    "group g 2 a a": "a is a member already",
    "group g any a\ngroup h any a b": "a is a member already",
    "group g any a\ngroup h any g\ngroup i any g": "g is a member already",
    "group g any g": "called g",
    "group g any a none": "called none",
    "group a any b": "an earlier witness or group is called a",
    "group none any a": "`none` is kept",
    f"witness none {C}": "`none` is kept",
    f"witness a {C}": "an earlier witness or group is called a",
    f"witness {C}": "expected `witness NAME VKEY [URL]`",
    f"witness {C} https://c.example": "the witness's name is missing",
    "group g any a b # labs": "any comment on its own line",
    "quorum 2": "define a `group`",
    f"witness c {C} https://c.example more": "expected `witness NAME VKEY [URL]`",
    f"witness c {A._replace(name='other')}": "the witness a has the same public key",
    f"witness c {Verifier(C.name, C.key)}": f"of type 0x04, it would be {C}",
    f"witness c {vkey_text('c', bytes([2]), C.key)}": "or 0x06 (ML-DSA-44), not 0x02",
    f"witness c {vkey_text('c', bytes([6]), C.key)}": "has 1312 bytes, not 32",
    f"witness c {Cosigner('c', b64(bytes(32)))}": "weak Ed25519 key",
    f"witness c x{C}": "its id does not match",
    f"witness c {str(C)[:-1]}": "cut short",
    f"witness c {'ab' * 32} https://c.example": "as Sigsum's policy files have",
    f"log {'AB' * 32}": "as Sigsum's policy files have",
    f"log {LOG._replace(name='other')}": "an earlier log has the same public key",
    f"log {C}": "a log's key has type 0x01, not 0x04",
    "log example.org/log": "`kledger status` prints one",
}


@pytest.mark.parametrize(("rest", "cause"), WRONG.items(), ids=range(len(WRONG)))
def test_an_error_has_the_file_the_line_and_the_cause(rest, cause):
    with pytest.raises(BadInput) as raised:
        read(f"{START}{rest}\n")
    assert str(raised.value).startswith(f"policy, line {4 + rest.count(chr(10))}: ")
    assert cause in str(raised.value)


def test_what_is_no_policy_file():
    Key().save("private")
    Path("large").write_text("#" * 300_000)
    causes = {"": "is empty", "absent": "absent: No such", "private": "not shown", "large": "limit"}
    for path, cause in causes.items():
        with pytest.raises(BadInput, match=cause):
            read_policy(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_comments_spaces_and_editors_change_nothing(encoding, end):
    loose = f" \t# Zürich\n\n{START.replace(' ', ' ' + chr(9))} \n\tquorum  a "
    assert read(loose.replace("\n", end), encoding) == read(f"{START}quorum a\n")


def test_the_parts_of_a_policy():
    policy = read(f"{START}quorum b\nwitness a#\u00a0é {C}\n")
    assert policy.logs == (LOG,)
    assert policy.witnesses == (
        ("a", A, None),
        ("b", B, "https://b.example"),
        ("a#\u00a0é", C, None),
    )
    assert (policy.met_by({A: 1, C: 1}), policy.met_by({A: 1, B: 7})) == (None, 7)
    assert read("quorum none\n") == ((), (), None)


def test_nested_groups():
    policy = read(
        f"{START}witness c {C}\nwitness d {D}\n"
        "group lab any a b\ngroup others all c d\ngroup both 2 lab others\nquorum both\n"
    )
    times = {A: 10, B: 50, C: 20, D: 30}
    assert (policy.met_by(times), policy.met_since(times)) == (30, 20)
    assert policy.met_by({B: 50, C: 20, D: 30}) == 50
    assert policy.met_by({A: 10, B: 50, C: 20}) is None
    assert policy.met_by({C: 20, D: 30}) is None


def test_32_each_of_logs_witnesses_and_groups():
    lines = [
        f"log {Verifier(f'log{n}', KEYS[n])}\nwitness w{n} {COSIGNERS[n]}\ngroup g{n} 1 w{n}\n"
        for n in range(32)
    ]
    groups = " ".join(f"g{n}" for n in range(32))
    policy = read("".join(lines) + f"group most 17 {groups}\nquorum most\n")
    assert len(policy.logs) == len(policy.witnesses) == 32
    assert policy.met_by({COSIGNERS[n]: n + 1 for n in range(32)}) == 17
    assert policy.met_by({COSIGNERS[n]: n + 1 for n in range(16)}) is None


def test_a_chain_of_groups_deeper_than_python_recurses():
    chain = "".join(f"group g{n + 1} all g{n}\n" for n in range(5000))
    policy = read(f"{START}group g0 any a b\n{chain}quorum g5000\n")
    assert (policy.met_by({A: 3, B: 5}), policy.met_since({A: 3, B: 5})) == (3, 5)
    assert policy.met_by({}) is None
