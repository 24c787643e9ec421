"""Commands that serve, publish, copy and repair a ledger."""

from typing import TYPE_CHECKING

import click

import ledger
from ledger.cli import options, terminal
from ledger.cli.command import command
from ledger.cli.shell import Shell
from ledger.cli.terminal import say
from ledger.present.words import count

if TYPE_CHECKING:
    from ledger.reports import Copied, Published


@command()
@options.address(default_port=8000)
@click.option(
    "--read-only", is_flag=True, help="Accept no events, even if this host has the log key."
)
@click.option(
    "--proxy",
    multiple=True,
    metavar="ADDRESS",
    help="A reverse proxy whose X-Forwarded-For header is trusted. You can repeat it.",
)
@click.option(
    "--limit",
    type=click.IntRange(1),
    default=30,
    show_default=True,
    metavar="N",
    help="How many events an hour to accept from keys with no role: N from one "
    "address, N about one run, and N/3 from one key.",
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
    """Serve the ledger's website, API and log.

    On a host that lacks the log key, it is a read-only mirror. With --witnesses, it regularly asks
    them to cosign the latest checkpoint.

    \b
    kledger serve --port 8000
    """
    from ledger.opened.policy_file import policy_if_named
    from ledger.server.serve import serve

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
@click.argument("folder", help="Where to write the files.")
@click.option(
    "--at",
    metavar="URL",
    help="Where others will find the files. Later writes first check there for newer "
    "entries. An empty URL turns that off.",
)
def publish(shell: Shell, folder: str, at: str | None) -> None:
    """Write the log as static files, for any web host.

    Run it again to add what is new. Private files are never written.

    \b
    kledger publish site/
    kledger publish site/ --at https://kernels.example.org
    """

    def show(done: "Published") -> None:
        added = f"{count(done.tiles, 'tile')} and {count(done.blobs, 'blob')}"
        erased = f", and removed {count(done.removed, 'erased blob')}" if done.removed else ""
        say(f"{done.folder} is at tree size {done.size}: added {added}{erased}.")

    shell.answer(shell.ledger.publish(folder, at=at), show)


@command()
@click.argument(
    "source", metavar="FROM", help="The ledger to copy: a folder, a URL or a published copy."
)
@click.argument("target", metavar="TO", help="The folder or postgresql:// URL of the copy.")
@options.vkey
def clone(shell: Shell, source: str, target: str, vkey: str | None) -> None:
    """Make a verified copy of a ledger, or update one.

    Use it to back up, restore or mirror a ledger, or to move it to PostgreSQL.

    \b
    kledger clone .kledger backup/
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

    The projections are the tables that answer queries. They hold nothing that the log lacks.

    \b
    kledger rebuild
    """
    size = shell.ledger.rebuild()
    shell.answer({"size": size}, lambda _: say(f"Rebuilt from {count(size, 'entry')}."))
