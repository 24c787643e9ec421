"""Commands for bringing results in, and for checking manifests first."""

from typing import TYPE_CHECKING, Any

import click

import ledger
from ledger.base.canonical import short
from ledger.base.units import format_quantity
from ledger.cli import mappings, options, terminal
from ledger.cli.shell import TABLE_ROWS, Shell, command
from ledger.cli.terminal import say
from ledger.present.words import count

if TYPE_CHECKING:
    from ledger.reports import IngestReport, ManifestDigest, PlannedRun

_manifest_paths = click.argument(
    "paths",
    nargs=-1,
    required=True,
    metavar="PATH...",
    help="JSON or YAML files, or folders of them.",
)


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
@options.declarations
@mappings.options
def ingest(
    shell: Shell,
    paths: tuple[str, ...],
    dry_run: bool,
    skip_invalid: bool,
    public: bool,
    **said: Any,
) -> None:
    """Check results files, then append what is new.

    It reads run pages, manifests, bundles, the KernelIndex export, harness traces, leaderboard
    responses, MLPerf, KernelBench and NVBench results, tables and signed events. If any row is
    invalid, nothing is appended unless you add --skip-invalid.

    \b
    kledger ingest traces/ --clocks locked --dry-run
    kledger ingest results.csv --mapping mapping.toml --source our-lab
    """
    mappings.gather(said)
    declared, library = options.declared_of(said)
    report = shell.ledger.ingest(
        paths,
        declared=declared,
        library=library,
        public=public,
        dry_run=dry_run,
        skip_invalid=skip_invalid,
    )
    shell.answer(report, _print_report)


def planned_rank(run: "PlannedRun") -> str:
    if run.barred_by:
        return "barred"
    return f"{run.rank} of {run.ranked}" if run.rank else "unranked"


def _print_report(report: "IngestReport") -> None:
    many = len(report.files) > TABLE_ROWS
    for file in report.files:
        if many and not (file.refused or file.notices):
            continue
        refused = f", {len(file.refused):,} refused" if file.refused else ""
        taken = file.new or file.known or refused
        say(
            f"{file.path}" + (f": {file.new:,} new, {file.known:,} known{refused}" if taken else "")
        )
        for reason, number in file.skipped.items():
            say(f"  {number:,} skipped: {reason}")
        for notice in file.notices:
            say(f"  note: {notice}")
        for refusal in file.refused:
            say(f"  refused {refusal.row}: {refusal.cause}", fg="yellow")
    for run in report.retracted[: 4 * TABLE_ROWS]:
        verb = "Would retract" if report.dry_run else "Retracted"
        say(f"{verb} {short(run.digest)} ({run.title}), as its source says: {run.reason}")
    if len(report.retracted) > 4 * TABLE_ROWS:
        say(f"and {len(report.retracted) - 4 * TABLE_ROWS:,} more; --json lists all")
    if report.absent:
        say(f"Not on the newer board, and left as they are: {', '.join(report.absent)}")
    terminal.table(
        ["run", ">value", "would rank", "title"],
        (
            (
                short(run.digest),
                format_quantity(run.value, run.unit),
                planned_rank(run),
                run.title,
            )
            for run in report.runs[: 4 * TABLE_ROWS]
        ),
    )
    if len(report.runs) > 4 * TABLE_ROWS:
        say(f"and {len(report.runs) - 4 * TABLE_ROWS:,} more; --json lists all")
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


@command()
@_manifest_paths
def validate(shell: Shell, paths: tuple[str, ...]) -> None:
    """Check manifests and bundles, in JSON or YAML.

    \b
    kledger manifest validate run.yaml bundle.json
    """
    found = ledger.manifest_digests(paths)
    shell.answer(found, lambda _: say(f"{count(len(found), 'manifest')}, all valid."))


@command()
@_manifest_paths
def digest(shell: Shell, paths: tuple[str, ...]) -> None:
    """Print each manifest's digest.

    \b
    kledger manifest digest workload.yaml
    """

    def show(found: list["ManifestDigest"]) -> None:
        for each in found:
            say(each.digest if len(found) == 1 else f"{each.digest}  {each.kind}  {each.title}")

    shell.answer(ledger.manifest_digests(paths), show)


@command()
@click.argument(
    "kind", default="BenchmarkRun", help="The kind of manifest. The default is BenchmarkRun."
)
def schema(shell: Shell, kind: str) -> None:
    """Print the JSON Schema of one kind of manifest.

    \b
    kledger manifest schema WorkloadCase
    """
    shell.answer(ledger.manifest_schema(kind), terminal.emit)


manifest = click.Group(
    "manifest", [validate, digest, schema], help="Check manifests; print digests and schemas."
)
