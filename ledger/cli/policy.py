"""The command that shows and changes the policy."""

from typing import Any

import click

from ledger.base.units import parse_tolerance
from ledger.cli import terminal
from ledger.cli.command import command
from ledger.cli.shell import Shell
from ledger.present import words


@command(reads=True)
@click.option(
    "--tolerance", metavar="5%|default", help="How far a rerun may differ and still agree."
)
@click.option("--protocol", help="Set the tolerance for this protocol only.")
@click.option("--group", metavar="KEY", help="Set the tolerance for this group only.")
@click.option(
    "--attesters",
    type=click.Choice(["any", "granted"]),
    help="Whether any key may attest and dispute, or only granted ones.",
)
@click.option(
    "--url", help="Where the ledger is served. Citations link to it. An empty URL removes it."
)
def policy(
    shell: Shell, tolerance: str | None, protocol: str | None, group: str | None, **rest: Any
) -> None:
    """Show or change the policy: tolerances, attesters and URL.

    \b
    kledger policy --tolerance 15% --group 835b79dd
    kledger policy --attesters granted
    """
    if (protocol or group) and tolerance is None:
        raise click.UsageError("--protocol and --group need a --tolerance to set.")
    if tolerance is None and all(value is None for value in rest.values()):
        shell.answer(
            shell.view.policy(), lambda found: terminal.facts(words.policy(found), indent=0)
        )
        return
    if shell.as_of:
        raise click.UsageError(
            "The policy cannot be changed at an earlier point. Leave out --as-of."
        )
    from projections.model.evidence_standard import DEFAULT_TOLERANCE

    fraction = None if tolerance in (None, "default") else parse_tolerance(tolerance or "")
    overall = DEFAULT_TOLERANCE if tolerance == "default" else fraction
    written = shell.ledger.set_policy(
        tolerance=None if protocol or group else overall,
        protocols={protocol: fraction} if protocol else None,
        groups={group: fraction} if group else None,
        **rest,
    )
    shell.wrote(written, "Set the policy")
