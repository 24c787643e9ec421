"""Real witnesses on loopback, in threads of this process.

with witnesses(tmp_path, 4, log_vkey) as four:
    policy = write_policy("policy", four, quorum=3)
    four[0].stop()            # and start(), on the same port with the same state
    four[1].dishonest = True  # it cosigns whatever it is sent
    four[2].time = 1_800_000_000
"""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ledger import Key
from ledger.home import Home
from ledger.jobs.witness.identity import identity
from ledger.jobs.witness.service import HttpAnswer, Witness
from ledger.server.witness import running
from ledger.signing.cosignature import cosign
from ledger.signing.note import Verifier, sign_note
from ledger.tlog.checkpoint import Checkpoint
from ledger.tlog.merkle import Frontier, leaf_hash, prove_consistency, root_at, stored_position
from ledger.witnessing.protocol import AddCheckpoint


class LoopbackWitness:
    """`logs` is read at each start. `requests` has the body of each `add-checkpoint`.

    `intercept` may be set to a function of a body, which returns an Answer to give, or None.
    """

    def __init__(self, folder, name, logs):
        self.name, self.logs, self.home = name, [str(log) for log in logs], Path(folder)
        self.identity = identity(name, Home(self.home))
        self.cosigner, self.vkey = self.identity.cosigner, str(self.identity.cosigner)
        self.time, self.dishonest, self.intercept = None, False, lambda body: None
        self.url, self.requests = None, []
        self._running = ExitStack()

    def start(self):
        self.stop()
        self.core = Witness(self.name, self.logs, home=self.home, clock=self._now)
        self._honestly, self.core.add_checkpoint = self.core.add_checkpoint, self._add_checkpoint
        port = int(self.url.rpartition(":")[2]) if self.url else 0
        self.url = self._running.enter_context(running(self.core, port))
        return self

    def stop(self):
        self._running.close()

    def cosign(self, note, at=None):
        """Its line for any checkpoint, with no check and no memory."""
        text = note.rpartition(b"\n\n")[0].decode() + "\n"
        return cosign(text, self.cosigner, self.identity.key.sign, at or int(self._now()))

    def _now(self):
        return time.time() if self.time is None else self.time

    def _add_checkpoint(self, body):
        self.requests.append(body)
        if answer := self.intercept(body):
            return answer
        if self.dishonest:
            return HttpAnswer(200, self.cosign(AddCheckpoint.parse(body).note))
        return self._honestly(body)


@contextmanager
def witnesses(folder, count, *logs):
    """That many, called w0.example and so on, which know the logs with these vkeys."""
    made = [LoopbackWitness(Path(folder) / f"w{n}", f"w{n}.example", logs) for n in range(count)]
    try:
        yield [each.start() for each in made]
    finally:
        with ThreadPoolExecutor(count) as pool:  # each takes 0.2 s to stop
            list(pool.map(LoopbackWitness.stop, made))


def write_policy(path, members, quorum="all", logs=()):
    lines = [
        *(f"log {log}" for log in logs),
        *(f"witness {each.name} {each.vkey} {each.url or ''}" for each in members),
        f"group enough {quorum} {' '.join(each.name for each in members)}",
        "quorum enough",
    ]
    Path(path).write_text("\n".join(lines) + "\n")
    return Path(path)


class MadeUpLog:
    """A bare tree. Two with different `branch` share the first `common` leaves."""

    def __init__(self, branch="", common=0, origin="example.org/log", seed=b"l" * 32, leaves=64):
        self.origin, self.key = origin, Key(seed)
        self.verifier = Verifier(origin, self.key.public)
        self.vkey, self._hashes, tree = str(self.verifier), [], Frontier()
        for n in range(leaves):
            self._hashes += tree.append(leaf_hash(f"{n}{branch * (n >= common)}".encode()))

    def _read(self, nodes):
        return [self._hashes[stored_position(node)] for node in nodes]

    def note(self, size, extension=""):
        text = Checkpoint(self.origin, size, root_at(size, self._read)).text() + extension
        return sign_note(text, self.verifier, self.key.sign)

    def proof(self, old, size):
        return prove_consistency(old, size, self._read) if 0 < old <= size else []

    def request(self, old, size):
        return AddCheckpoint(old, self.proof(old, size), self.note(size)).encode()
