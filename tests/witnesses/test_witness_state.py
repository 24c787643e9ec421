"""A witness never cosigns two branches: not under races, kills, or the loss of its state."""

import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from ledger import Key, Unavailable, Witness
from ledger.signing.cosignature import Cosigner, cosignatures
from ledger.tlog.checkpoint import Checkpoint
from ledger.witnessing.policy import WitnessPolicy
from ledger.witnessing.protocol import origin_hash
from tests.support.commands import spawn
from tests.support.witnesses import MadeUpLog

NAME = "w.example"
LOG, FORK = MadeUpLog(), MadeUpLog("fork")
SERVE = ["witness", "serve", "--name", NAME, "--port", 0]


@pytest.fixture(autouse=True)
def _own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("KLEDGER_HOME", str(tmp_path / "home"))


@contextmanager
def served(*arguments):
    with spawn(*SERVE, *arguments, stderr=None) as process:
        try:
            yield process
        finally:
            process.kill()


def url_of(process):
    return process.stdout.readline().split()[-1]


def size_held(witness):
    return Checkpoint.claimed_by(witness.checkpoint(origin_hash(LOG.origin))).size


def test_a_second_request_waits_until_the_first_is_stored():
    """The clock is read between the decision and the write, so a rival is let in just there."""
    rivals = []

    def clock():
        if not rivals:
            rivals.append(None)
            rivals.append(pool.submit(Witness(NAME, LOG.vkey).add_checkpoint, FORK.request(0, 5)))
            with suppress(TimeoutError):
                rivals[1].result(0.3)
        return 100

    with ThreadPoolExecutor(1) as pool:
        witness = Witness(NAME, LOG.vkey, clock=clock)
        assert witness.add_checkpoint(LOG.request(0, 9)).status == 200
        assert rivals[1].result()[:2] == (409, b"9\n")


def test_two_processes_share_one_key_and_state_and_cosign_one_branch_of_each_log():
    origins = [f"example.org/{n}" for n in range(12)]
    branches = [[MadeUpLog(branch, origin=origin) for branch in "abcdef"] for origin in origins]
    Path("first.vkey").write_text(f"{branches[0][0].vkey}\r\n")
    logs = ["--log", "first.vkey", *(log.vkey for log, *_ in branches[1:])]
    with served(*logs) as one, served(*logs) as two, httpx.Client() as http:
        urls, together = [url_of(one), url_of(two)] * 3, threading.Barrier(6)

        def send(url, log):
            together.wait()
            return http.post(f"{url}/add-checkpoint", content=log.request(0, 5)).status_code

        with ThreadPoolExecutor(6) as pool:
            for rivals in branches:
                assert sorted(pool.map(send, urls, rivals)) == [200, *[409] * 5]

        handed_out = []
        for process in (one, two):
            process.send_signal(signal.SIGTERM)
            handed_out.append(process.stdout.read().splitlines()[-1])
            assert process.wait() == 0
    for line, url in zip(handed_out, urls, strict=False):
        [listed] = WitnessPolicy.parse(f"{line}\nquorum {NAME}\n").witnesses
        assert (str(listed.cosigner), listed.url) == (Witness(NAME, LOG.vkey).vkey, url)


def test_a_served_witness_that_is_killed_remembers_what_it_answered():
    with served("--log", LOG.vkey) as process:
        answer = httpx.post(f"{url_of(process)}/add-checkpoint", content=LOG.request(0, 5))
    assert (answer.status_code, process.returncode) == (200, -signal.SIGKILL)
    witness = Witness(NAME, LOG.vkey)
    assert cosignatures(LOG.note(5) + answer.content, Cosigner.parse(witness.vkey))
    assert [witness.add_checkpoint(FORK.request(old, 9)).status for old in (0, 5)] == [409, 422]


KILLER = """
import os, random, signal, sys, time
from ledger import Witness

def ask(old):
    with open(f"{old}.request", "rb") as request:
        return witness.add_checkpoint(request.read())

random.seed(1)
for _ in range(40):
    if not (child := os.fork()):
        witness = Witness("w.example", sys.argv[1])
        size = int(ask(0).body)
        signal.raise_signal(signal.SIGSTOP)
        os.write(1, b"held %d\\n" % size)
        while size < 1000:
            assert ask(size).status == 200
            size += 1
            os.write(1, b"answered %d\\n" % size)
        signal.pause()
    assert os.WIFSTOPPED(os.waitpid(child, os.WUNTRACED)[1])
    os.kill(child, signal.SIGCONT)
    time.sleep(random.random() * 0.01)
    os.kill(child, signal.SIGKILL)
    assert os.WTERMSIG(os.waitpid(child, 0)[1]) == signal.SIGKILL
"""


def test_kills_at_any_moment_lose_no_answer():
    """Each child grows the log by one entry a request, until it is killed."""
    log = MadeUpLog(leaves=1000)
    Witness(NAME, log.vkey).add_checkpoint(log.request(0, 1))
    for size in range(1000):
        Path(f"{size}.request").write_bytes(log.request(size, size + 1))
    output = subprocess.check_output([sys.executable, "-c", KILLER, log.vkey], text=True)
    answered = 1
    for word, size in map(str.split, output.splitlines()):
        assert int(size) >= answered + (word == "answered")
        answered = int(size)
    assert size_held(Witness(NAME, log.vkey)) >= answered > 1


def test_the_key_command_makes_one_key_for_each_name(kledger):
    first = kledger.json("witness", "key", "--name", NAME)
    assert first["vkey"] == Witness(NAME, LOG.vkey).vkey
    assert first["vkey"] in kledger("witness", "key", "--name", NAME).out
    assert Path(first["file"]).stat().st_mode & 0o777 == 0o600
    other = kledger.json("witness", "key", "--name", "../other")
    assert Cosigner.parse(other["vkey"]).key != Cosigner.parse(first["vkey"]).key
    assert Path(other["file"]).parent == Path(first["file"]).parent

    Path(first["file"]).unlink()
    assert "is missing. Restore it" in kledger("witness", "key", "--name", NAME, code=4).err
    for name in ("", "a b", "a+b", "a\x1bb"):
        assert "no spaces" in kledger("witness", "key", "--name", name, code=2).err


def test_a_wrong_log_key_is_named_before_a_key_is_made(kledger):
    causes = {
        "missing.vkey": "no file has that name",
        LOG.vkey[:-2]: "cut short",
        str(Cosigner("w", Key().public)): "a log's key has type 0x01",
    }
    for given, cause in causes.items():
        error = kledger(*SERVE, "--log", given, code=2).err
        assert given in error
        assert cause in error
    assert not Path("home").exists()


def test_a_key_without_its_state_does_not_start_from_0(kledger):
    witness = Witness(NAME, LOG.vkey)
    witness.add_checkpoint(LOG.request(0, 5))
    shutil.rmtree(witness.folder)
    kledger("witness", "key", "--name", NAME)
    with pytest.raises(Unavailable, match="could cosign a second history"):
        Witness(NAME, LOG.vkey)
    with pytest.raises(Unavailable, match="cannot use its state"):
        witness.add_checkpoint(FORK.request(0, 5))


def test_a_key_from_elsewhere_needs_consent_once_and_its_copies_share_a_state():
    Key().save("mine")
    with pytest.raises(Unavailable, match="--start-empty"):
        Witness(NAME, LOG.vkey, key="mine")
    Witness(NAME, LOG.vkey, key="mine", start_empty=True).add_checkpoint(LOG.request(0, 5))
    shutil.copy("mine", "copy")
    assert size_held(Witness(NAME, LOG.vkey, key="copy", start_empty=True)) == 5
    with pytest.raises(Unavailable, match=f"it belongs to {NAME}"):
        Witness("another.example", LOG.vkey, key="mine", start_empty=True)


def test_damaged_state_is_refused_or_harmless():
    witness = Witness(NAME, LOG.vkey)
    witness.add_checkpoint(LOG.request(0, 5))
    path = witness.folder / "state.db"
    sound = path.read_bytes()
    used = [at for at, byte in enumerate(sound) if byte]
    page_headers = [start + n for start in range(4096, len(sound), 4096) for n in range(10)]
    damages = [sound[:size] for size in range(0, len(sound), 2048)] + [
        sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :]
        for at in [*page_headers, *random.Random(1).sample(used, 200)]
    ]
    refused = 0
    for damaged in damages:
        path.write_bytes(damaged)
        try:
            answer = Witness(NAME, LOG.vkey, start_empty=True).add_checkpoint(LOG.request(0, 9))
            assert answer[:2] == (409, b"5\n")
        except Unavailable:
            refused += 1
    assert refused > len(damages) / 2


def test_a_later_releases_state_is_refused():
    with closing(sqlite3.connect(Witness(NAME, LOG.vkey).folder / "state.db")) as db:
        db.execute("PRAGMA user_version = 2")
    with pytest.raises(Unavailable, match="upgrade"):
        Witness(NAME, LOG.vkey)
