"""Lists of answers, as tables."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from ledger.base.canonical import short
from ledger.base.units import format_quantity
from ledger.cli import terminal
from ledger.present import measured, words

if TYPE_CHECKING:
    from ledger.reports import PlannedRun
    from projections.answers import LogEntry, Record, RunSummary


def runs(
    found: Sequence["RunSummary"],
    *,
    indent: int = 0,
    by: str | None = None,
    in_ranking: bool = False,
) -> None:
    """Runs of one group."""
    terminal.table(
        [
            ">rank",
            "run",
            ">value",
            ">measured",
            "spread?",
            f">{by}",
            "entrant",
            "submission",
            "evidence",
            "observed?",
            "notes",
        ],
        (
            (
                run.rank or "–",
                short(run.digest),
                words.value(run),
                measured.value(run) if in_ranking else None,
                measured.spread(run) if in_ranking else None,
                words.plain(run.source_metrics.get(by, "")) if by else None,
                words.entrant(run),
                run.external_id if in_ranking else None,
                words.level(run),
                run.observed_at[:10],
                ", ".join(words.notes(run)),
            )
            for run in found
        ),
        indent,
    )


def grouped_runs(found: Sequence["RunSummary"]) -> None:
    for n, (_, members) in enumerate(groupby(found, lambda run: run.group)):
        group = list(members)
        if n:
            terminal.say()
        terminal.say(words.problem(group[0]), bold=True)
        runs(group, indent=2)


def planned_runs(found: Sequence["PlannedRun"], *, knows_ranks: bool = True) -> None:
    """The runs of a dry run or of a submission, each with the rank that it would have."""
    terminal.table(
        ["run", ">value", "would rank", "title"],
        (
            (
                short(run.digest),
                format_quantity(run.value, run.unit),
                _planned_rank(run) if knows_ranks else "not known",
                run.title,
            )
            for run in found[: terminal.REPORT_ROWS]
        ),
    )
    terminal.say_how_many_more(len(found) - terminal.REPORT_ROWS)


def _planned_rank(run: "PlannedRun") -> str:
    if run.barred_by:
        return "barred"
    return f"{run.rank} of {run.ranked}" if run.rank else "unranked"


def records(found: Sequence["Record"]) -> None:
    terminal.table(
        ["run", ">value", ">change?", "holder", "since?", "evidence", "group", "notes"],
        (
            (
                short(record.run),
                words.value(record),
                record.previous_value and words.percent(record.value / record.previous_value - 1),
                words.entrant(record),
                record.observed_at[:10],
                words.level(record),
                words.problem(record),
                words.spaced(", ".join(["retracted"] * record.retracted + record.flags)),
            )
            for record in found
        ),
    )


def entries(found: Iterable["LogEntry"]) -> None:
    terminal.table([">entry", "recorded?", "signer", "event"], map(entry_cells, found))


def entry_cells(entry: "LogEntry") -> tuple[int, str, str, str]:
    return entry.index, words.moment(entry.recorded_at), words.who(entry.signer), words.event(entry)
