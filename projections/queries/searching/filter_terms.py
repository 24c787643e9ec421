"""The terms that the named filters make."""

from collections.abc import Callable, Iterator
from typing import get_args

from ledger.base.errors import BadInput
from ledger.events.types import Type
from ledger.manifests.tokens import as_written, distinct_token
from projections.answers import QueryTerm
from projections.model import subjects
from projections.model.evidence import LEVELS
from projections.model.run import Run
from projections.model.view import View
from projections.queries.filters import Filters, axes_in
from projections.queries.lookup import NO_DIGESTS, digest_range, find_group
from projections.queries.searching import traits, vocabulary
from projections.queries.searching.finder import Finder
from projections.queries.searching.phrases import tokens
from projections.queries.searching.term import Criterion, Term, column_among, column_between, either
from projections.tables.columns import Ingest, Registration

_STATES = ("failed", "eligible", "retracted", "superseded", "barred")
_NEED_A_RERUN = ("verified", "replicated", "contested")
_MOST_AXES = 32


def terms_of(view: View, filters: Filters) -> Iterator[Term]:
    """Of every filter but the words. Raises BadInput."""
    for name, given in filters.as_texts().items():
        if name in ("words", "axis"):
            continue
        if not given.strip():
            raise BadInput(f"the filter {name} is empty")
        value = given if name == "entrant" else given.strip()
        if name == "dtype":
            value = vocabulary.dtype_named(value) or value
        reading = QueryTerm(kind=name, value=value, typed=given, filter=name)
        yield Term(reading, criterion_of(view, name, value))
    axes = [pair for text in filters.axis or () for pair in axes_in(text)]
    if len(axes) > _MOST_AXES:
        raise BadInput(f"axis: a search takes at most {_MOST_AXES}")
    for name, size in axes:
        yield axis_term(view, name, size, typed=f"{name}={size}", filter="axis")


def criterion_of(view: View, filter: str, value: str) -> Criterion:
    return _CRITERIA[filter](view, value)


def whole_operation(view: View, name: str) -> Criterion | None:
    """The runs of the operation that has just this name. None if no run's operation has it."""
    condition = subjects.of_operation(name)

    def holds(row: Ingest) -> bool:
        return subjects.operation_name(view, row) == name

    sql = f"SELECT * FROM ingests WHERE ({condition.sql}) AND +entry < ?"
    rows = map(Ingest._make, view.db.stream(sql, (*condition.parameters, view.size)))
    if not any(map(holds, rows)):
        return None
    return Criterion(holds, lambda finder: finder.ingests(condition.sql, *condition.parameters))


def axis_term(view: View, name: str, size: int, *, typed: str, filter: str) -> Term:
    if name.endswith(("<", ">", "!")):
        raise BadInput(f"{name}={size}: an axis takes one size, not a range")
    value = f"{as_written(distinct_token(name))}={size}"
    reading = QueryTerm(kind="axis", value=value, typed=typed, filter=filter)
    shortened = filter == "words" and len(name) > 2  # `k` is not short for `top_k`
    return Term(reading, traits.axis(view, name, size, shortened=shortened))


def _kind(view: View, kind: str) -> Criterion:
    if kind == "kernel":
        return Criterion(lambda row: not row.serving)
    return Criterion(lambda row: row.serving, lambda finder: finder.ingests("model > ''"))


def _source(view: View, name: str) -> Criterion:
    """By its id, or by the name that pages print."""
    slugs = {name.lower()}
    if not view.standard.as_release_1_0:
        slugs |= {
            slug for slug, printed in view.source_names.items() if printed.lower() == name.lower()
        }
    return column_among("source", slugs)


def _gpu(view: View, name: str) -> Criterion:
    architecture = vocabulary.architecture_named(name)
    if architecture and not view.standard.as_release_1_0:
        return either(traits.gpu(view, name), traits.architecture(view, architecture))
    return traits.gpu(view, name)


def _entrant(view: View, name: str) -> Criterion:
    condition = subjects.of_entrant(name)
    return Criterion(
        holds=lambda row: subjects.entrant(view.ingests_of(row.run) or [row]) == name,
        find=lambda finder: finder.of_same_runs(condition.sql, *condition.parameters),
    )


def _part_of(column: str, name: str) -> Criterion:
    def find(finder: Finder) -> set[int]:
        likely = finder.perhaps_containing("ingests", column, name)
        return finder.ingests(f"{likely} AND instr(lower({column}), lower(?))", name)

    return Criterion(
        lambda row: _lower(name) in _lower(getattr(row, column) or ""), find, scans=True
    )


def _lower(text: str) -> bytes:
    """As SQLite's `lower`, which changes only ASCII."""
    return text.encode(errors="replace").lower()


def _manifest(
    kinds: tuple[str, ...], name: str, of: Callable[[Ingest], Registration | None]
) -> Criterion:
    """By a part of its title or names, or the start of its digest."""
    low, high = digest_range(name) or NO_DIGESTS

    def holds(row: Ingest) -> bool:
        if not (found := of(row)) or found.kind not in kinds:
            return False
        is_named = any(_lower(name) in _lower(text) for text in (found.title, found.names))
        return is_named or low <= found.digest <= high

    def find(finder: Finder) -> set[int]:
        of_kind = f"kind IN ({', '.join('?' * len(kinds))})"
        likely = finder.perhaps_containing("manifests", "title names", name)
        named = "instr(lower(title), lower(?)) OR instr(lower(names), lower(?))"
        by_name = finder.of_manifests(f"{likely} AND {of_kind} AND ({named})", *kinds, name, name)
        by_digest = finder.of_manifests(f"digest BETWEEN ? AND ? AND +{of_kind}", low, high, *kinds)
        return by_name | by_digest

    return Criterion(holds, find, scans=True)


def _operation(view: View, name: str) -> Criterion:
    kinds = ("OperationSpec", "ModelRevision")
    named = _manifest(kinds, name, lambda row: subjects.operation(view, row))
    return either(_part_of("benchmark", name), named)


def _implementation(view: View, name: str) -> Criterion:
    kinds = ("ImplementationRevision", "ServingConfiguration")
    named = _manifest(kinds, name, lambda row: view.registration(row.implementation))
    by_digest = column_between("implementation", digest_range(name))
    return either(column_among("solution", {name}, scans=True), by_digest, named)


def _protocol(view: View, name: str) -> Criterion:
    by_digest = column_between("protocol", digest_range(name), scans=True)
    where = "kind = 'BenchmarkProtocol' AND instr(lower(title || names), lower(?))"
    named = {each.digest for each in view.registrations(where, (name,))}
    return either(column_among("protocol", named, scans=True), by_digest)


def _file(view: View, name: str) -> Criterion:
    where = "type = ? AND subject IS NOT NULL AND json_extract(body, '$.name') = ?"
    captures = view.select_events(where, (Type.CAPTURED, name.rpartition("/")[2]), voided=True)
    named = column_among("file", {event.subject for event in captures}, scans=True)
    return either(named, column_between("file", digest_range(name), scans=True))


def _of_evidence(view: View, word: str, holds: Callable[[Run], bool]) -> Criterion:
    if word not in _NEED_A_RERUN:
        return Criterion(holds_for_run=holds)
    reruns = f"subject = run AND type = '{Type.RERUN}' AND +entries.entry < {view.size}"
    return Criterion(
        find=lambda finder: finder.of_subjects(Type.RERUN),
        holds_for_run=holds,
        sieve=f"EXISTS (SELECT 1 FROM entries WHERE {reruns})",
    )


def _min_level(view: View, level: str) -> Criterion:
    enough = LEVELS[LEVELS.index(level) :]
    return _of_evidence(view, level, lambda run: run.level in enough)


def _status(view: View, given: str) -> Criterion:
    from ledger.manifests.run import Status

    status, known = given.lower(), (*get_args(Status), "valid", "invalid", *_STATES)
    if status not in known:
        raise BadInput(f"status: expected one of {', '.join(known)}; found {given!r}")
    if status not in _STATES:
        return Criterion(lambda row: row.status == status)

    def holds(run: Run) -> object:
        states = (not run.passed, not run.reasons, run.retraction, run.supersession, run.bars)
        return states[_STATES.index(status)]

    return Criterion(holds_for_run=holds)


def _with_source(view: View, _: str) -> Criterion:
    return Criterion(lambda row: (found := view.registration(row.implementation)) and found.sourced)


def _in_words(filter: str, name: str) -> str:
    if not tokens(name):
        raise BadInput(f"{filter}: expected a name; found {name!r}")
    return name


_CRITERIA: dict[str, Callable[[View, str], Criterion]] = {
    "kind": _kind,
    "source": _source,
    "gpu": _gpu,
    "operation": _operation,
    "project": lambda view, name: _part_of("project", name),
    "entrant": _entrant,
    "submission": lambda view, name: column_among("external_id", {name, f"submission/{name}"}),
    "implementation": _implementation,
    "protocol": _protocol,
    "file": _file,
    "group": lambda view, name: column_among("grp", {find_group(view, name)}),
    "level": lambda view, level: _of_evidence(view, level, lambda run: run.level == level),
    "min_level": _min_level,
    "flag": lambda view, flag: _of_evidence(view, flag, lambda run: flag in run.flags),
    "status": _status,
    "dtype": lambda view, name: traits.dtype(view, _in_words("dtype", name)),
    "license": lambda view, name: traits.of_implementation(
        view, "license", _in_words("license", name)
    ),
    "with_source": _with_source,
}
