"""What an entry says of itself, and the instructions for an audit."""

import json
import os
import shlex
import subprocess
import sys
from base64 import b64decode
from pathlib import Path

import httpx
import pytest
import rfc8785
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from ledger import Ledger
from tests.support import granted, run_of
from tests.support.commands import serving
from tests.support.sites import preformatted, site_of, words_of
from tests.support.story import SECRET


@pytest.fixture(scope="module")
def ask(story):
    with site_of(story.location, read_only=True) as asking:
        yield asking


def closings(book, index, as_of=None):
    return [(each.kind, each.entry) for each in book.view(as_of).entry(index).closings]


def test_each_entry_names_what_closed_it_on_its_page_and_in_json(story, ask, kledger):
    log = kledger.json("log", "--ledger", story.location)
    closed = [(entry, closing) for entry in log for closing in entry["closings"]]
    assert {(e["type"], c["kind"], log[c["entry"]]["type"], c["reason"]) for e, c in closed} == {
        ("run-attested", "hidden", "attestation-hidden", "Spam"),
        ("run-attested", "erased", "blob-erased", "Private"),
        ("dispute-opened", "withdrawn", "remark-withdrawn", "Sorry"),
        ("dispute-opened", "upheld", "dispute-resolved", "Confirmed"),
        ("run-retracted", "reinstated", "run-reinstated", "The bound was wrong"),
        ("protocol-barred", "lifted", "bar-lifted", "It cannot"),
        ("key-granted", "revoked", "key-revoked", "Its host was broken into"),
        ("rerun-recorded", "voided", "key-revoked", "Its host was broken into"),
    }
    assert [e["index"] for e, c in closed if c["kind"] == "voided"] == [
        entry["index"] for entry in log if entry["voided"]
    ]
    for entry, closing in closed:
        index, by = entry["index"], closing["entry"]
        assert ask("GET", f"/api/v1/log/{index}").json() == entry
        assert not ask("GET", f"/api/v1/log/{index}?as_of={by}").json()["closings"]
        for query in ("", f"?as_of={by}"):
            page = ask("GET", f"/log/{index}{query}")
            assert f"in entry {by}. {closing['reason']}" in words_of(page)
            assert f'href="/log/{by}"' in page.text
            assert ("After the point that you are viewing" in page.text) == bool(query)


def test_a_closing_belongs_to_one_entry_and_a_void_one_closes_nothing(measured):
    run, other = run_of(measured, "torch_eager"), run_of(measured, "torch_fused")
    first = measured.retract(run, "First").entry
    replaced = measured.supersede(run, by=other, reason="Newer").entry
    undone = measured.reinstate(run, "Back").entry
    second = measured.retract(run, "Second").entry
    assert [closings(measured, n) for n in (first, replaced, second)] == [
        [("reinstated", undone)],
        [],
        [],
    ]
    with granted(measured, "maintainer", "thief") as thief:
        stolen = thief.reinstate(run, "Trust me").entry
    assert closings(measured, first) == [("reinstated", undone)]
    assert closings(measured, second) == [("reinstated", stolen)]
    revoked = measured.revoke("thief", "Stolen", compromised_since=stolen).entry
    assert (closings(measured, second), closings(measured, stolen)) == ([], [("voided", revoked)])
    restored = measured.reinstate(run, "Not newer", undo="supersession").entry
    assert closings(measured, replaced) == [("reinstated", restored)]
    [file] = measured.view().log(type="captured", limit=1)
    erasure = measured.erase(file.index, "Private").entry
    assert closings(measured, file.index) == [("erased", erasure)]


def test_the_statement_on_a_page_is_what_its_signature_covers(story, ask):
    for index in (0, 9, story.note, story.erased):
        page, entry = ask("GET", f"/log/{index}"), ask("GET", f"/api/v1/log/{index}").json()
        statement = json.loads(preformatted(page, "statement"))
        assert statement == entry["statement"]
        assert f"signature{entry['signature']}" in words_of(page)
        assert f"public key{entry['signer']['key']}" in words_of(page)
        payload = rfc8785.dumps(statement)
        Ed25519PublicKey.from_public_bytes(b64decode(entry["signer"]["key"])).verify(
            b64decode(entry["signature"]),
            b"DSSEv1 28 application/vnd.in-toto+json %d %b" % (len(payload), payload),
        )
    assert "=1+1 <b>same</b> here" in words_of(ask("GET", f"/log/{story.note}"))
    for query in ("", f"?as_of={story.erased + 1}"):
        erased = words_of(ask("GET", f"/log/{story.erased}{query}"))
        assert "Its text was erased" in erased
        assert SECRET not in erased


def test_an_entry_that_is_not_there_points_to_those_that_are(story, ask):
    beyond, early = ask("GET", f"/log/{story.size}"), ask("GET", "/log/20?as_of=10")
    assert (beyond.status_code, early.status_code) == (404, 404)
    assert f'href="/log/{story.size - 1}"' in beyond.text
    assert 'href="/log/20">See entry 20 in the present' in early.text
    assert 'href="/log/9?as_of=10"' in early.text


def test_the_audit_command_names_the_address_that_the_visitor_used(ask):
    def address(url, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        return shlex.split(preformatted(ask("GET", url, headers=headers), "audit"))[3]

    proxied, stated = {"x_forwarded_for": "192.0.2.1"}, "https://kernels.example.org"
    assert address("/keys", host="other.example") == "http://other.example"
    assert address("/keys") == "http://127.0.0.1:81"  # and not the answer that was just kept
    assert address("https://127.0.0.1:81/keys", host="m.example", **proxied) == "https://m.example"
    assert address("https://127.0.0.1:81/keys", **proxied) == stated  # it hides the host
    assert address("/keys", host="kernels.example.org", **proxied) == stated  # or the scheme


def test_the_audit_command_can_be_pasted_into_a_shell():
    with Ledger.create("odd", origin="-a'$(touch${IFS}ran)`;!*/é") as book:
        book.rotate_log_key()
    with serving("odd") as url:
        command = preformatted(httpx.get(f"{url}/keys"), "audit")
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        stranger = os.environ | {"KLEDGER_HOME": "stranger", "PATH": path}
        ran = subprocess.run(["sh", "-c", f"{command} --json"], env=stranger, capture_output=True)
    assert ran.returncode == 0, ran.stderr
    assert json.loads(ran.stdout)["checked"] == 2
    assert not Path("ran").exists()
