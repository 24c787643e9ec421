"""The command that brings results in."""

from typing import TYPE_CHECKING, Any

import click

from ledger.base.canonical import short
from ledger.cli import declarations, tables, terminal
from ledger.cli.command import command
from ledger.cli.shell import Shell
from ledger.cli.terminal import TABLE_ROWS, say
from ledger.present.words import count

if TYPE_CHECKING:
    from ledger.reports import IngestReport


@command()
@click.argument(
    "paths",
    nargs=-1,
    required=True,
    metavar="PATH...",
    help="Results files or folders, or - for standard input.",
)
@click.option(
    "--source", help="The source's short name, if the file gives none or you want another."
)
@click.option("--dry-run", is_flag=True, help="Show what would be appended, and each run's rank.")
@click.option("--skip-invalid", is_flag=True, help="Take the valid rows, and list the others.")
@click.option("--public", is_flag=True, help="Let the files themselves be published and served.")
@declarations.options
def ingest(
    shell: Shell,
    paths: tuple[str, ...],
    dry_run: bool,
    skip_invalid: bool,
    public: bool,
    **given: Any,
) -> None:
    """Check results files, then append what is new.

    It reads run pages, manifests, bundles, the KernelIndex export, harness traces, leaderboard
    responses, MLPerf, KernelBench and NVBench results, tables and signed events. If any row is
    invalid, nothing is appended unless you add --skip-invalid.

    \b
    kledger ingest traces/ --clocks locked --dry-run
    kledger ingest results.csv --mapping mapping.toml --source our-lab
    """
    declared, library = declarations.declared_of(given)
    report = shell.ledger.ingest(
        paths,
        declared=declared,
        library=library,
        public=public,
        dry_run=dry_run,
        skip_invalid=skip_invalid,
    )
    shell.answer(report, _print_report)


def _print_report(report: "IngestReport") -> None:
    many = len(report.files) > TABLE_ROWS
    for file in report.files:
        if many and not (file.refused or file.notices):
            continue
        refused = f", {len(file.refused):,} refused" if file.refused else ""
        counts = f": {file.new:,} new, {file.known:,} known{refused}"
        say(file.path + (counts if file.new or file.known or refused else ""))
        for reason, number in file.skipped.items():
            say(f"  {number:,} skipped: {reason}")
        for notice in file.notices:
            say(f"  note: {notice}")
        for refusal in file.refused:
            say(f"  refused {refusal.row}: {refusal.cause}", fg="yellow")
    for run in terminal.first(report.retracted, terminal.REPORT_ROWS, margin=""):
        verb = "Would retract" if report.dry_run else "Retracted"
        say(f"{verb} {short(run.digest)} ({run.title}), as its source says: {run.reason}")
    if report.absent:
        say(f"Not on the newer board, and left as they are: {', '.join(report.absent)}")
    tables.planned_runs(report.runs)
    if private := report.private_files:
        which = f"{private[0]} is" if len(private) == 1 else f"{len(private):,} files are"
        say(
            f"note: {which} private, so others cannot check these runs with `audit --sources`; "
            "add --public if the licence allows"
        )
    found = f"{report.new:,} new, {report.known:,} known, {report.refused:,} refused."
    events = ", ".join(f"{number:,} {kind}" for kind, number in report.events.items())
    if not report.appended:
        say(f"{found} Nothing to append.", bold=True)
    elif report.dry_run:
        say(f"{found} Would append {count(report.appended, 'entry')}: {events}.", bold=True)
    else:
        appended = f"Appended {count(report.appended, 'entry')} ({events})"
        say(f"{found} {appended}; the tree size is {report.size}.", bold=True)
