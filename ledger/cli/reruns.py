"""Commands for runners: what to rerun, its files, and recording the result."""

import shlex
from collections import Counter
from typing import TYPE_CHECKING, Any

import click

from ledger.base.canonical import short
from ledger.base.errors import BadInput
from ledger.base.units import format_quantity
from ledger.cli import declarations, options, terminal
from ledger.cli.command import Command, command
from ledger.cli.shell import Shell
from ledger.cli.terminal import say
from ledger.present import words

if TYPE_CHECKING:
    from ledger.reports import CheckedOut, RerunLine, RerunReport
    from projections.answers import Task

_SOURCE = {
    "held": "held, private to the ledger's own store",
    "digest_only": "digest only",
    "unknown": "unknown",
}


@command(reads=True)
@options.words
@options.filters
@options.limit
def queue(shell: Shell, limit: int | None, **filters: Any) -> None:
    """List the records that are most worth rerunning.

    \b
    kledger queue --gpu b200
    """
    tasks = shell.view.queue(
        options.filters_of(filters), limit=20 if limit is None else limit or 2**31
    )
    shell.listing(iter(tasks), 0, _print_tasks, "record that matches is waiting for a rerun")


def _print_tasks(tasks: list["Task"]) -> None:
    for task in tasks:
        run = task.run
        entrant = words.flagged(words.entrant(run), run)
        say(f"{short(run.digest)}  {words.value(run)}  {entrant}", bold=True)
        why = f"{words.spaced(', '.join(task.why))}; leads {words.count(task.rivals, 'other')}"
        terminal.facts(
            [
                ("group", words.problem(run)),
                ("why", why),
                ("match", words.versions(task.software)),
                ("declare", shlex.join(task.declare) or None),
                ("source", "held, public" if task.public else _SOURCE[task.source]),
            ]
        )


@command(reads=True)
@options.run
@click.argument("folder", help="Where to write the files.")
def checkout(shell: Shell, run: str, folder: str) -> None:
    """Write the files that you need to rerun a run.

    These are its solution, definition and workload.

    \b
    kledger checkout 1df210b5 work/
    """

    def show(found: "CheckedOut") -> None:
        rerun = "kledger", "rerun", "--key", shell.key or "runner.key", *found.declare
        terminal.facts(
            [
                *(("wrote", path) for path in found.files),
                *(("missing", what) for what in found.missing),
                *(("note", notice) for notice in found.notices),
                ("match", words.versions(found.software)),
                ("next", shlex.join([*rerun, "--", *found.command]) if found.command else None),
            ],
            indent=0,
        )

    shell.answer(shell.view.checkout(run, folder), show)


class _WithHarness(Command):
    """What follows `--` is a command to run, not a list of files."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        cut = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:cut])
        ctx.params["command"] = args[cut + 1 :]
        return rest


@command(cls=_WithHarness, signs_to_file=True)
@click.argument(
    "traces",
    nargs=-1,
    metavar="[FILES...] [-- COMMAND...]",
    help="Traces or other results files. Or, after --, the harness command to run.",
)
@click.option("--run", metavar="RUN", help="The run that was repeated.")
@click.option(
    "--latency",
    metavar="61.2us",
    help="The time that you measured, if you have no trace. Needs --run and --gpu.",
)
@click.option("--status", help="How it failed, if you have no trace, such as incorrect_numerical.")
@click.option(
    "--observed-at",
    metavar="TIME",
    help="When the --latency or --status was measured. The default is now.",
)
@click.option(
    "--timeout",
    type=click.FloatRange(0, 10**7, min_open=True),
    default=3600,
    metavar="SECONDS",
    help="The harness's time limit. [default: 3600]",
)
@click.option("--dry-run", is_flag=True, help="Show what would be recorded. A harness still runs.")
@declarations.options
@click.option("--source", help="The source under which the runs were ingested.")
def rerun(
    shell: Shell,
    traces: tuple[str, ...],
    command: list[str],
    run: str | None,
    timeout: float,
    dry_run: bool,
    **given: Any,
) -> None:
    """Record reruns, which confirm or contest a run.

    It needs a runner's key. Give results files, or a harness command to run, or type a result in.

    \b
    kledger rerun traces.jsonl
    kledger rerun results.csv --mapping mapping.toml
    kledger rerun -- sol-execbench work/ --solution work/solution.json --json
    kledger rerun -- flashinfer-bench run --local work/
    kledger rerun --run ec6977c0 --gpu B200 --latency 61.2us
    """
    typed = {name: given.pop(name) for name in ("latency", "status", "observed_at")}
    if [bool(traces), bool(command), any(typed.values())].count(True) != 1:
        raise click.UsageError("Give results files, or -- and a command, or --latency or --status.")
    declared, library = declarations.declared_of(given)
    signing = shell.signing
    if traces:
        report = signing.rerun(traces, run=run, declared=declared, library=library, dry_run=dry_run)
    elif command:
        report = signing.rerun_command(
            command, timeout=timeout, run=run, declared=declared, library=library, dry_run=dry_run
        )
    elif run and declared.gpu:
        report = signing.rerun_typed(run, gpu=declared.gpu, dry_run=dry_run, **typed)
    else:
        raise click.UsageError("A typed result needs --run and --gpu.")
    shell.answer(report, _print_report)
    if all(line.outcome in ("unmatched", "refused") for line in report.lines):
        raise BadInput("none of this can count as a rerun; nothing was appended")


def _print_report(report: "RerunReport") -> None:
    matched = [line for line in report.lines if line.outcome not in ("unmatched", "refused")]
    terminal.table(
        ["run?", "title", ">claimed", ">measured", ">difference", "verdict", "level", "note"],
        map(_cells, matched),
    )
    for line in report.lines:
        if line.outcome in ("unmatched", "refused"):
            relation = "nearest" if line.outcome == "unmatched" else "run"
            nearest = f" ({relation}: {short(line.run)})" if line.run else ""
            say(f"{line.row}: {line.outcome}{nearest}: {line.note}")
    for notice in report.notices:
        say(f"note: {notice}")
    outcomes = Counter(line.outcome for line in report.lines)
    say(", ".join(f"{n} {outcome}" for outcome, n in outcomes.items()) + ".", bold=True)
    if report.dry_run:
        say("This was a dry run: nothing was recorded.")
    if report.kept:
        say(f"The harness's traces are kept in {report.kept}; `kledger rerun` takes that file.")
    if report.file:
        say(f"Signed into {report.file}. A maintainer appends it with `kledger ingest`.")


def _cells(line: "RerunLine") -> tuple[object, ...]:
    barred = words.barred(line.barred_by) if line.barred_by else ""
    known = f"known: {line.note or f'it is entry {line.entry}'}" if line.outcome == "known" else ""
    notes = words.how_matched(line.matched_by), known
    return (
        short(line.run or ""),
        line.title,
        line.claimed and format_quantity(line.claimed, line.unit),
        format_quantity(line.measured, line.unit) if line.measured else words.spaced(line.status),
        words.percent(line.difference),
        line.verdict and words.spaced(line.verdict),
        words.level_change(line),
        "; ".join(filter(None, (*notes, barred))),
    )
