"""Commands that serve, publish, copy and repair a ledger."""

from typing import TYPE_CHECKING

import click

import ledger
from ledger.cli import options, terminal
from ledger.cli.shell import Shell, command
from ledger.cli.terminal import say
from ledger.present.words import count

if TYPE_CHECKING:
    from ledger.reports import Copied, Published


@command()
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 for any."
)
@click.option("--read-only", is_flag=True, help="Take no events, even with the log key at hand.")
@click.option(
    "--proxy",
    multiple=True,
    metavar="ADDRESS",
    help="A reverse proxy whose X-Forwarded-For is believed.",
)
@click.option(
    "--limit",
    type=click.IntRange(1),
    default=30,
    show_default=True,
    metavar="N",
    help="Events an hour from ungranted keys: N an address, N a run, a third of N a key.",
)
@options.witnesses
@click.option(
    "--witness-interval",
    type=click.IntRange(1, 86_400),
    default=60,
    show_default=True,
    metavar="SECONDS",
    help="How often to ask the witnesses to cosign.",
)
def serve(
    shell: Shell,
    host: str,
    port: int,
    read_only: bool,
    proxy: tuple[str, ...],
    limit: int,
    witnesses: str | None,
    witness_interval: int,
) -> None:
    """Serve the ledger's pages, API and tiles.

    Without the log key it is a read-only mirror. With --witnesses, it has its checkpoints cosigned.

    \b
    kledger serve --port 8000
    """
    from ledger.opened.policy_file import policy_if_named
    from ledger.server.run import serve

    def ready(url: str, writable: bool) -> None:
        mode = "" if writable else ", read-only"
        shell.answer({"url": url, "writable": writable}, lambda _: say(f"Serving at {url}{mode}"))

    serve(
        shell.location,
        (host, port),
        ready,
        read_only=read_only,
        proxies=proxy,
        hourly=limit,
        offline=shell.offline,
        witnesses=policy_if_named(witnesses),
        witness_interval=witness_interval,
    )


@command()
@click.argument("folder")
@click.option(
    "--at",
    metavar="URL",
    help="Where others find it. Writes then check there first; empty to stop.",
)
def publish(shell: Shell, folder: str, at: str | None) -> None:
    """Write the log as static files, for any web host.

    Run it again to add what is new. Private files are never written.

    \b
    kledger publish site/ --at https://kernels.example.org
    """

    def show(done: "Published") -> None:
        added = f"{count(done.tiles, 'tile')} and {count(done.blobs, 'blob')}"
        erased = f", and removed {count(done.removed, 'erased blob')}" if done.removed else ""
        say(f"{done.folder} is at tree size {done.size}: added {added}{erased}.")

    shell.answer(shell.ledger.publish(folder, at=at), show)


@command()
@click.argument("source", metavar="FROM")
@click.argument("target", metavar="TO")
@options.vkey
def clone(shell: Shell, source: str, target: str, vkey: str | None) -> None:
    """Make or update a verified copy: backup, restore, mirror.

    \b
    kledger clone .kledger /backups/kernels
    kledger clone https://kernels.example.org copy/ --vkey log.vkey
    """

    def show(copy: "Copied") -> None:
        say(f"The copy of {copy.origin} is at tree size {copy.size}.")
        blobs = f"{copy.blobs:,} copied, {copy.withheld:,} private ones withheld"
        new = f"{copy.entries:,} checked and copied"
        terminal.facts(
            [("entries", new), ("blobs", blobs), ("root", copy.root), ("vkey", copy.vkey)]
        )

    shell.answer(
        ledger.clone(source, target, vkey=options.vkey_of(vkey), progress=shell.meter), show
    )


@command()
def rebuild(shell: Shell) -> None:
    """Compute the projections again from the log.

    \b
    kledger rebuild
    """
    size = shell.ledger.rebuild()
    shell.answer({"size": size}, lambda _: say(f"Rebuilt from {count(size, 'entry')}."))
