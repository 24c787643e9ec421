"""A ledger asks real witnesses on loopback, and stand-ins that misbehave."""

import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest

from ledger import Key, Ledger, NotAllowed, clone
from ledger.base import limits, times
from ledger.jobs.witness.service import HttpAnswer
from ledger.opened.location import Location
from ledger.opened.policy_file import read_policy
from ledger.server.collecting import _Rounds
from ledger.signing.cosignature import Cosigner, cosign, cosignatures
from ledger.signing.note import Verifier, is_signed_by
from ledger.store.witness_turns import Turns
from ledger.witnessing.protocol import AddCheckpoint
from tests.support import ORIGIN
from tests.support.commands import serving
from tests.support.hosts import hosting
from tests.support.witnesses import witnesses, write_policy

COLLECT = "witness", "collect", "--witnesses", "policy"


def grow(ledger):
    return ledger.grant(Key().public, role="contributor", name=f"n{ledger.view().size}")


def vkey(ledger):
    return ledger.view().status().vkey


def outcomes(collected):
    return [each.outcome for each in collected.witnesses]


def old_sizes(witness):
    return [AddCheckpoint.parse(body).old for body in witness.requests]


def eventually(condition):
    for _ in range(600):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("it never happened")


@pytest.fixture
def one(book, tmp_path):
    with witnesses(tmp_path, 1, vkey(book)) as [witness]:
        write_policy("policy", [witness])
        yield witness


@pytest.fixture
def stand_in(tmp_path):
    """A host with two witnesses' keys at one URL. `lines` cosigns what a request holds."""
    keys = {name: Key() for name in "ab"}
    with hosting(tmp_path) as host:

        def lines(request, names="ab", at=10):
            text = AddCheckpoint.parse(request.body).note.partition(b"\n\n")[0].decode() + "\n"
            return b"".join(
                cosign(text, Cosigner(n, keys[n].public), keys[n].sign, at) for n in names
            )

        urls = {"a": host.url, "b": f"{host.url}/"}
        members = [
            SimpleNamespace(name=n, vkey=Cosigner(n, keys[n].public), url=urls[n]) for n in keys
        ]
        write_policy("policy", members)
        host.lines, host.members = lines, members
        yield host


def test_the_command_says_what_each_did_and_whether_that_is_enough(book, kledger, tmp_path):
    with witnesses(tmp_path, 3, vkey(book)) as three:
        write_policy("policy", three, quorum=2)
        three[2].stop()
        lines = kledger(*COLLECT).out.splitlines()
        assert [line.split()[1] for line in lines[:3]] == ["cosigned", "cosigned", "failed"]
        assert lines[3] == "The quorum is met at tree size 1."
        assert all(cosignatures(book.checkpoint(), each.cosigner) for each in three[:2])
        three[1].url = None
        write_policy("policy", three, quorum=2)
        answer = kledger.json(*COLLECT, code=4)
    assert [each["outcome"] for each in answer["witnesses"]] == ["cosigned", "not_asked", "failed"]
    assert (answer["quorum_met"], answer["alarm"], answer["size"]) == (False, None, 1)
    assert "--witnesses FILE" in kledger("witness", "collect", code=2).err


def test_a_stored_size_saves_a_request_and_a_lost_answer_heals(book, one):
    book.collect("policy")
    grow(book)
    with Ledger(".kledger") as another_process:
        another_process.collect("policy")
    grow(book)
    one.intercept = lambda body: one._honestly(body) and HttpAnswer(502, b"")
    assert outcomes(book.collect("policy")) == ["refused"]
    one.intercept = lambda body: None
    grow(book)
    assert book.collect("policy").quorum_met
    assert book.collect("policy").quorum_met
    assert old_sizes(one) == [0, 1, 2, 2, 3, 4]
    assert AddCheckpoint.parse(one.requests[-1]).note == book._opened.store.checkpoint()


def test_one_request_serves_a_url_and_only_verified_lines_are_kept(book, stand_in):
    plain, other = book.checkpoint(), Key()
    padding = cosign("text\n", Cosigner("c", other.public), other.sign, 10)
    forged = cosign("text\n", stand_in.members[1].vkey, other.sign, 10)
    stand_in.intercept = lambda r: r.answer(
        200, padding + b"\xff\n\n" + forged + stand_in.lines(r, "a")
    )
    assert outcomes(book.collect("policy")) == ["cosigned", "failed"]
    [request] = stand_in.requests
    assert (request.path, book.checkpoint()) == (
        "/add-checkpoint",
        plain + stand_in.lines(request, "a"),
    )


def test_a_witness_s_faults_are_named_and_raise_no_alarm(book, stand_in):
    lines, late = stand_in.lines, int(time.time()) + 3600
    cases = [
        ("may not know this log", 1, lambda r: r.answer(403)),
        ("may not know this log", 1, lambda r: r.answer(404)),
        ("may not know this log", 1, lambda r: r.answer(500)),
        ("asked too often", 1, lambda r: r.answer(429)),
        (r"400: 'no\n\x1b[2J'", 1, lambda r: r.answer(400, b"no\n\x1b[2J")),
        ("not followed", 1, lambda r: r.answer(307, Location=f"{stand_in.url}/elsewhere")),
        ("409 3 times", 3, lambda r: r.answer(409, b"1\n")),
        ("no valid cosignature", 1, lambda r: r.answer(200)),
        ("longer than", 1, lambda r: r.answer(200, lines(r) + bytes(limits.WITNESS_ANSWER))),
        ("no valid cosignature", 1, lambda r: r.answer(200, lines(r, at=0))),
        ("in the future", 1, lambda r: r.answer(200, lines(r, at=late))),
    ]
    for cause, requests, stand_in.intercept in cases:
        stand_in.requests.clear()
        collected = book.collect("policy")
        assert cause in collected.witnesses[0].cause
        assert (collected.quorum_met, collected.alarm) == (False, None)
        assert len(stand_in.requests) == requests
    assert book._opened.store.cosigned() == []


def test_a_witness_that_hangs_holds_up_no_append_and_no_other_witness(location, stand_in, tmp_path):
    released = threading.Event()
    stand_in.intercept = lambda r: released.wait(60) and r.answer(200, stand_in.lines(r))
    with (
        Ledger.create(location, origin=ORIGIN) as book,
        witnesses(tmp_path, 1, vkey(book)) as [quick],
        ThreadPoolExecutor(1) as pool,
    ):
        write_policy("policy", [*stand_in.members, quick])
        try:
            assert "no answer in time" in book.collect("policy", timeout=0.3).witnesses[0].cause
            grow(book)
            asking = pool.submit(book.collect, "policy", timeout=60)
            eventually(lambda: cosignatures(book.checkpoint(), quick.cosigner))
            assert grow(book).entry == 2
            assert not asking.done()
        finally:
            released.set()
        assert (asking.result().size, asking.result().quorum_met) == (2, True)


def test_a_restore_of_both_ledger_and_key_folder_stops_every_writer(location, tmp_path, kledger):
    with Ledger.create("first", origin=ORIGIN, home="home") as first:
        clone("first", location)
        for host in "host-a", "host-b":
            shutil.copytree("home", host)
        grow(first)
        with (
            witnesses(tmp_path, 1, vkey(first)) as members,
            Ledger(location, home="host-a") as restored,
            Ledger(location, home="host-b") as beside,
        ):
            assert first.collect(write_policy("policy", members)).quorum_met
            collected = restored.collect("policy")
            assert outcomes(collected) == ["alarm"]
            assert (
                "w0.example knows 2 entries of this log, and this ledger had 1" in collected.alarm
            )
            for writer in restored, beside:
                with pytest.raises(NotAllowed, match=r"old backup.*witness dismiss"):
                    grow(writer)
            assert beside._opened.store.alarm().theirs == 2
            clone("first", location)
            assert restored.collect("policy").alarm is None
            assert grow(beside).entry == 2


@pytest.mark.parametrize("entries", [1, 2])
def test_a_restored_ledger_that_was_written_to_is_a_fork(book, one, entries):
    shutil.copytree(".kledger", "restored")
    shutil.copytree(book._opened.home.keys(book._opened.id).path, keys_in("home", book))
    grow(book)
    book.collect("policy")
    with Ledger("restored", home="home") as restored:
        for _ in range(entries):
            grow(restored)
        assert "knows a different tree, of size 2" in restored.collect("policy").alarm
        one.dishonest = True  # as if it had lost its state
        assert outcomes(restored.collect("policy")) == ["cosigned"]
        with pytest.raises(NotAllowed, match="different tree"):
            grow(restored)


def keys_in(home, ledger):
    return Path(home, "ledgers", ledger._opened.home.keys(ledger._opened.id).path.name)


@pytest.mark.parametrize("claim", [b"", b"7\n"])
def test_a_false_alarm_is_dismissed_on_purpose_and_only_for_that_claim(book, one, kledger, claim):
    one.intercept = lambda body: HttpAnswer(409, claim)
    assert "writes are stopped" in kledger(*COLLECT, code=1).err
    assert "writes are stopped" in kledger("policy", "--attesters", "granted", code=3).err
    clone(".kledger", "moved")
    kledger("policy", "--attesters", "granted", "--ledger", "moved", code=3)
    assert "Dismissed: the witness w0.example knows" in kledger("witness", "dismiss").out
    assert "was dismissed" in kledger(*COLLECT, code=4).out
    grow(book)
    one.intercept = lambda body: HttpAnswer(409, b"8\n")
    kledger(*COLLECT, code=1)
    assert len(kledger.json("witness", "dismiss")["dismissed"]) == 1
    assert kledger("witness", "dismiss").out == "There is no alarm.\n"
    one.intercept = lambda body: None
    kledger(*COLLECT)
    one.intercept = lambda body: HttpAnswer(409, b"8\n")
    kledger(*COLLECT, code=1)


@pytest.mark.parametrize("shares", ["the database", "the published place"])
def test_a_quicker_host_is_no_alarm(book, one, shares):
    book.publish("site", at="site")
    shutil.copytree(book._opened.home.keys(book._opened.id).path, keys_in("home", book))
    shutil.copytree(".kledger", "copy")

    def overtake(body):
        one.intercept = lambda body: None
        with Ledger(".kledger" if shares == "the database" else "copy", home="home") as quicker:
            grow(quicker)
            quicker.collect("policy")
            quicker.publish("site")

    one.intercept = overtake
    collected = book.collect("policy")
    assert (collected.size, collected.quorum_met, collected.alarm) == (2, True, None)


def test_a_copy_that_cannot_write_asks_nobody(book, one):
    book.publish("site")
    for copy in Ledger("site"), Ledger(".kledger", home="elsewhere"):
        with copy, pytest.raises(NotAllowed, match="only from a host that has"):
            copy.collect("policy")
    assert not one.requests


def test_a_server_asks_before_it_serves_and_again_while_idle(book, one):
    def cosigned_at(url):
        return [*cosignatures(httpx.get(f"{url}/checkpoint").content, one.cosigner)]

    one.time = 10
    with serving(".kledger", "--witnesses", "policy", "--witness-interval", 1) as url:
        assert cosigned_at(url) == [10]
        one.time = 20
        eventually(lambda: cosigned_at(url) == [20])
    one.intercept = lambda body: HttpAnswer(409, b"9\n")
    with (
        serving(".kledger", "--witnesses", "policy") as url,
        Ledger(url, key=book.key) as visitor,
        pytest.raises(NotAllowed, match=r"knows 9 entries.*witnesses\.md"),
    ):
        grow(visitor)


def test_a_server_skips_its_round_if_another_has_just_had_one(book, one, caplog):
    servers = [_Rounds(book._opened, read_policy("policy")) for _ in range(3)]
    one.intercept = lambda body: HttpAnswer(429, b"")
    for server in servers:
        server.run(10, unless_within=3600)
    assert len(one.requests) == 1
    servers[0].run(10, unless_within=0)
    assert (len(one.requests), caplog.text.count("asked too often")) == (2, 1)


def test_servers_on_one_database_take_turns(location, monkeypatch):
    Ledger.create(location, origin=ORIGIN).close()
    with closing(Location(location).open()) as a, closing(Location(location).open()) as b:
        servers = [Turns(store.recorder, ["url"]) for store in (a, b)] * 3
        for seconds, expected in (1000, 1), (1059, 0), (1060, 1), (500, 1):
            monkeypatch.setattr(times, "now", lambda seconds=seconds: seconds * 1000)
            with ThreadPoolExecutor(6) as pool:
                assert sum(pool.map(lambda t: t.take(unless_within=60), servers)) == expected
        assert Turns(a.recorder, ["another"]).take(unless_within=60)


def test_a_witness_of_the_old_key_goes_on_until_that_is_retired(book, one, kledger):
    old = vkey(book)
    assert "never rotated" in kledger("key", "retire", code=2).err
    told = kledger("key", "rotate", "--log")
    new = str(book._opened.store.facts().ledger.verifiers[-1])
    assert f"accept\n  {new}\nfor that origin, and stop accepting\n  {old}\n" in told.out
    assert "anyone who steals it" in told.err
    grow(book)
    kledger(*COLLECT)
    clone(".kledger", "copy", vkey=old)
    with Ledger("copy") as copy:
        assert copy.checkpoint() == book.checkpoint()
        assert copy.audit(vkey=old).ok
    assert kledger.json("key", "retire")["retired"] == [old]
    grow(book)  # by a writer that was open all along
    assert not is_signed_by(book.checkpoint(), Verifier.parse(old))
    refused = kledger(*COLLECT, code=4).out
    assert f"rotated, and it may know only an earlier one; ask its operator to add {new}" in refused
    one.logs = [new]
    one.start()
    kledger(*COLLECT)


@pytest.mark.parametrize("fate", ["missing", "damaged"])
def test_a_host_without_the_old_key_still_writes(book, caplog, fate):
    old = Verifier.parse(book.rotate_log_key().old_vkey)
    path = book._opened.home.keys(book._opened.id).log_key(old.key)
    path.unlink() if fate == "missing" else path.write_text("damaged")
    assert grow(book).entry == 2
    assert not is_signed_by(book.checkpoint(), old)
    assert ("earlier log key" in caplog.text) == (fate == "damaged")
