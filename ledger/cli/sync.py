"""The command that fetches the configured sources, and says what they did."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from ledger.base.canonical import short
from ledger.base.units import format_quantity
from ledger.cli import terminal
from ledger.cli.command import command
from ledger.cli.shell import Shell
from ledger.cli.terminal import TABLE_ROWS, say
from ledger.manifests.identity import PASSING
from ledger.present.words import count, plain, spaced

if TYPE_CHECKING:
    from ledger.reports import (
        BoundChange,
        SyncChange,
        SyncEdit,
        SyncedRun,
        SyncedSource,
        SyncReport,
    )

_NEW_SHOWN = 10  # a first sync brings thousands
_FIGURES = ("status", "timing.", "measurements.", "sourceNative.metrics.")


@command()
@click.argument(
    "config",
    default="sync.toml",
    help="The TOML file that lists the sources. The default is sync.toml.",
)
@click.option("--dry-run", is_flag=True, help="Fetch and report, and append nothing.")
def sync(shell: Shell, config: str, dry_run: bool) -> int:
    """Fetch the configured sources, and append what is new.

    It reports what is new, what each source changed, and what vanished from it. A source that
    fails sets the exit code, but does not stop the others.

    \b
    kledger sync --dry-run
    kledger sync /etc/kledger/sync.toml --ledger https://kernels.example.org --key importer.key
    """
    report = shell.ledger.sync(config, dry_run=dry_run)
    shell.answer(report, _print_report)
    for source in report.sources:
        if source.error:
            terminal.warn(f"error: {source.name}: {source.error}")
    return report.exit_code


def _print_report(report: "SyncReport") -> None:
    for source in report.sources:
        _print_source(source)
    entries = count(report.appended, "entry")
    if not report.appended:
        say("Nothing to append.", bold=True)
    elif report.dry_run:
        say(f"Would append {entries}.", bold=True)
    else:
        say(f"Appended {entries}; the tree size is {report.size}.", bold=True)


def _print_source(source: "SyncedSource") -> None:
    if source.outcome in ("off", "failed"):
        say(f"{source.name}: {source.outcome}", bold=True)
        return
    changes = [*map(_change, source.changed), *map(_bound, source.changed_bounds)]
    found = (
        f"{len(source.new):,} new, {len(changes):,} changed, "
        f"{len(source.vanished):,} vanished, {len(source.returned):,} returned"
    )
    found = "unchanged" if source.outcome == "unchanged" else found
    say(f"{source.name}: {found}; it lists {count(source.listed, 'run')}", bold=True)
    _print_lines("changed", changes)
    _print_lines("vanished", [_run(each) for each in source.vanished])
    _print_lines("returned", [_run(each) for each in source.returned])
    _print_lines("new", [_run(each) for each in source.new], _NEW_SHOWN)
    unjudged = [f"{why}; so nothing there counts as vanished" for why in source.partial]
    _print_lines("partial", unjudged)
    _print_lines("refused", [f"{each.row}: {each.cause}" for each in source.refused])
    if source.outcome == "updated":
        _print_lines("skipped", [f"{n:,} {reason}" for reason, n in source.skipped.items()])
    _print_lines("note", source.notices)


def _print_lines(label: str, lines: Sequence[str], most: int = TABLE_ROWS) -> None:
    margin = f"  {label:8}  "
    for line in terminal.first(lines, most, margin):
        say(margin + line)


def _run(run: "SyncedRun") -> str:
    return f"{short(run.digest)}  {_outcome(run)}  {run.title}"


def _outcome(run: "SyncedRun") -> str:
    value = None if run.value is None else format_quantity(run.value, run.unit)
    status = None if run.status in PASSING else spaced(run.status)
    return ", ".join(filter(None, (value, status))) or "no value"


def _change(change: "SyncChange") -> str:
    old, new = change.old, change.new
    runs = " → ".join(dict.fromkeys((short(old.digest), short(new.digest))))
    was, now = _outcome(old), _outcome(new)
    if was == now:  # the edit is in a digit that is rounded away, or in the source's own score
        was, now = _exactly(old), _exactly(new)
    if was == now and change.edits:
        return f"{runs}  {'; '.join(map(_edit, change.edits))}  {new.title}"
    if was == now:
        was, now = f"observed {old.observed_at}", new.observed_at
    # A new value brings new figures with it. These fields are edits of their own.
    beside = [_edit(each) for each in change.edits if not each.field.startswith(_FIGURES)]
    return f"{runs}  {'; '.join([f'{was} → {now}', *beside])}  {new.title}"


def _edit(edit: "SyncEdit") -> str:
    return f"{edit.field}: {_field_value(edit.old)} → {_field_value(edit.new)}"


def _field_value(value: object) -> str:
    text = "nothing" if value is None else str(value)
    return short(text) if text.startswith("sha256:") else text


def _bound(bound: "BoundChange") -> str:
    was, now = (format_quantity(each, "ns") for each in (bound.old_ns, bound.new_ns))
    if was == now:
        was, now = f"{bound.old_ns} ns", f"{bound.new_ns} ns"
    return f"speed-of-light bound {was} → {now}  {bound.title} · {bound.gpu}"


def _exactly(run: "SyncedRun") -> str:
    score = f" (score {plain(run.figures['sol_score'])})" if "sol_score" in run.figures else ""
    return f"{run.value!r} {run.unit}{score}"
