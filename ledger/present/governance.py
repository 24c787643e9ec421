"""Maintainers' acts and an audit's findings, in words."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ledger.base.canonical import short
from ledger.present import words

if TYPE_CHECKING:
    from projections import answers

_NAMED = 3  # runs, of those that a finding is about


def deed(act: answers.Act) -> str:
    """What was done, without the reason."""
    more = f", and {len(act.entries) - 1:,} more like it" if act.entries[1:] else ""
    source = f", in the name of {act.source}" if act.source else ""
    return ("(voided) " if act.voided else "") + act.summary + more + source


def impact(act: answers.Act) -> str:
    """Empty if it changed no rank, level or flag."""
    changed = (
        ("rank", act.ranks_changed),
        ("level", act.levels_changed),
        ("flag", act.flags_changed),
    )
    return ", ".join(words.count(number, noun) for noun, number in changed if number)


def some_runs(finding: answers.Finding) -> str:
    more = len(finding.runs) - _NAMED
    named = ", ".join(map(short, finding.runs[:_NAMED]))
    return f"{named} and {more:,} more" if more > 0 else named
