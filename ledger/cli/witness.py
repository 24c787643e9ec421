"""The `witness` commands: being a witness for other people's logs, and the whole group."""

import os
from typing import Any

import click

from ledger.base.errors import BadInput
from ledger.cli import collect, options, terminal
from ledger.cli.command import Command, command
from ledger.cli.shell import Shell, ask_passphrase
from ledger.cli.terminal import say

_name = click.option(
    "--name", required=True, help="The witness's name, such as example.org/witness."
)


class _WithoutLedger(Command):
    """A witness opens no ledger, and never signs with KLEDGER_KEY, so its help offers neither."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        shared = {each.name: each for each in self.params if isinstance(each, click.Option)}
        shared["location"].hidden = True
        shared["key"].help = "The witness's private key, if it is not the one kept for this name."


@command(cls=_WithoutLedger)
@_name
def key(shell: Shell, name: str) -> None:
    """Print this user's witness key, and make it if there is none.

    Each name has a key of its own. With --key FILE, the key is in that file.

    \b
    kledger witness key --name example.org/witness
    """
    from ledger.home import Home
    from ledger.jobs.witness.identity import identity

    found = identity(name, Home(), shell.key, _passphrase)
    answer = {
        "name": name,
        "vkey": str(found.cosigner),
        "file": str(found.key_file),
        "state": str(found.folder),
    }
    shell.answer(answer, lambda _: terminal.facts(answer.items(), indent=0))


@command(cls=_WithoutLedger)
@_name
@click.option(
    "--log",
    "logs",
    multiple=True,
    required=True,
    metavar="VKEY...",
    help="The public key of a log to witness, or a file that holds it. Give one or more.",
)
@click.argument(
    "more_logs", nargs=-1, metavar="[VKEY...]", help="Further logs' keys, after the first --log."
)
@options.address(default_port=7380)
@click.option(
    "--start-empty",
    is_flag=True,
    help="Make an empty state for an existing key. Use it only if that key has never cosigned.",
)
def serve(
    shell: Shell,
    name: str,
    logs: tuple[str, ...],
    more_logs: tuple[str, ...],
    host: str,
    port: int,
    start_empty: bool,
) -> None:
    """Be a witness for these logs.

    It cosigns a log's checkpoints as long as they form one history. It needs no ledger, and makes
    its key if there is none.

    \b
    kledger witness serve --name example.org/witness --log log.vkey
    """
    from ledger.jobs.witness.service import Witness
    from ledger.server.witness import serve

    vkeys = [_log_key(given) for given in (*logs, *more_logs)]
    serving = Witness(name, vkeys, key=shell.key, passphrase=_passphrase, start_empty=start_empty)

    def ready(url: str) -> None:
        line = f"witness {name} {serving.vkey} {url}"

        def show(_: object) -> None:
            say(f"Witnessing at {url}")
            origins = [("log", origin) for origin in serving.origins]
            terminal.facts([("vkey", serving.vkey), *origins, ("state", serving.folder)])
            say("Hand out this policy line, with the URL at which others reach the witness:")
            say(line)

        shell.answer(
            {"url": url, "vkey": serving.vkey, "origins": serving.origins, "policy": line}, show
        )

    serve(serving, (host, port), ready)


def _log_key(given: str) -> str:
    from ledger.signing.note import Verifier

    vkey = options.vkey_of(given) or ""
    try:
        return str(Verifier.parse(vkey))
    except BadInput as error:
        no_file = "no file has that name, and it is " if vkey == given and "+" not in vkey else ""
        raise BadInput(f"--log {given[:200]}: {no_file}{error}") from None


def _passphrase() -> str:
    return os.environ.get("KLEDGER_PASSPHRASE") or ask_passphrase()


witness = click.Group(
    "witness",
    [key, serve, collect.collect, collect.dismiss],
    help="Cosign other logs, or have this one cosigned.",
)
