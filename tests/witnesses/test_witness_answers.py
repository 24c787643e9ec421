"""What a witness answers, and what it keeps of conflicts."""

import socket
from hashlib import sha256

import httpx
import pytest

from ledger import BadInput, Witness
from ledger.base.strict import b64
from ledger.jobs.witness.conflicts import KEPT
from ledger.server import uploads
from ledger.server.witness import running
from ledger.signing.cosignature import Cosigner, cosignatures
from ledger.signing.note import open_note, sign_note, signature_line, with_lines
from ledger.tlog.checkpoint import Checkpoint
from ledger.tlog.merkle import earlier_root
from ledger.witnessing.protocol import AddCheckpoint
from tests.support.witnesses import MadeUpLog

LOG, FORK, NEW_KEY = MadeUpLog(), MadeUpLog("fork", common=2), MadeUpLog(seed=b"n" * 32)
STRANGER, ELSEWHERE = MadeUpLog(seed=b"s" * 32), MadeUpLog(origin="example.org/other")
HASH = sha256(LOG.origin.encode()).hexdigest()
JUNK = [bytes(32)]
FALSE_LINE = signature_line(LOG.origin, NEW_KEY.verifier.key_id + bytes(64))
NOT_EMPTY = sign_note(f"{LOG.origin}\n0\n{b64(bytes(32))}\n", LOG.verifier, LOG.key.sign)


def witness_of(*logs, **options):
    return Witness("w.example", [log.vkey for log in logs], home="home", **options)


def request(old, proof, note):
    return AddCheckpoint(old, proof, note).encode()


def time_of(witness, note, answer):
    assert answer.status == 200, answer
    [time] = cosignatures(note + answer.body, Cosigner.parse(witness.vkey))
    return time


def kept(witness, pattern="*"):
    return sorted(witness.folder.glob(f"conflicts/{HASH}/{pattern}.request"))


CASES = {  # the size that the witness holds, the request, and the status
    "first": (None, LOG.request(0, 5), 200),
    "empty": (None, LOG.request(0, 0), 200),
    "from empty": (0, LOG.request(0, 5), 200),
    "larger": (5, LOG.request(5, 9), 200),
    "unchanged": (5, LOG.request(5, 5), 200),
    "by its other key": (5, NEW_KEY.request(5, 9), 200),
    "unknown origin before all else": (5, ELSEWHERE.request(9, 2), 404),
    "unknown key before sizes": (5, STRANGER.request(9, 2), 403),
    "altered": (5, LOG.request(5, 9).replace(b"\n9\n", b"\n8\n"), 403),
    "one good line and one bad": (5, LOG.request(5, 9) + FALSE_LINE, 403),
    "old above size before conflict": (5, LOG.request(9, 2), 400),
    "rollback": (5, LOG.request(5, 3), 400),
    "rollback from 0": (5, LOG.request(0, 3), 409),
    "old too large": (5, LOG.request(6, 9), 409),
    "old of an unseen log": (None, LOG.request(5, 9), 409),
    "conflict before proof": (5, request(4, JUNK, LOG.note(9)), 409),
    "size 0 with a root": (None, request(0, [], NOT_EMPTY), 422),
    "proof from 0": (None, request(0, JUNK, LOG.note(5)), 422),
    "proof of no growth": (5, request(5, JUNK, LOG.note(5)), 422),
    "no proof": (5, request(5, [], LOG.note(9)), 422),
    "larger fork": (5, FORK.request(5, 9), 422),
    "same size": (5, FORK.request(5, 5), 422),
    "63 hashes": (5, request(5, JUNK * 63, LOG.note(9)), 422),
    "64 hashes": (5, request(5, JUNK * 64, LOG.note(9)), 400),
    "short hash": (5, request(5, [bytes(31)], LOG.note(9)), 400),
    "leading zero": (5, LOG.request(5, 5).replace(b"old 5", b"old 05"), 400),
    "crlf": (5, LOG.request(5, 5).replace(b"\n", b"\r\n"), 400),
    "no last newline": (5, LOG.request(5, 5)[:-1], 400),
    "nothing": (5, b"", 400),
}


@pytest.mark.parametrize(("held", "body", "status"), CASES.values(), ids=CASES)
def test_statuses(held, body, status):
    witness = witness_of(LOG, NEW_KEY)
    if held is not None:
        assert witness.add_checkpoint(LOG.request(0, held)).status == 200
    before, answer = witness.checkpoint(HASH), witness.add_checkpoint(body)
    assert answer.status == status
    if status == 200:
        note = AddCheckpoint.parse(body).note
        assert time_of(witness, note, answer)
        assert witness.checkpoint(HASH) == note + answer.body
    else:
        assert witness.checkpoint(HASH) == before
    if status == 409:
        assert answer == (409, b"%d\n" % (held or 0), "text/x.tlog.size")


def test_logs_are_apart_and_a_witness_needs_one():
    witness = witness_of(LOG, ELSEWHERE)
    for body in (LOG.request(0, 9), ELSEWHERE.request(0, 3), LOG.request(9, 10)):
        assert witness.add_checkpoint(body).status == 200
    with pytest.raises(BadInput, match="at least one log"):
        witness_of()


def test_extension_lines_are_signed_and_only_the_logs_own_lines_are_kept():
    witness, note = witness_of(LOG, NEW_KEY), LOG.note(5, "more\n")
    both = with_lines(note, [NEW_KEY.note(5, "more\n")])
    padding = b"".join(signature_line(f"other{n}", bytes(2432)) for n in range(16))
    answer = witness.add_checkpoint(request(0, [], both + padding))
    assert time_of(witness, note, answer)
    assert witness.checkpoint(HASH) == both + answer.body


def test_time_is_new_never_0_and_never_goes_back_even_after_a_restart(caplog):
    times = []
    for clock in (0, 100, 200, 150, -5, 300):
        witness = witness_of(LOG, clock=lambda clock=clock: clock)
        answer = witness.add_checkpoint(LOG.request(5 if times else 0, 5))
        times.append(time_of(witness, LOG.note(5), answer))
    assert times == [1, 100, 200, 200, 200, 300]
    assert caplog.text.count("the clock is behind") == 3


@pytest.mark.parametrize("body", [FORK.request(5, 5), FORK.request(0, 5), FORK.request(5, 9)])
def test_a_fork_is_kept_as_proof_and_told_once_and_at_each_start(body, caplog):
    witness = witness_of(LOG)
    for each in (LOG.request(0, 5), body, body):
        witness.add_checkpoint(each)
    [path] = kept(witness, "fork-*")
    assert [LOG.origin in text and path.stem in text for text in caplog.messages] == [True]

    refused = AddCheckpoint.parse(path.read_bytes())
    first, second = (
        Checkpoint.parse(open_note(note, LOG.verifier))
        for note in (path.with_suffix(".cosigned").read_bytes(), refused.note)
    )
    at_5 = earlier_root(5, 9, second.root, refused.proof) if second.size == 9 else second.root
    assert (first.root, at_5) == tuple(Checkpoint.claimed_by(x.note(5)).root for x in (LOG, FORK))

    assert witness_of(LOG).add_checkpoint(LOG.request(5, 9)).status == 200
    assert "a log signed two histories" in caplog.messages[-1]


def test_an_honest_log_is_never_called_forked_and_wrong_proofs_crowd_out_no_fork(caplog):
    witness = witness_of(LOG)
    witness.add_checkpoint(LOG.request(0, 5))
    for body in (LOG.request(0, 5), LOG.request(3, 9), LOG.request(0, 3), STRANGER.request(5, 9)):
        witness.add_checkpoint(body)
    assert kept(witness) == []
    for size in range(6, 40):
        wrong = FORK.proof(5, size) if size % 2 else LOG.proof(3, size)
        assert witness.add_checkpoint(request(5, wrong, LOG.note(size))).status == 422
    assert kept(witness, "fork-*") == []
    assert len(kept(witness, "unproven-*")) == len(caplog.messages) == KEPT
    for size in range(5, 40):
        witness.add_checkpoint(FORK.request(5, size))
    assert len(kept(witness, "fork-*")) == KEPT


def test_the_routes():
    witness = witness_of(LOG)
    with running(witness) as url, httpx.Client(base_url=url) as http:
        assert http.get(f"/{HASH}/checkpoint").status_code == 404
        longest = b"".join(signature_line(f"other{n}", bytes(2432)) for n in range(16))
        line = http.post("/add-checkpoint", content=LOG.request(0, 5) + longest).content
        assert http.get(f"/{HASH}/checkpoint").content == LOG.note(5) + line
        assert witness.vkey in http.get("/").text

        conflict = http.post("/add-checkpoint", content=LOG.request(0, 9))
        assert (conflict.status_code, conflict.text) == (409, "5\n")
        assert conflict.headers["content-type"] == "text/x.tlog.size"
        assert http.get("/add-checkpoint").status_code == 405
        assert http.get("/'%20OR%201=1/checkpoint").status_code == 404
        for large in (bytes(65537), iter([bytes(40000)] * 2)):
            answer = http.post("/add-checkpoint", content=large)
            assert (answer.status_code, "64 KiB" in answer.text) == (413, True)

        (witness.folder / "state.db").unlink()
        lost = http.post("/add-checkpoint", content=FORK.request(0, 9))
        assert (lost.status_code, "state.db" in lost.text) == (503, False)


def test_a_stalled_sender_is_dropped(monkeypatch):
    monkeypatch.setattr(uploads, "PATIENCE", 0.2)
    with running(witness_of(LOG)) as url:
        address = "127.0.0.1", httpx.URL(url).port
        with socket.create_connection(address, 10) as silent:
            assert silent.recv(100) == b""
        with socket.create_connection(address, 10) as slow:
            slow.sendall(b"POST /add-checkpoint HTTP/1.1\r\nHost: w\r\nContent-Length: 9\r\n\r\no")
            assert slow.recv(100).startswith(b"HTTP/1.1 408")
