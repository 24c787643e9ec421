"""The `witness` commands for a maintainer whose ledger is witnessed."""

from typing import TYPE_CHECKING

import click

from ledger.base.errors import Unavailable, VerificationFailed
from ledger.cli import options, terminal
from ledger.cli.command import command
from ledger.cli.shell import Shell
from ledger.cli.terminal import say

if TYPE_CHECKING:
    from ledger.reports import Collected, Dismissed


@command()
@options.witnesses
def collect(shell: Shell, witnesses: str | None) -> None:
    """Ask the witnesses to cosign the latest checkpoint.

    It exits 0 if enough witnesses cosigned, and 4 if not. If a witness reports a larger or
    different tree, it exits 1 and raises an alarm, which stops all writes.

    \b
    kledger witness collect --witnesses witnesses.policy
    """
    if not witnesses:
        raise click.UsageError("Name the witnesses with --witnesses FILE.")

    def show(done: "Collected") -> None:
        width = max(len(each.name) for each in done.witnesses)
        for each in done.witnesses:
            said = f"at {each.time}" if each.time else f"({each.cause})"
            say(f"{each.name:{width}}  {each.outcome.replace('_', ' ')} {said}")
        if done.quorum_met:
            say(f"The quorum is met at tree size {done.size}.")

    collected = shell.ledger.collect(witnesses)
    shell.answer(collected, show)
    if collected.alarm:
        outcomes = [each.outcome for each in collected.witnesses]
        split = f"{outcomes.count('alarm')} disagree and {outcomes.count('cosigned')} cosigned"
        raise VerificationFailed(f"{collected.alarm}\nOf {len(outcomes)} witnesses, {split}.")
    if not collected.quorum_met:
        raise Unavailable(f"too few witnesses cosigned tree size {collected.size} for the quorum")


@command()
def dismiss(shell: Shell) -> None:
    """Dismiss a witness's alarm, and allow writes again.

    An alarm means that a witness reported a larger or different tree. Such a report is unsigned,
    so it may be wrong. Ask the witness's operator first. If the report is right, the next write
    forks the log for good.

    \b
    kledger witness dismiss
    """

    def show(done: "Dismissed") -> None:
        for alarm in done.dismissed:
            say(f"Dismissed: {alarm}.")
        if done.dismissed:
            terminal.warn(
                "Writes are allowed again. The same claim will not raise a new alarm, but a "
                "different one will."
            )
        else:
            say("There is no alarm.")

    shell.answer(shell.ledger.dismiss_alarms(), show)
