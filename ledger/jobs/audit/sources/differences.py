"""Where an ingest differs from the one that its row gives today, in words for a reader."""

from collections.abc import Callable, Iterator
from typing import Any

import orjson

from ledger.base.canonical import Json, short
from ledger.base.units import format_quantity
from ledger.jobs.audit.sources.citations import Discrepancy
from ledger.manifests.identity import primary_of
from ledger.sources.values import clip

MemberPath = tuple[str, ...]
_ABSENT = "nothing"
_SPEC = ("manifest", "spec")


def outcome_difference(claimed: Json, found: Json) -> Discrepancy | None:
    """The status and the value of two runs' specs. No declaration but a mapping changes those."""
    if claimed["status"] != found["status"]:
        return Discrepancy("status", claimed["status"], found["status"])
    ours, theirs = (_quantity(spec) for spec in (claimed, found))
    if ours == theirs:
        return None
    texts = [format_quantity(*quantity) for quantity in (ours, theirs)]
    if texts[0] == texts[1]:  # they differ in a digit that is not usually shown
        texts = [f"{value} {unit}" for value, unit in (ours, theirs)]
    return Discrepancy("value", *texts)


def value_text(spec: Json) -> str:
    value, unit = _quantity(spec)
    return spec["status"] if value is None else format_quantity(value, unit)


def differing(
    claimed: Any, found: Any, path: MemberPath = ()
) -> Iterator[tuple[MemberPath, Any, Any]]:
    """Each member in which two JSON values differ, with both values. None stands for absence."""
    if claimed == found:
        return
    if isinstance(claimed, dict) and isinstance(found, dict):
        for name in claimed | found:
            yield from differing(claimed.get(name), found.get(name), (*path, name))
    else:
        yield path, claimed, found


def most_telling(
    members: list[tuple[MemberPath, Any, Any]], title_of: Callable[[str], str | None]
) -> Discrepancy:
    """One wrong fact changes several members. Name the one nearest to what the file says."""
    path, *values = min(members, key=lambda member: _rank(member[0]))
    if path[:2] == _SPEC and path[-1].endswith("Digest"):
        texts = [_named(digest, title_of) for digest in values]
        return Discrepancy(path[-1].removesuffix("Digest"), *texts)
    field = ".".join(name for name in path if name not in (*_SPEC, "metadata"))
    return Discrepancy(field, *map(_spelled, values))


def _quantity(spec: Json) -> tuple[float | None, str | None]:
    primary = primary_of(spec)
    return (primary.value, primary.unit) if primary else (None, None)


def _rank(path: MemberPath) -> int:
    """A solution's name fixes its implementation, and the workload does so too."""
    first = [("solution",), (*_SPEC, "workloadDigest")]
    if path in first:
        return first.index(path)
    return len(first) if path[:2] == _SPEC else len(first) + 1


def _named(digest: str | None, title_of: Callable[[str], str | None]) -> str:
    if digest is None:
        return _ABSENT
    title = title_of(digest)
    return f"{title} ({short(digest)})" if title else short(digest)


def _spelled(value: Any) -> str:
    if value is None:
        return _ABSENT
    return clip(value if isinstance(value, str) else orjson.dumps(value).decode())
