"""Commands that read runs, ranks and records."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import ledger
from ledger.base.canonical import short
from ledger.base.errors import BadInput, Unavailable
from ledger.cli import options, searches, tables, terminal
from ledger.cli.command import command
from ledger.cli.shell import Shell
from ledger.cli.terminal import say
from ledger.present import measured, words

if TYPE_CHECKING:
    from projections.answers import Citation, Comparison, Moment, Ranking


@command(reads=True)
@options.words
@options.filters
@options.limit
def runs(shell: Shell, limit: int | None, **filters: Any) -> None:
    """Search and list runs, each with its rank in its group.

    \b
    kledger runs rmsnorm bf16 --gpu h100 --min-level verified
    kledger runs rmsnorm rows=512 hopper --with-source
    kledger runs --source sol-execbench --as-of 40 --json
    """
    search = options.search_of(filters)
    found = shell.view.runs(search)
    searches.listing(shell, search, found, limit, tables.grouped_runs, "run matches")


@command(reads=True)
@options.run
@options.witnesses
def show(shell: Shell, run: str, witnesses: str | None) -> None:
    """Show all that the ledger knows of one run.

    \b
    kledger show submission/21578
    kledger show ec6977c0 --as-of 40
    """
    from ledger.cli.run_page import print_run

    shell.witnesses = witnesses
    found = shell.view.show(run)
    shell.answer(found, print_run)
    _warn_of_later_changes(shell, found.digest)


def _warn_of_later_changes(shell: Shell, run: str) -> None:
    """On standard error, since the answer at an earlier point never changes."""
    if not shell.as_of:
        return
    now = shell.ledger.view(observed_before=shell.observed_before, trust=shell.trust)
    for why in now.since(run, shell.view.size):
        terminal.warn(f"Since this point. {words.warning(why)} ({words.entries(why.entries)})")


@command(reads=True)
@options.run
def history(shell: Shell, run: str) -> None:
    """List each change to a run, and its cause.

    \b
    kledger history ec6977c0
    """

    def tell(moments: list["Moment"]) -> None:
        for moment in moments:
            index, recorded, signer, event = tables.entry_cells(moment.cause)
            say(f"{index:>7}  {recorded}  {signer} {event}")
            if moment.changes:
                say(" " * 9 + "; ".join(map(words.transition, moment.changes)), bold=True)

    shell.answer(shell.view.history(run), tell)
    _warn_of_later_changes(shell, run)


@command(reads=True)
@click.argument("run", required=False, help="Any run of the group. Give this or --group.")
@options.group
@click.option(
    "--by",
    metavar="FIGURE",
    help="Order the runs by `measured`, or by a source's figure such as sol_score.",
)
@options.limit
def rank(
    shell: Shell, run: str | None, group: str | None, by: str | None, limit: int | None
) -> None:
    """Show the ranking of a group of comparable runs.

    Beside each claimed value is what the runners measured. `--by measured` orders the runs by that,
    and leaves their ranks as they are. Failed runs of the same workload, protocol and environment
    are listed below the ranking.

    \b
    kledger rank submission/21578 --by sol_score
    kledger rank ec6977c0 --by measured
    kledger rank --group 835b79dd --observed-before 2026-08-01
    """

    def show(ranking: "Ranking") -> None:
        say(words.problem(ranking), bold=True)
        say(f"group {short(ranking.group)}", dim=True)
        tables.runs(ranking.runs, by=ranking.by, in_ranking=True)
        if ranking.lead:
            say(measured.lead(ranking.lead))
        if by == "measured" and not any(run.measured for run in ranking.runs):
            terminal.warn("No runner has measured these runs, so they are in the order of rank.")
        if len(ranking.runs) < ranking.total:
            terminal.warn(
                f"The first {len(ranking.runs)} of {ranking.total:,}; --limit 0 shows all."
            )
        if ranking.failed:
            failed = words.count(ranking.failed_total, "run")
            terminal.heading(f"{failed} of this workload gave no measurement")
            tables.runs(ranking.failed, in_ranking=True)
        for other in ranking.measured_groups:
            say(f"The ranking of this workload: kledger rank --group {short(other)}")

    shell.answer(shell.view.rank(run, group=group, by=by, limit=shell.most(limit)), show)


@command(reads=True)
@options.words
@click.option(
    "--history", is_flag=True, help="Show every record in turn, not only the standing one."
)
@click.option(
    "--retracted",
    is_flag=True,
    help="Show the history, including leaders that were later retracted.",
)
@options.filters
@options.limit
def records(
    shell: Shell, history: bool, retracted: bool, limit: int | None, **filters: Any
) -> None:
    """List each group's record, or its records over time.

    \b
    kledger records --gpu b200
    kledger records --history --retracted --group 835b79dd
    """
    search = options.search_of(filters)
    found = shell.view.records(search, history=history, retracted=retracted)
    searches.listing(shell, search, found, limit, tables.records, "record matches")


@command(reads=True)
@click.argument(
    "runs",
    nargs=-1,
    required=True,
    metavar="RUN RUN...",
    help="The runs to compare, each by its digest or its source's id.",
)
def compare(shell: Shell, runs: tuple[str, ...]) -> None:
    """Compare 2 to 8 runs, and say why they are comparable or not.

    \b
    kledger compare ec6977c0 submission/19459
    """

    def show(comparison: "Comparison") -> None:
        (tables.runs if comparison.comparable else tables.grouped_runs)(comparison.runs)
        terminal.heading(comparison.verdict if comparison.comparable else "No winner")
        say(comparison.explanation)
        for difference in comparison.differences:
            terminal.heading(difference.label or difference.field)
            pairs = zip(comparison.runs, difference.values, strict=True)
            terminal.facts((short(run.digest), words.differing(value)) for run, value in pairs)

    shell.answer(shell.view.compare(*runs), show)


def _is_snapshot(target: str) -> bool:
    try:
        if not Path(target).is_file():
            return Path(target, "manifest.sig").exists()
    except OSError:  # too long for a path
        return False
    from ledger.jobs.snapshots.archive import is_zip

    return is_zip(Path(target))


@command(reads=True)
@click.argument(
    "target",
    metavar="RUN|SNAPSHOT",
    help="A run's digest or its source's id, or a snapshot's folder or zip.",
)
@click.option(
    "--format",
    type=click.Choice(["text", "markdown", "bibtex"]),
    default="text",
    help="The citation's format. [default: text]",
)
@options.witnesses
def cite(shell: Shell, target: str, format: str, witnesses: str | None) -> None:
    """Cite a run or a snapshot, pinned to a tree size and root.

    \b
    kledger cite submission/21578 --format bibtex
    """

    def show(citation: "Citation") -> None:
        for line in getattr(citation, format).split("\n"):
            say(line)

    is_snapshot = _is_snapshot(target)
    if is_snapshot and witnesses is not None:
        raise click.UsageError(
            "--witnesses applies only when you cite a run. For a snapshot, give it to `verify`."
        )
    shell.witnesses = witnesses
    if is_snapshot:
        shell.answer(ledger.cite_snapshot(target), show)
        return
    try:
        site = shell.ledger.view().policy().url if shell.as_of else None  # it may have moved since
        citation = shell.view.cite(target, site=site)
    except (BadInput, Unavailable):
        if target.endswith((".zip", "/", ".")):  # a path was meant, so say what is wrong with it
            ledger.cite_snapshot(target)
        raise
    shell.answer(citation, show)
    _warn_of_later_changes(shell, citation.digest)
