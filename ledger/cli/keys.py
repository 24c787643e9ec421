"""Commands for starting a ledger, and for its keys."""

import os
from typing import TYPE_CHECKING, Any

import click

import ledger
from ledger.base.errors import BadInput
from ledger.cli import options, terminal
from ledger.cli.command import command
from ledger.cli.overview import print_status
from ledger.cli.shell import Shell, ask_passphrase
from ledger.cli.terminal import say
from ledger.home import Home
from ledger.present import words

if TYPE_CHECKING:
    from ledger.reports import Retired
    from projections.answers import KeyInfo, Status

_AFTER_ROTATION = """\
Auditors keep the key they have. Copy the new one to every writing host.
The old key signs checkpoints too, until you run `kledger key retire`.
As long as a witness accepts the old key, anyone who steals it can have a fork cosigned.
That would lock this log out of that witness for good."""


@command()
@click.option(
    "--origin", required=True, help="The ledger's permanent name, such as example.org/kernels."
)
@click.option("--name", default="maintainer", help="What to call its first maintainer.")
@click.option("--url", help="Where the ledger will be served. Citations link to it.")
def init(shell: Shell, origin: str, name: str, url: str | None) -> None:
    """Start a ledger, with you as its maintainer.

    It makes the log key, which signs checkpoints. It also makes a key for you, unless you name one
    with --key.

    \b
    kledger init --origin example.org/kernels
    """

    def show(status: "Status") -> None:
        print_status(status)
        say(f"Its private keys are in {Home().keys(status.id).path}; back that folder up.")
        say("Publish the vkey, which is all that auditors need. Next: kledger ingest FILE")

    key = shell.named_key() if shell.key or os.environ.get("KLEDGER_KEY") else None
    shell.ledger = ledger.Ledger.create(shell.location, origin=origin, name=name, url=url, key=key)
    shell.answer(shell.view.status(), show)


@command("new")
@click.argument("file", help="Where to write the private key.")
@click.option(
    "--passphrase",
    is_flag=True,
    help="Encrypt the key. The passphrase is asked for, or read from KLEDGER_PASSPHRASE.",
)
def new(shell: Shell, file: str, passphrase: bool) -> None:
    """Write a new key to FILE and FILE.pub.

    An ssh-ed25519 key that you have already works as well.

    \b
    kledger key new runner.key
    """
    secret = (os.environ.get("KLEDGER_PASSPHRASE") or ask_passphrase(True)) if passphrase else None
    if secret == "":
        raise BadInput("there is no terminal to ask on; set KLEDGER_PASSPHRASE")
    made = ledger.Key()
    made.save(file, secret)
    shell.answer(
        {"file": file, "key": made.public, "fingerprint": made.fingerprint},
        lambda _: say(f"Wrote {file} ({made.fingerprint}). Share only {file}.pub."),
    )


@command()
@click.argument(
    "public", metavar="FILE.pub", help="The public key's file, or its ssh-ed25519 line."
)
@click.option(
    "--role",
    required=True,
    type=click.Choice(["maintainer", "importer", "runner", "contributor"]),
    help="What the key may do: correct and govern, ingest results, record reruns, or "
    "attest and dispute.",
)
@click.option("--name", required=True, help="What to call the key's holder.")
@click.option("--operator", help="For a runner, the person or organisation that runs it.")
@click.option("--machine", help="For a runner, the machine that it runs on.")
def grant(shell: Shell, public: str, **grant: Any) -> None:
    """Give a key a role.

    \b
    kledger key grant runner.key.pub --role runner --name lab-a --operator lab --machine node-7
    """
    shell.wrote(shell.ledger.grant(public, **grant), f"Granted the role {grant['role']}")


@command()
@click.argument("public", metavar="FILE.pub|NAME|FINGERPRINT", help="The key to revoke.")
@options.reason
@click.option(
    "--compromised-since",
    type=options.INDEX,
    metavar="N",
    help="Also void the results, remarks and corrections that it signed from entry N on.",
)
def revoke(shell: Shell, public: str, reason: str, compromised_since: int | None) -> None:
    """Stop a key from ever appending again.

    \b
    kledger key revoke runner-a --reason "The host was broken into" --compromised-since 70
    """
    written = shell.ledger.revoke(public, reason, compromised_since=compromised_since)
    shell.wrote(written, "Revoked")
    if compromised_since is not None and written.entry:
        terminal.warn(f"`kledger diff {written.entry}` shows what that voided.")


@command()
@click.argument(
    "keys",
    nargs=-1,
    metavar="[OLD] NEW.pub",
    help="The key to replace, by default your own, and the new public key's file.",
)
@click.option("--log", is_flag=True, help="Replace the log key, which signs checkpoints.")
def rotate(shell: Shell, keys: tuple[str, ...], log: bool) -> None:
    """Replace a person's key (by default your own), or the log key.

    \b
    kledger key rotate runner-a new.key.pub
    kledger key rotate --log
    """
    if len(keys) not in ((0,) if log else (1, 2)):
        raise click.UsageError("Give --log, or the new public key after the one that it replaces.")
    if log:
        rotated = shell.ledger.rotate_log_key()
        shell.wrote(rotated, "Handed the log to a new key")
        if not shell.json:
            terminal.heading("If the log is witnessed, send this to each witness's operator:")
            for line in rotated.for_witnesses.split("\n"):
                say(line)
        terminal.warn(_AFTER_ROTATION)
        return
    old = keys[0] if len(keys) == 2 else shell.ledger.key.public
    shell.wrote(shell.ledger.rotate_key(old, keys[-1]), "Granted the new key and revoked the old")
    terminal.warn("Its holder signs with the new key from now on: --key or KLEDGER_KEY.")


@command()
def retire(shell: Shell) -> None:
    """Stop signing checkpoints with earlier log keys.

    After `key rotate --log`, wait until the witnesses accept the new key. Then run this on every
    host that writes to the ledger.

    \b
    kledger key retire
    """

    def show(done: "Retired") -> None:
        for vkey in done.retired:
            say(f"Retired {vkey}")
        say(f"This host signs new checkpoints only with {done.vkey}")
        if done.retired:
            terminal.warn(f"Retired keys are kept in {done.folder}, as log-*.retired.")

    shell.answer(shell.ledger.retire_log_keys(), show)


@command("list", reads=True)
def list_keys(shell: Shell) -> None:
    """List every key that was granted or revoked.

    \b
    kledger key list
    """

    def show(keys: list["KeyInfo"]) -> None:
        terminal.table(
            ["name", "role", "operator", "machine", "state", "fingerprint"],
            (
                (k.name, k.role, k.operator, k.machine, words.key_state(k), k.fingerprint)
                for k in keys
            ),
        )

    shell.answer(shell.view.keys(), show)


key = click.Group(
    "key",
    [new, grant, list_keys, revoke, rotate, retire],
    help="Make, grant, list, revoke, rotate and retire keys.",
)
