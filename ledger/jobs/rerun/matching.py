"""Finding the runs that a traced measurement repeats, or the nearest run and how it differs."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Literal, NamedTuple

from ledger.base.canonical import Json
from ledger.base.errors import BadInput
from ledger.manifests.identity import Manifest, group_of, names_code, parts_of
from ledger.manifests.kinds import parse_manifest
from ledger.sources.items import Declared, Result
from ledger.sources.traces.lines import Trace
from ledger.sources.traces.manifests import result_of
from projections.model.run import Run
from projections.model.setup import spec_of
from projections.model.view import View
from projections.queries import rivals
from projections.queries.compare import part_difference
from projections.queries.conditions import declarations
from projections.queries.lookup import operations_named
from projections.tables.columns import Ingest

_PARTS = ("workload", "protocol", "environment", "implementation")  # the most telling first


class Match(NamedTuple):
    run: Run
    manifest: Manifest  # the rerun's own
    by: Literal["source", "name"]


class TraceMatcher:
    def __init__(self, view: View, declared: Declared) -> None:
        self._view, self._declared = view, declared
        self._operations = cache(partial(operations_named, view))
        self._of_benchmark = cache(partial(rivals.of_benchmark, view))

    def matches(self, trace: Trace) -> list[Match]:
        """By source where both sides have it; by name only where one side has nothing else."""
        found: dict[str, Match] = {}
        for result in self._readings(trace):
            spec = result.manifest.spec
            for row in self._same_conditions(result):
                same = row.implementation == spec["implementationDigest"]
                run = Run.find(self._view, row.run)
                if not run or run.supersession:
                    continue
                has_its_name = row.solution == result.solution
                if same or (has_its_name and not self._other_source(row, result)):
                    by_source = same and trace.has_code and trace.operation
                    manifest = with_implementation(result.manifest, row.implementation)
                    match = Match(run, manifest, "source" if by_source else "name")
                    found.setdefault(row.run, match)
        return list(found.values())

    def nearest(self, trace: Trace) -> tuple[str | None, str]:
        """The run that is most like the trace, and the first field in which they differ."""
        readings = list(self._readings(trace))
        candidates = [
            (r, row) for r in readings for row in self._of_benchmark(trace.line.definition)
        ]
        if not candidates:
            return None, f"the ledger has no run of {trace.line.definition}"
        result, row = max(candidates, key=lambda pair: likeness(*pair))
        difference = first_difference(self._view, result, row)
        return row.run, difference or "that run is superseded; rerun its successor"

    def _readings(self, trace: Trace) -> Iterator[Result]:
        """With no definition at hand, each operation that the ledger knows by that name."""
        for digest in () if trace.operation else self._operations(trace.line.definition):
            try:
                operation = Manifest(digest, self._view.manifest(digest) or {})
                yield result_of(replace(trace, operation=operation), self._declared)
            except BadInput:
                continue
        yield result_of(trace, self._declared)

    def _same_conditions(self, result: Result) -> list[Ingest]:
        spec = result.manifest.spec
        groups = groups_for(spec)
        return rivals.of_solution(self._view, groups, spec["implementationDigest"], result.solution)

    def _other_source(self, row: Ingest, result: Result) -> bool:
        """Whether both sides know their code, and it is not the same."""
        theirs = spec_of(self._view, row.implementation)
        ours = next((p.manifest.spec for p in result.parts if "callable" in p.manifest.spec), {})
        if "source" not in theirs or "source" not in ours:
            return not row.provisional and not result.provisional and not theirs
        if not (names_code(theirs) and names_code(ours)):
            return False
        former = result.former and result.former.manifest.spec["implementationDigest"]
        if row.implementation == former:  # the run was ingested without its side files
            return False
        both_whole = not row.provisional and not result.provisional
        if both_whole and "treeDigest" in theirs["projectRevision"]:
            return True
        return bool(theirs["source"]["contentDigest"] != ours["source"]["contentDigest"])


def groups_for(spec: Json) -> list[str]:
    """The groups that may hold the run which a measurement repeats. A run that failed has no
    metric, and so a group of its own; so has a failed rerun."""
    bare = {
        field: value for field, value in spec.items() if field not in ("timing", "measurements")
    }
    timed = [
        bare | {"timing": {"primaryStatistic": kind, "latencyNs": {kind: 1}}}
        for kind in ("mean", "median")
    ]
    return [group_of(each) for each in (spec, bare, *timed)]


def first_difference(view: View, result: Result, row: Ingest) -> str | None:
    """None if they have the same solution and the same four parts."""
    parts = parts_of(result.manifest.spec)
    at_hand = {part.manifest.digest: part.manifest.document for part in result.parts}
    if result.solution and row.solution != result.solution:
        return f"solution differs: {row.solution!r} there, {result.solution!r} here"
    for part in _PARTS:
        if row.parts.get(part) != parts[part]:
            found = part_difference(view, part, [row.parts.get(part), parts[part]], at_hand)
            there, here = (json.dumps(value, ensure_ascii=False)[:80] for value in found.values)
            options = declarations(view.manifest(row.protocol)) if part == "protocol" else []
            hint = f"; if it is so, declare {' '.join(options)}" if options else ""
            return f"{found.field} differs: {there} there, {here} here{hint}"
    return None


def with_implementation(manifest: Manifest, implementation: str) -> Manifest:
    spec = manifest.spec | {"implementationDigest": implementation}
    return parse_manifest(manifest.document | {"spec": spec})


def likeness(result: Result, row: Ingest) -> tuple[bool, ...]:
    """A key by which the run that is most like the result sorts last."""
    parts = parts_of(result.manifest.spec)
    return row.solution == result.solution, *(row.parts.get(part) == parts[part] for part in _PARTS)
