"""The command with which an author signs results into a file."""

import json
from typing import TYPE_CHECKING, Any

import click

import ledger
from ledger.base.canonical import short
from ledger.base.errors import BadInput
from ledger.base.units import format_quantity
from ledger.cli import mappings, options, terminal
from ledger.cli.ingest import planned_rank
from ledger.cli.shell import TABLE_ROWS, Shell, command
from ledger.cli.terminal import say
from ledger.present.words import count

if TYPE_CHECKING:
    from ledger.reports import SubmitReport


@command(travels=True)
@click.argument(
    "paths",
    nargs=-1,
    required=True,
    metavar="PATH...",
    help="Your results files, or folders of them.",
)
@click.option(
    "--source",
    help="A short label for these results. It is added to the source named after your key.",
)
@click.option("--skip-invalid", is_flag=True, help="Sign for the valid rows, and list the others.")
@options.declarations
@mappings.options
def submit(shell: Shell, paths: tuple[str, ...], skip_invalid: bool, **said: Any) -> None:
    """Sign your results into one file, for a maintainer.

    Any key may submit, and the ledger is not changed. It reads the same files as `ingest`, with
    their definitions and solutions. Everything in the signed file becomes public.

    \b
    kledger submit traces/ --out mine.json
    kledger submit traces/ --out mine.json --key my.key --ledger https://kernels.example.org
    """
    if not shell.out:
        raise BadInput("name the file to write with --out FILE")
    mappings.gather(said)
    declared, library = options.declared_of(said)
    outbox = shell.signing
    assert isinstance(outbox, ledger.Outbox)
    report = outbox.submit(paths, declared=declared, library=library, skip_invalid=skip_invalid)
    shell.answer(report, _print_report)


def _print_report(report: "SubmitReport") -> None:
    say(f"All of this is in {report.file}, and becomes public:")
    rows = ((each.kind, f"{each.size:,}", each.name) for each in report.packed)
    terminal.table(["kind", ">bytes", "name"], rows, indent=2)
    if report.declared:
        say(f"  and what you declared: {json.dumps(report.declared, ensure_ascii=False)}")
    for reason, number in report.skipped.items():
        say(f"{number:,} skipped: {reason}")
    for notice in report.notices:
        say(f"note: {notice}")
    shown = report.runs[: 4 * TABLE_ROWS]
    terminal.table(
        ["run", ">value", "would rank", "title"],
        (
            (
                short(run.digest),
                format_quantity(run.value, run.unit),
                "not known" if report.new is None else planned_rank(run),
                run.title,
            )
            for run in shown
        ),
    )
    if len(report.runs) > len(shown):
        say(f"and {len(report.runs) - len(shown):,} more; --json lists all")
    known = f" The ledger has {report.known:,} of them already." if report.known else ""
    say(
        f"Signed {count(report.signed, 'run')} with {report.submitted_by}, "
        f"for ledger {short(report.ledger)}.{known}",
        bold=True,
    )
    say(f"Send {report.file} to a maintainer, who accepts it with `kledger ingest`.")
