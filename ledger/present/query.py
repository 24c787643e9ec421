"""How a search was read, and why it found nothing, in words."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ledger.present.words import count, spaced

if TYPE_CHECKING:
    from projections.answers import Obstacle, Query, QueryTerm

_LABELS = {
    "gpu": "GPU",
    "license": "licence",
    "min_level": "at least",
    "with_source": "source code",
    "status": "state",
}


def label(term: QueryTerm) -> str:
    return _LABELS.get(term.kind, term.kind)


def value(term: QueryTerm) -> str:
    if term.kind == "with_source":
        return "known"
    return spaced(term.value) if term.kind == "flag" else term.value


def term(each: QueryTerm) -> str:
    return f"{label(each)} {value(each)}"


def reading(query: Query) -> str:
    return f"Read as: {' · '.join(map(term, query.terms))}. {left_out(query)}".strip()


def left_out(query: Query) -> str:
    return f"Left out: {', '.join(query.ignored)}." if query.ignored else ""


def corrections(query: Query) -> list[str]:
    return [
        f"Nothing matches “{each.typed}”, so it was read as {term(each)}."
        for each in query.terms
        if each.corrected
    ]


def cause(obstacle: Obstacle) -> str:
    name = term(obstacle.term)
    if obstacle.term.kind == "kind" and obstacle.runs_without:
        return f"The limit to {obstacle.term.value} runs leaves none."
    if obstacle.matches_alone:
        return f"No run that meets the other terms has {name}."
    return f"No run has {name}."


def without(obstacle: Obstacle) -> str:
    """How many runs the other terms match."""
    return count(obstacle.runs_without, "run") + (" or more" if obstacle.more else "")


def emptied(query: Query) -> list[str]:
    lines = []
    for obstacle in query.emptied_by:
        gain = f" Dropping it gives {without(obstacle)}." if obstacle.runs_without else ""
        lines.append(cause(obstacle) + gain)
    return lines
