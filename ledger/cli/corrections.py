"""Commands that correct the record, and leave its history whole."""

import sys
from contextlib import redirect_stdout, suppress
from typing import Any, Literal

import click

from ledger.base.errors import BadInput
from ledger.cli import options, tables, terminal
from ledger.cli.shell import TABLE_ROWS, Shell, command
from ledger.present.words import count


@command()
@click.argument("runs", nargs=-1, metavar="[RUN...]")
@options.reason
@click.option("--search", "words", metavar="WORDS", help="As the words of `kledger runs`.")
@options.filters
@click.option("--dry-run", is_flag=True, help="Only show the runs.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
def retract(
    shell: Shell, runs: tuple[str, ...], reason: str, dry_run: bool, yes: bool, **filters: Any
) -> None:
    """Take runs out of the rankings, by name or by filter.

    \b
    kledger retract ec6977c0 --reason "It skips the last block"
    kledger retract --protocol "stack v1.0" --reason "This harness can be exploited"
    """
    in_bulk = any(value is not None for name, value in filters.items() if name != "serving")
    if in_bulk == bool(runs):
        raise click.UsageError("Either name runs or give filters.")
    if in_bulk and filters["words"] is not None and not filters["words"].strip():
        raise BadInput("--search is empty")
    if in_bulk or dry_run:
        view = shell.view
        found = view.runs(options.filters_of(filters)) if in_bulk else map(view.show, runs)
        chosen = [run for run in found if "RETRACTED" not in run.reasons]
        if dry_run:
            shell.listing(iter(chosen), 0, tables.grouped_runs, "standing run matches")
            terminal.warn(f"It would retract {count(len(chosen), 'run')}.")
            return
        if not chosen:
            raise BadInput("no run that still stands matches these filters")
        with redirect_stdout(sys.stderr):
            tables.grouped_runs(chosen[:TABLE_ROWS])
        if len(chosen) > TABLE_ROWS:
            terminal.warn(f"and {len(chosen) - TABLE_ROWS:,} more; --dry-run shows all")
        if not yes and not _confirmed(f"Retract {count(len(chosen), 'run')}?"):
            raise BadInput("nothing was retracted; confirm, or add --yes")
        runs = tuple(run.digest for run in chosen)
    written = shell.ledger.retract(runs, reason)
    done = sum(receipt.outcome == "appended" for receipt in written.receipts)
    shell.wrote(written, f"Retracted {count(done, 'run')}")


def _confirmed(question: str) -> bool:
    with suppress(click.Abort), redirect_stdout(sys.stderr):
        return click.confirm(question, err=True)
    return False


@command()
@click.argument("runs", nargs=-1, required=True, metavar="RUN...")
@options.reason
@click.option(
    "--undo", type=click.Choice(["retraction", "supersession"]), help="Which, if it has both."
)
def reinstate(
    shell: Shell,
    runs: tuple[str, ...],
    reason: str,
    undo: Literal["retraction", "supersession"] | None,
) -> None:
    """Undo a run's retraction or supersession.

    \b
    kledger reinstate ec6977c0 --reason "The fault was in the report"
    """
    shell.wrote(shell.ledger.reinstate(runs, reason, undo=undo), "Reinstated")


@command()
@click.argument("run")
@click.option("--by", required=True, metavar="RUN", help="The run that takes its place.")
@options.reason
def supersede(shell: Shell, run: str, by: str, reason: str) -> None:
    """Replace a run with a corrected one.

    \b
    kledger supersede ec6977c0 --by 41b07d5e --reason "Measured again with locked clocks"
    """
    before = shell.view
    shell.wrote(shell.ledger.supersede(run, by=by, reason=reason), "Superseded")
    if difference := before.compare(run, by).difference:
        terminal.warn(f"Note: the two runs differ in {difference.field}.")
