"""Commands that correct the record, and leave its history whole."""

import sys
from collections.abc import Iterable
from contextlib import redirect_stdout, suppress
from typing import TYPE_CHECKING, Any, Literal

import click

from ledger.base.canonical import short
from ledger.base.errors import BadInput
from ledger.cli import options, tables, terminal
from ledger.cli.command import command
from ledger.cli.shell import Shell
from ledger.cli.terminal import TABLE_ROWS
from ledger.events.types import Type
from ledger.present import words
from ledger.present.query import reading
from ledger.present.words import count

if TYPE_CHECKING:
    from ledger.reports import Written
    from projections.answers import BarPreview, RunSummary

_runs = click.argument(
    "runs",
    nargs=-1,
    metavar="[RUN...]",
    help="The runs, each by its digest or its source's id. Give runs or filters.",
)
_search = click.option(
    "--search", "words", metavar="WORDS", help="Choose the runs whose names hold these words."
)
_dry_run = click.option(
    "--dry-run", is_flag=True, help="Show the runs that this would affect, and change nothing."
)
_yes = click.option("--yes", "-y", is_flag=True, help="Do not ask for confirmation.")


@command()
@_runs
@options.reason
@_search
@options.filters
@_dry_run
@_yes
def retract(
    shell: Shell, runs: tuple[str, ...], reason: str, dry_run: bool, yes: bool, **filters: Any
) -> None:
    """Take runs out of the rankings, by name or by filter.

    It affects only the runs that are in the ledger now. To keep out a protocol's future runs too,
    use `kledger bar`.

    \b
    kledger retract ec6977c0 --reason "It skips the last block"
    kledger retract --submission 21578 --reason "It caches its outputs"
    """
    if _in_bulk(runs, filters) or dry_run:
        chosen = [run for run in _found(shell, runs, filters) if "RETRACTED" not in run.reasons]
        action = f"retract {count(len(chosen), 'run')}"
        if dry_run:
            _only_show(shell, chosen, action, "unretracted run matches")
            return
        if not chosen:
            raise BadInput(
                "no run matches these filters, apart from any that are already retracted"
            )
        _show_and_ask(chosen, action, "retracted", yes=yes)
        runs = tuple(run.digest for run in chosen)
    written = shell.ledger.retract(runs, reason)
    shell.wrote(written, f"Retracted {count(_appended(written), 'run')}")


@command()
@_runs
@options.reason
@click.option(
    "--undo",
    type=click.Choice(["retraction", "supersession"]),
    help="Which to undo, if a run has both. With filters, the default is retraction.",
)
@_search
@options.filters
@_dry_run
@_yes
def reinstate(
    shell: Shell,
    runs: tuple[str, ...],
    reason: str,
    undo: Literal["retraction", "supersession"] | None,
    dry_run: bool,
    yes: bool,
    **filters: Any,
) -> None:
    """Undo retractions or supersessions, by name or by filter.

    \b
    kledger reinstate 224c462e --reason "The fault was in the report"
    kledger reinstate --submission 21578 --reason "It does not cache after all"
    """
    if in_bulk := _in_bulk(runs, filters):
        undo = undo or "retraction"  # a source's earlier states must not come back unasked
    if in_bulk or dry_run:
        undone = {"retraction": ["RETRACTED"], "supersession": ["SUPERSEDED"]}
        reasons = set(undone[undo] if undo else ["RETRACTED", "SUPERSEDED"])
        chosen = [run for run in _found(shell, runs, filters) if reasons & set(run.reasons)]
        action = f"reinstate {count(len(chosen), 'run')}"
        nothing = f"{' or '.join(sorted(reasons)).lower()} run matches"
        notes = _notes_on_reinstating(shell, chosen)
        if dry_run:
            _only_show(shell, chosen, action, nothing, notes)
            return
        if not chosen:
            raise BadInput(f"no {nothing} these filters")
        _show_and_ask(chosen, action, "reinstated", notes, yes=yes)
        runs = tuple(run.digest for run in chosen)
    written = shell.ledger.reinstate(runs, reason, undo=undo)
    shell.wrote(written, f"Reinstated {count(_appended(written), 'run')}")


def _notes_on_reinstating(shell: Shell, chosen: list["RunSummary"]) -> list[str]:
    retractions = shell.view.log(type=Type.RETRACTED)
    by_source = {each.run for each in retractions if "source" in each.body and not each.voided}
    counted = {
        "were retracted by their own source": sum(run.digest in by_source for run in chosen),
        "stay barred": sum("BARRED" in run.reasons for run in chosen),
    }
    return [f"Runs here that {what}: {n:,}." for what, n in counted.items() if n]


@command()
@click.argument("run", help="The run that is replaced.")
@click.option("--by", required=True, metavar="RUN", help="The run that takes its place.")
@options.reason
def supersede(shell: Shell, run: str, by: str, reason: str) -> None:
    """Replace a run with a corrected one.

    \b
    kledger supersede f8dbf31b --by da4f0941 --reason "Measured again with locked clocks"
    """
    before = shell.view
    shell.wrote(shell.ledger.supersede(run, by=by, reason=reason), "Superseded")
    if difference := before.compare(run, by).difference:
        terminal.warn(f"Note: the two runs differ in {difference.field}.")


@command()
@click.argument("protocol", help="The protocol's name, a part of that, or its digest.")
@options.reason
@click.option(
    "--from", "start", metavar="TIME", help="Bar only what was measured at this time or later."
)
@click.option("--until", metavar="TIME", help="Bar only what was measured before this time.")
@click.option(
    "--lift",
    is_flag=True,
    help="Lift the bar that has this --from and --until. With neither, lift all of the "
    "protocol's bars.",
)
@_dry_run
@_yes
def bar(shell: Shell, protocol: str, reason: str, dry_run: bool, yes: bool, **which: Any) -> None:
    """Bar a protocol's runs and reruns, present and future.

    Its runs leave the rankings, and its reruns stop counting. `kledger policy` lists the bars.

    \b
    kledger bar "stack v1.0" --reason "This harness can be exploited"
    kledger bar "stack v1.0" --from 2026-03-01 --until 2026-04-15 --reason "A broken timer"
    kledger bar "stack v1.0" --lift --reason "The report was wrong"
    """
    found = shell.view.preview_bar(protocol, **which)
    named = " ".join(filter(None, ("protocol", short(found.protocol), found.title)))
    what = f"{count(len(found.runs), 'run')} and {count(found.reruns, 'rerun')}"
    if lift := which["lift"]:
        action = f"lift {count(len(found.lifted), 'bar')} on {named}, which frees {what}"
    else:
        action = f"bar {named}, which takes out {what} now, and later ones as they come"
    notes = _notes_on_bars(found)
    if dry_run:
        _only_show(shell, found.runs, action, "run would change", notes)
        return
    _show_and_ask(found.runs, action, "lifted" if lift else "barred", notes, yes=yes)
    written = shell.ledger.bar(found.protocol, reason, **which)
    done = f"Lifted {count(_appended(written), 'bar')} on" if lift else "Barred"
    shell.wrote(written, f"{done} protocol {short(found.protocol)}")


def _notes_on_bars(found: "BarPreview") -> list[str]:
    at_stake = found.levels_at_stake
    return [
        *(
            f"Its level may change: {short(run.digest)} {run.title} ({run.evidence})"
            for run in at_stake[:TABLE_ROWS]
        ),
        *([f"and {len(at_stake) - TABLE_ROWS:,} more"] if at_stake[TABLE_ROWS:] else []),
        *(f"To be lifted: entry {each.entry}, {words.bar(each)}" for each in found.lifted),
        *(f"Stays in force: entry {each.entry}, {words.bar(each)}" for each in found.staying),
    ]


def _in_bulk(runs: tuple[str, ...], filters: dict[str, Any]) -> bool:
    in_bulk = any(
        value not in (None, (), False)
        for name, value in filters.items()
        if name not in ("serving", "kernel")
    )
    if in_bulk == bool(runs):
        raise click.UsageError("Either name runs or give filters.")
    if filters["words"] is not None and not filters["words"].strip():
        raise BadInput("--search is empty")
    return in_bulk


def _found(shell: Shell, runs: tuple[str, ...], filters: dict[str, Any]) -> Iterable["RunSummary"]:
    from projections.queries.search import refuse_corrections

    if runs:
        return map(shell.view.show, runs)
    chosen = options.filters_of(filters)
    if not chosen.words:
        return shell.view.runs(chosen)
    query = shell.view.understand(chosen)
    refuse_corrections(query.terms)
    terminal.warn(reading(query))
    named = list(shell.view.runs(chosen, literal=True))
    if others := sum(1 for _ in shell.view.runs(chosen)) - len(named):
        terminal.warn(
            f"Left out: {count(others, 'run')} that a search finds, but whose names lack these "
            "words. To select by meaning, use filters such as --dtype, --axis and --gpu."
        )
    return named


def _only_show(
    shell: Shell, runs: list["RunSummary"], action: str, nothing: str, notes: Iterable[str] = ()
) -> None:
    shell.listing(iter(runs), 0, tables.grouped_runs, nothing)
    for line in (*notes, f"It would {action}."):
        terminal.warn(line)


def _show_and_ask(
    runs: list["RunSummary"], action: str, done: str, notes: Iterable[str] = (), *, yes: bool
) -> None:
    """All on standard error, which leaves the output to the answer. Raises BadInput on a no."""
    with redirect_stdout(sys.stderr):
        tables.grouped_runs(runs[:TABLE_ROWS])
    if len(runs) > TABLE_ROWS:
        terminal.warn(f"and {len(runs) - TABLE_ROWS:,} more; --dry-run shows all")
    for note in notes:
        terminal.warn(note)
    if not yes and not _confirmed(f"{action[0].upper()}{action[1:]}?"):
        raise BadInput(f"nothing was {done}; confirm, or add --yes")


def _confirmed(question: str) -> bool:
    with suppress(click.Abort), redirect_stdout(sys.stderr):
        return click.confirm(terminal.safe(question), err=True)
    return False


def _appended(written: "Written") -> int:
    return sum(receipt.outcome == "appended" for receipt in written.receipts)
