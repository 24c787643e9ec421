"""The command with which an author signs results into a file."""

import json
from typing import TYPE_CHECKING, Any

import click

import ledger
from ledger.base.canonical import short
from ledger.base.errors import BadInput
from ledger.cli import declarations, tables, terminal
from ledger.cli.command import command
from ledger.cli.shell import Shell
from ledger.cli.terminal import say
from ledger.present.words import count

if TYPE_CHECKING:
    from ledger.reports import SubmitReport


@command(signs_to_file=True)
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
@declarations.options
def submit(shell: Shell, paths: tuple[str, ...], skip_invalid: bool, **given: Any) -> None:
    """Sign your results into one file, for a maintainer.

    Any key may submit, and the ledger is not changed. It reads the same files as `ingest`, with
    their definitions and solutions. Everything in the signed file becomes public.

    \b
    kledger submit traces/ --out mine.json
    kledger submit traces/ --out mine.json --key my.key --ledger https://kernels.example.org
    """
    if not shell.out:
        raise BadInput("name the file to write with --out FILE")
    declared, library = declarations.declared_of(given)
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
    tables.planned_runs(report.runs, knows_ranks=report.new is not None)
    known = f" The ledger has {report.known:,} of them already." if report.known else ""
    say(
        f"Signed {count(report.signed, 'run')} with {report.submitted_by}, "
        f"for ledger {short(report.ledger)}.{known}",
        bold=True,
    )
    say(f"Send {report.file} to a maintainer, who accepts it with `kledger ingest`.")
