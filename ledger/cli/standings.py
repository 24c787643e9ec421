"""The command that ranks a source's entrants."""

from typing import TYPE_CHECKING

import click

from ledger.cli import options, terminal
from ledger.cli.command import command
from ledger.cli.shell import Shell
from ledger.present import standings as wording

if TYPE_CHECKING:
    from projections.answers import Standing


@command(reads=True)
@click.option(
    "--source", required=True, help="The source's short or printed name, such as sol-execbench."
)
@click.option("--gpu", help="Count only the groups on this GPU, such as h100.")
@click.option("--protocol", help="Count only this protocol. Give part of its name, or its digest.")
@options.limit
def standings(
    shell: Shell, source: str, gpu: str | None, protocol: str | None, limit: int | None
) -> None:
    """Rank a source's entrants by their wins.

    A win is a first place in a group that has another entrant too.

    \b
    kledger standings --source sol-execbench
    kledger standings --source sol-execbench --gpu b200
    """
    found = shell.view.standings(source, gpu=gpu, protocol=protocol)
    on_gpu, under_protocol = gpu and f" on {gpu}", protocol and f" under {protocol}"
    lacking = f"ranked run is from {source}{on_gpu or ''}{under_protocol or ''}"
    shell.listing(iter(found), limit, _print_standings, lacking)


def _print_standings(rows: list["Standing"]) -> None:
    covered = rows[0].coverage
    terminal.say(covered.name, bold=True)
    terminal.say(wording.coverage(covered))
    terminal.say()
    terminal.table(
        [
            ">place",
            "entrant",
            ">wins",
            ">tied?",
            ">verified",
            ">flagged",
            ">with a rival",
            ">entered",
            ">mean score",
        ],
        (
            (
                row.place or "-",
                row.entrant,
                row.wins,
                row.tied_wins or None,
                row.verified_wins,
                row.flagged_wins,
                row.rivalled,
                f"{row.entered:,} of {covered.groups:,}",
                wording.score(row),
            )
            for row in rows
        ),
    )
    terminal.heading("How it is counted")
    terminal.facts(wording.formula(covered))
