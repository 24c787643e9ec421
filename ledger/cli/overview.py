"""Commands that read the ledger as a whole."""

import time
from typing import TYPE_CHECKING, Any

import click

from ledger.base.errors import BadInput
from ledger.cli import options, tables, terminal
from ledger.cli.command import command
from ledger.cli.shell import Shell
from ledger.cli.terminal import TABLE_ROWS
from ledger.present import words
from ledger.present.witnesses import facts as witness_facts

if TYPE_CHECKING:
    from projections.answers import Status


@command(reads=True)
@options.witnesses
def status(shell: Shell, witnesses: str | None) -> None:
    """Show the ledger's name, size, root, public key and witnesses.

    \b
    kledger status
    kledger status --ledger https://kernels.example.org
    """
    shell.witnesses = witnesses
    shell.answer(shell.view.status(), print_status)


def print_status(status: "Status") -> None:
    terminal.say(status.origin, bold=True)
    runs = f"{status.runs:,} kernel, {status.serving_runs:,} serving"
    terminal.facts(
        [
            ("size", f"{words.count(status.size, 'entry')}, the last at {status.recorded_at}"),
            *witness_facts(status.witnessed, status.size),
            ("root", status.root),
            ("vkey", status.vkey),
            ("first vkey", status.first_vkey if status.first_vkey != status.vkey else None),
            ("id", status.id),
            ("url", status.url or None),
            ("runs", f"{runs}, in {words.count(status.groups, 'group')}"),
            ("reruns", f"{status.reruns:,}"),
            ("attestations", f"{status.attestations:,}"),
            ("open disputes", f"{status.open_disputes:,}"),
            ("warning", status.clock_warning),
        ]
    )
    if status.alarm:
        terminal.say(f"ALARM: {status.alarm}", fg="red", bold=True)
    if status.sources:
        terminal.heading("Sources")
        terminal.facts((source.source, words.age(source)) for source in status.sources)


@command(reads=True)
@click.option(
    "--type",
    multiple=True,
    help="Only this event type, or those with this in their name. You can repeat it.",
)
@click.option("--signer", help="Only entries signed by this key. Give its name or fingerprint.")
@click.option("--run", metavar="RUN", help="Only entries about this run.")
@options.group
@click.option(
    "--since", "start", type=options.INDEX, default=0, metavar="N", help="Start at entry N."
)
@options.limit
@click.option(
    "--follow",
    "-f",
    is_flag=True,
    help="Keep printing new entries as they come. With --json, each is one line.",
)
def log(shell: Shell, limit: int | None, follow: bool, **filters: Any) -> None:
    """List the latest entries, oldest first.

    \b
    kledger log --type rerun --signer runner-a
    kledger log --run ec6977c0 --follow
    """
    most = TABLE_ROWS if follow and limit is None else shell.most(limit)
    entries = shell.view.log(limit=most, **filters)
    if not follow:
        shell.listing(entries, 0, tables.entries, "entry matches")
        return
    if shell.as_of:
        raise BadInput("--follow waits for new entries, so it cannot be used with --as-of")
    view, shell.answered = shell.view, True
    while True:
        for entry in entries:
            if shell.json:
                click.echo(terminal.json_bytes(entry))
            else:
                terminal.say("{:>7}  {}  {} {}".format(*tables.entry_cells(entry)))
        time.sleep(0.5)
        seen, view = view.size, shell.ledger.view(observed_before=shell.observed_before)
        filters["start"] = max(seen, filters["start"])
        entries = view.log(**filters)
