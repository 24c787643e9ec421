"""One run, in full, for the terminal."""

import json

from ledger.base.canonical import short
from ledger.base.units import format_quantity
from ledger.cli.terminal import facts, heading, say, table
from ledger.present import run as record
from ledger.present import words
from projections.answers import RunDetail


def print_run(run: RunDetail) -> None:
    say(run.title, bold=True)
    level, *warnings = run.explanations
    for warning in warnings:
        colour = "red" if warning.code.isupper() else "yellow"
        say(f"! {words.warning(warning)} ({words.entries(warning.entries)})", fg=colour)
    say()
    say(f"  {words.value(run)}  {record.statistic(run)}".rstrip(), bold=True)
    for line in (*record.standing(run), " · ".join(words.highlights(run.source_metrics))):
        if line:
            say(f"  {line}")
    heading("Evidence")
    facts(
        [
            ("level", words.level(run)),
            ("tally", words.unsaid_tally(run) or None),
            ("because", f"{level.text} ({words.entries(level.entries)})"),
            *([(f"to be {run.next_level.code}", run.next_level.text)] if run.next_level else []),
        ]
    )
    for section in record.sections(run):
        heading(section.title)
        facts(section.facts)
        if section.remark:
            say(f"  {section.remark}")
    _replications(run)
    heading("Manifest")
    for line in json.dumps(run.manifest, indent=2, ensure_ascii=False).split("\n"):
        say(f"  {line}", dim=True)
    say()
    for line in record.credits(run):
        say(f"Source: {line}")
    name = short(run.digest)
    say(f"At tree size {run.size}. Next: kledger rank | history | cite | attest | dispute {name}")


def _replications(run: RunDetail) -> None:
    heading("Replications and notes")
    table(
        [">entry", "runner", "observed", ">measured", ">difference", "verdict"],
        (
            (
                rerun.entry,
                f"{rerun.operator} on {rerun.machine}",
                rerun.observed_at[:10],
                words.value(rerun) if rerun.status == "passed" else words.spaced(rerun.status),
                words.percent(rerun.difference),
                words.rerun_outcome(rerun),
            )
            for rerun in run.reruns
        ),
        indent=2,
    )
    if not run.reruns:
        say("  No reruns yet.")
    for note in run.attestations:
        measured = note.value and format_quantity(note.value, note.unit)
        say(f"  entry {note.entry}: {words.spaced(note.type)}, says {words.who(note.signer)}")
        _quoted(words.note(note), measured, note.environment, note.url)
    if not run.attestations:
        say("  No attestations yet.")
    say("  Attestations never change the evidence level; only a runner's rerun does.", dim=True)
    for dispute in run.disputes:
        what = f"{dispute.state} dispute ({words.spaced(dispute.type)})"
        say(f"  entry {dispute.entry}: {what} by {words.who(dispute.signer)}")
        _quoted(words.note(dispute), dispute.url, dispute.resolution and f"→ {dispute.resolution}")


def _quoted(*parts: object) -> None:
    for line in "\n".join(str(part) for part in parts if part).split("\n"):
        say(f"    | {line}")
