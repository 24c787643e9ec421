"""Printing what the maintainers did, and an audit's findings."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ledger.cli import terminal
from ledger.present import governance, words

if TYPE_CHECKING:
    from projections.answers import Act, Finding


def print_acts(acts: Sequence["Act"]) -> None:
    terminal.table(
        [">entry", "recorded?", "signer", "changed", "act"],
        (
            (
                act.entry,
                words.moment(act.recorded_at),
                words.who(act.signer),
                governance.impact(act),
                governance.deed(act) + (f" — {act.reason}" if act.reason else ""),
            )
            for act in acts
        ),
        indent=2,
    )


def print_findings(findings: Sequence["Finding"]) -> None:
    for finding in findings:
        terminal.say(f"  {words.spaced(finding.kind)}", fg="yellow")
        facts = [
            ("what", finding.text),
            ("runs", governance.some_runs(finding)),
            ("see", words.entries(finding.entries)),
        ]
        terminal.facts((fact for fact in facts if fact[1]), indent=4)
