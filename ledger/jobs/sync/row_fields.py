"""What a row says, field by field, and how two such sets of fields differ.

An ingest adds no run for a row that repeats a result's status, value and score. The row may still
have another date, code, spread or author. A sync sees that by comparing the row's fields.
"""

from collections.abc import Callable, Iterator
from typing import Any

from ledger.base.canonical import Json
from ledger.reports import SyncEdit
from ledger.sources.leaderboard.manifests import SOURCE as SOL_EXECBENCH
from projections.tables.columns import Ingest

RowFields = Json
"""The members of a run's spec by their dotted paths, its credit, and how the row was read."""

_PARSER, _PROBLEM = "read.parser", "read.problem"
# A digest tells a reader little, so a reading also has the member that is most often behind it.
# By the field of the digest: that member of its manifest, and the member's name in a reading.
_BEHIND = {
    "implementationDigest": ("source", "code"),
    "environmentDigest": ("hardware", "hardware"),
}


def fields_of(
    row: Ingest, spec: Json, parser: str | None, known: int, spec_of: Callable[[str], Json]
) -> RowFields:
    """`known` is how much was known of the row's problem. `spec_of` finds the run's parts."""
    members = spec | {"credit": row.project, "solution": row.solution}
    for field, (member, name) in _BEHIND.items():
        if field in spec:
            members[name] = spec_of(spec[field]).get(member)
    if row.source == SOL_EXECBENCH:
        # Its times move with no edit: a board and a list differ, and a row is evaluated again.
        del members["observedAt"]
    return dict(_flattened(members, "")) | {_PARSER: parser, _PROBLEM: known}


def _flattened(members: Json, prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in members.items():
        if name == "measurements" and isinstance(value, list):
            value = {str(place): each for place, each in enumerate(value)}
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        elif value is not None:
            yield prefix + name, list(value) if isinstance(value, tuple) else value


def departures(base: RowFields, reading: RowFields) -> Json:
    """The fields that make `reading` out of `base`, with None for those that it lacks."""
    found = {f: reading.get(f) for f in base | reading if base.get(f) != reading.get(f)}
    for field, (_, name) in _BEHIND.items():
        if field not in found:  # the same manifest, which only one of the two had at hand
            found = {f: value for f, value in found.items() if not f.startswith(f"{name}.")}
    return found


def with_code_of(earlier: RowFields, reading: RowFields) -> RowFields:
    """For a row whose code the host cut short, which says nothing about that code."""
    fields = [f for f in earlier | reading if f == "implementationDigest" or f.startswith("code.")]
    return reading | {field: earlier.get(field) for field in fields}


def edits(old: RowFields, new: RowFields) -> list[SyncEdit]:
    """The differences that are the source's doing, and not the ledger's way of reading it."""
    fields = list(departures(old, new))
    if _PARSER in fields:
        return []
    if _PROBLEM in fields:
        of_the_problem = ("workloadDigest", "protocolDigest", "implementationDigest", _PROBLEM)
        fields = [f for f in fields if f not in of_the_problem and not f.endswith(".statistic")]
    for field, (_, name) in _BEHIND.items():
        if field in fields and any(each.startswith(f"{name}.") for each in fields):
            fields.remove(field)
    return [SyncEdit(field=f, old=old.get(f), new=new.get(f)) for f in sorted(fields)]
