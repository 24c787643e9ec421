"""Running `kledger`: in this process, in its own, and as a server."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from typing import NamedTuple

import click

from ledger.cli.main import kledger as root
from ledger.cli.main import main, run
from tests.support import require
from tests.support.forked import Forked

KLEDGER = [sys.executable, "-m", "ledger"]


class Outcome(NamedTuple):
    out: str
    err: str


class Kledger:
    def __init__(self, capture):
        self._capture = capture

    def __call__(self, *arguments, code=0):
        self._capture.readouterr()
        returned = run([str(argument) for argument in arguments])
        outcome = Outcome(*(stream.decode() for stream in self._capture.readouterr()))
        assert returned == code, outcome
        return outcome

    def json(self, *arguments, code=0):
        return json.loads(self("--json", *arguments, code=code).out)


def commands(group=root, path=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        found = group.get_command(context, name)
        yield from (
            commands(found, (*path, name))
            if isinstance(found, click.Group)
            else [((*path, name), found)]
        )


def unprivileged():
    """What to put before a command, so that it respects permissions even as root."""
    if os.geteuid() != 0:
        return []
    require(shutil.which("setpriv"), "setpriv, to make root respect permissions")
    dropped = "-dac_override,-dac_read_search"
    return ["setpriv", "--bounding-set", dropped, "--inh-caps", dropped]


def spawn(*arguments, under=(), **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*under, *KLEDGER, *map(str, arguments)], **pipes | options)


@contextmanager
def serving(location, *options, env=None, under=()):
    """Yields the URL of a real server on loopback, and checks that it then stops cleanly."""
    arguments = "serve", "--ledger", location, "--port", 0, *options
    if under:
        server = spawn(*arguments, env=env, under=under, stderr=None)
    else:
        server = Forked(main, *arguments, env=env)
    with server:
        try:
            yield server.stdout.readline().split()[2].rstrip(",")
        finally:
            server.send_signal(signal.SIGTERM)
            code = server.wait(30)
    assert code == 0
