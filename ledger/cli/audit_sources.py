"""Printing what an audit found when it read the cited files again."""

import json
from typing import TYPE_CHECKING

from ledger.cli import terminal
from ledger.cli.terminal import first, say
from ledger.present.words import count

if TYPE_CHECKING:
    from ledger.reports import SourcesReport

_ENTRIES_NAMED = 3


def print_sources(report: "SourcesReport") -> None:
    terminal.heading(
        f"Runs against the files that they cite: {report.matched:,} matched, "
        f"{report.mismatched:,} mismatched, {report.unchecked:,} unchecked, "
        f"{report.omitted:,} omitted"
    )
    for mismatch in first(report.mismatches):
        say(f"  entry {mismatch.entry}: {mismatch.text}", fg="red")
    for each in first(report.reasons):
        entries = ", ".join(map(str, each.entries[:_ENTRIES_NAMED]))
        entries += ", …" if each.runs > _ENTRIES_NAMED else ""
        where = f"{'entry' if each.runs == 1 else 'entries'} {entries}"
        say(f"  {count(each.runs, 'run')} unchecked ({where}): {each.reason}", fg="yellow")
    for file in first([file for file in report.files if file.invalid_rows]):
        rows = count(len(file.invalid_rows), "invalid row")
        say(f"  {file.name} has {rows} with no run, starting at {file.invalid_rows[0]}")
    for file in first([file for file in report.files if file.submitted_by]):
        say(f"  {file.name} was submitted by {file.submitted_by}, whose signature verifies")
    for file in first([file for file in report.files if file.declared]):
        for declared in file.declared:
            say(f"  {file.name} was read with {json.dumps(declared, ensure_ascii=False)}")
    for file in first([file for file in report.files if file.solutions_by_name]):
        say(f"  {file.name}: solutions that are private or erased were compared by name")
    for path in first(report.unused_files):
        say(f"  {path} matches no file of this ledger", fg="yellow")
