"""What docs/format.md prints is true: its examples, tables of members and worked entry."""

import json
import re
from base64 import b64decode, b64encode
from hashlib import sha256

import pytest
from nacl.signing import VerifyKey

from ledger.base.canonical import digest_bytes
from ledger.events.entry import Entry
from ledger.manifests.setup_faults import is_setup_fault
from ledger.rules.event_types import EVENT_TYPES
from tests.specification import logs, schemas

DOCS = schemas.FOLDER.parent
PAGE = (DOCS / "format.md").read_text(encoding="utf-8")


def section(title):
    return re.search(rf"^#+ {re.escape(title)}\n(.*?)^#", PAGE, re.MULTILINE | re.DOTALL)[1]


def blocks(title, language):
    return re.findall(rf"```{language}\n(.*?)\n```", section(title), re.DOTALL)


@pytest.mark.parametrize("kind", EVENT_TYPES)
def test_the_example_is_the_body_of_a_valid_entry(kind):
    [example] = blocks(f"`{kind}`", "json")
    valid = [s["predicate"]["body"] for s in logs.valid_statements() if logs.type_of(s) == kind]
    assert json.loads(example) in valid


@pytest.mark.parametrize("kind", EVENT_TYPES)
def test_the_table_has_the_members_of_the_schema(kind):
    table = re.search(r"^\| Member \|.*?\n\n", section(f"`{kind}`"), re.MULTILINE | re.DOTALL)[0]
    rows = re.findall(r"^\| `(\w+)`(\??) \| (.*?) \|", table, re.MULTILINE)
    schema = json.loads((schemas.FOLDER / f"events/{kind}.json").read_bytes())
    assert {name for name, _, _ in rows} == set(schema["properties"])
    assert {name for name, optional, _ in rows if not optional} == set(schema["required"])
    for name, _, described in rows:
        member = schema["properties"][name]
        if length := re.fullmatch(r"string\((\d+)\)", described):
            assert member["maxLength"] == int(length[1])
        if described == "mark":
            assert member["enum"] == [True, 1]
        elif "enum" in member:
            assert re.findall(r"`(\w+)`", described) == member["enum"]


def test_the_worked_example_recomputes():
    printed = [block.encode() for block in blocks("A worked example", "text")]
    vkey, first_leaf, statement, prefix, event_id, entry, leaf, root, checkpoint = printed
    assert [vkey.decode(), entry.decode()] == [logs.BASE["vkey"], logs.BASE["entries"][1]]

    envelope, predicate = json.loads(entry)["envelope"], json.loads(statement)["predicate"]
    assert b64decode(envelope["payload"]) == statement
    assert prefix == b"DSSEv1 28 application/vnd.in-toto+json %d" % len(statement)
    assert f"has {len(statement)} bytes" in section("A worked example")
    signed = prefix + b" " + statement
    signature = b64decode(envelope["signatures"][0]["sig"])
    VerifyKey(b64decode(predicate["signer"])).verify(signed, signature)
    assert event_id.decode() == digest_bytes(signed) == Entry.decode(entry, 1).envelope.event_id

    leaves = [sha256(b"\0" + each.encode()).digest() for each in logs.BASE["entries"][:2]]
    assert [first_leaf.decode(), leaf.decode()] == [each.hex() for each in leaves]
    assert predicate["ledger"] == f"sha256:{first_leaf.decode()}"
    top = sha256(b"\1" + b"".join(leaves)).digest()
    assert root.decode() == top.hex()

    origin, key_id, key = vkey.split(b"+", 2)
    text = b"%b\n2\n%b\n" % (origin, b64encode(top))
    start, _, signature = checkpoint.rpartition(b" ")
    assert start == text + "\n— ".encode() + origin
    assert b64decode(signature)[:4].hex() == key_id.decode()
    VerifyKey(b64decode(key)[1:]).verify(text, b64decode(signature)[4:])


def test_the_listed_logs_are_failures_of_a_setup():
    [listed] = blocks("Reruns", "json")
    for log in json.loads(listed):
        evidence = {"logs": {"digest": digest_bytes(log.encode())}}
        assert is_setup_fault({"status": "timeout", "evidence": evidence})
