"""From the names that people type to runs, groups, keys, protocols and files."""

import re

import orjson

from ledger.base.canonical import is_digest, short
from ledger.base.errors import BadInput, NotFound
from ledger.base.units import format_quantity
from ledger.events.types import Type
from ledger.signing.public import fingerprint
from projections.model import group_keys
from projections.model.misses import Ambiguous, AmbiguousGroup, NoSuchGroup, NoSuchRun
from projections.model.run import Run
from projections.model.view import View
from projections.queries import people
from projections.tables.columns import Ingest

_HEX = re.compile(r"(?:sha256:)?([0-9a-f]{4,64})(?:…|\.\.\.)?")
NO_DIGESTS = ("", "")  # a range that no digest lies in
_LISTED = 10
_GROUPS_BETWEEN = "SELECT DISTINCT grp FROM ingests WHERE grp >= ? AND grp < ?"


def digest_range(name: str) -> tuple[str, str] | None:
    """The least and greatest digest that `name` is a prefix of."""
    found = _HEX.fullmatch(name.strip().lower())
    return (f"sha256:{found[1]}", f"sha256:{found[1]}g") if found else None


def at_this_point(view: View) -> str:
    """For saying that something is missing, since at another point it may not be."""
    cut_off = "" if view.before is None else " among those observed by then"
    return f"at tree size {view.size}{cut_off}"


def find_run(view: View, name: str) -> Run:
    """By a digest or its prefix, a KernelIndex id, or a source's id. Raises BadInput."""
    if is_digest(name) and (run := Run.find(view, name)):
        return run
    runs = runs_named(view, name)
    if len(runs) > 1:
        lines = [
            f"\n  {short(run.digest)}  {run.row.source}  "
            f"{format_quantity(run.row.value, run.row.unit)}  {run.row.title!r}"
            for run in runs[:_LISTED]
        ]
        more = f"\n  and at least {len(runs) - _LISTED} more" if len(runs) > _LISTED else ""
        candidates = {run.digest: _described(run) for run in runs[:_LISTED]}
        message = f"{name!r} is ambiguous; name one of:{''.join(lines)}{more}"
        raise Ambiguous(message, name, candidates)
    return runs[0]


def runs_named(view: View, name: str) -> list[Run]:
    """All that `find_run` has to choose among, up to 200. Raises NoSuchRun."""
    digests = list(dict.fromkeys(row.run for row in _named(view, name.strip())))
    runs = [run for digest in digests[:200] if (run := Run.find(view, digest))]
    if not runs:
        raise NoSuchRun(
            f"no run matches {name!r} {at_this_point(view)}",
            name,
            command_advice="`kledger runs WORD` searches",
        )
    span = digest_range(name)
    # A source's id means its latest state, but a digest means the very run.
    latest = [
        run for run in runs if (span and run.digest.startswith(span[0])) or not run.supersession
    ]
    return latest or runs


def _described(run: Run) -> str:
    value = format_quantity(run.row.value, run.row.unit)
    return " · ".join([run.row.title, value, run.row.source, short(run.digest)])


def _named(view: View, name: str) -> list[Ingest]:
    name = name.rpartition("/runs/")[2] if "://" in name else name
    rows = view.ingests("external_id IN (?, ?)", (name, f"submission/{name}"))
    source, _, external_id = name.partition(":")
    if external_id:
        rows += view.ingests("external_id = ? AND source = ?", (external_id, source))
    if span := digest_range(name):
        rows += view.ingests("run >= ? AND run < ?", span)
    if len(name) >= 8:
        rows += view.ingests("catalog_id >= ? AND catalog_id < ?", (name, name + "~"))
    return rows


def find_group(view: View, name: str) -> str:
    """By a prefix of its id or of its comparison key, or by a key that a source stated."""
    if not (span := digest_range(name)):
        raise BadInput(f"{name!r} is not the start of a group's id: give 4 hex digits or more")
    found = {str(group) for (group,) in view.query(_GROUPS_BETWEEN, span) if _counts(view, group)}
    if not found or len(span[0]) < len("sha256:") + 12:  # a longer prefix cannot fit both
        found |= {group for group in group_keys.groups_between(view, *span) if _counts(view, group)}
    if not found:
        raise NoSuchGroup(
            f"no group's key starts with {name!r} at tree size {view.size}",
            name,
            command_advice="`kledger rank RUN` finds a run's group",
        )
    if len(found) > 1:
        groups = {group: short(group) for group in sorted(found)[:_LISTED]}
        listed = ", ".join(map(short, groups))
        raise AmbiguousGroup(
            f"{name!r} is ambiguous; name one of the groups {listed}", name, groups
        )
    return found.pop()


def find_key(view: View, name: str) -> str:
    """A public key, by its name in the ledger, the start of its fingerprint, or itself."""
    named = [key for key in people.keys(view) if name in (key.name, key.key)]
    found = {key.key for key in named if key.revoked is None} or {key.key for key in named}
    prefix = "SHA256:" + name.removeprefix("SHA256:")
    if not found and len(prefix) >= 13:
        sql = "SELECT signer FROM entries WHERE entry < ? GROUP BY signer"
        known = {key for (key,) in view.query(sql, (view.size,))}
        known |= {key.key for key in people.keys(view)}
        found = {key for key in known if key == name or fingerprint(key).startswith(prefix)}
    if not found:
        raise NotFound(
            f"no key in this ledger matches {name!r}", command_advice="see `kledger key list`"
        )
    if len(found) > 1:
        keys = {each: each for each in sorted(map(fingerprint, found))}
        raise Ambiguous(f"{name!r} is ambiguous; name one of {', '.join(keys)}", name, keys)
    return found.pop()


def protocols_named(view: View, name: str) -> set[str]:
    """By a part of the title, or a prefix of the digest."""
    where = (
        "kind = 'BenchmarkProtocol' AND (instr(lower(title), lower(?)) OR digest BETWEEN ? AND ?)"
    )
    span = digest_range(name) or NO_DIGESTS
    return {row.digest for row in view.registrations(where, (name, *span))}


def operations_named(view: View, name: str) -> list[str]:
    where = "kind = 'OperationSpec' AND (title = ? OR instr(names, ?))"
    found = view.registrations(where, (name, orjson.dumps(name).decode()))
    return list(dict.fromkeys(row.digest for row in found))


def files_between(view: View, span: tuple[str, str]) -> set[str]:
    """The captured files whose digests lie in a `digest_range`."""
    captures = view.select_events("subject BETWEEN ? AND ? AND +type = ?", (*span, Type.CAPTURED))
    return {event.subject for event in captures}


def _counts(view: View, group_id: str) -> bool:
    """Whether the view has a run of the group."""
    if view.compromised:
        return bool(view.ingests_in(group_id))
    sql = "SELECT 1 FROM ingests WHERE grp = ? AND +entry < ? AND +observed < ? LIMIT 1"
    return bool(view.query(sql, (group_id, view.size, view.observed_limit)))
