"""Reruns from files other than traces: tables, manifests, and whatever else gives runs.

Such a file is read as an ingest would read it. A row repeats a run if it gives the same
implementation, workload, protocol, environment and metric.
"""

from collections import Counter
from collections.abc import Iterator
from functools import cache, partial

from ledger.base.canonical import Json
from ledger.base.errors import BadInput
from ledger.jobs.ingest.held import held_problems
from ledger.jobs.rerun.matching import (
    Match,
    first_difference,
    groups_for,
    likeness,
    with_implementation,
)
from ledger.manifests.identity import NO_METRIC, names_code, parts_of, primary_of
from ledger.sources import formats
from ledger.sources.inputs import Input
from ledger.sources.items import Declared, Invalid, Notice, Result, Skipped
from ledger.sources.library import Library
from ledger.sources.problems import Problems
from projections.model.run import Run
from projections.model.setup import spec_of
from projections.model.view import View
from projections.queries import rivals
from projections.tables.columns import Ingest


class ResultFiles:
    def __init__(self, view: View | None, declared: Declared, library: Library) -> None:
        self._declared, self._library = declared, library
        self._problems = held_problems(view) if view else Problems()
        self.notices: list[str] = []

    def results(self, file: Input) -> Iterator[tuple[str, Result]]:
        """Raises BadInput at the first invalid row. A folder's other files are passed over."""
        skipped = Counter[str]()
        items = formats.read_given(file, self._declared, self._library, self._problems)
        try:
            for place, item in items:
                if isinstance(item, Invalid):
                    raise BadInput(": ".join(filter(None, (place, item.cause))))
                if isinstance(item, Notice):
                    self.notices.append(f"{file.label}: {item.text}")
                elif isinstance(item, Skipped):
                    skipped[item.reason] += 1
                elif isinstance(item, Result):
                    if reason := _why_no_rerun(item):
                        skipped[reason] += 1
                    else:
                        yield place, item
        except formats.PassedOver:
            return
        except BadInput as error:
            raise BadInput(f"{file.label}: {error}") from None
        self.notices += [f"{file.label}: {n:,} skipped: {why}" for why, n in skipped.items()]


def _why_no_rerun(result: Result) -> str | None:
    if result.manifest.kind != "BenchmarkRun":
        return "serving runs, which cannot be reruns"
    if result.submitted:
        return "submitted runs, which are their author's claims; `ingest` takes them"
    if result.disqualified or result.retracted:
        return "results that were disqualified or retracted"
    return result.only_to_correct


class ResultMatcher:
    def __init__(self, view: View) -> None:
        self._view = view
        self._of_workload = cache(partial(rivals.of_workload, view))
        self._without_code = cache(self._spec_without_code)
        self._of_benchmark = cache(partial(rivals.of_benchmark, view))

    def matches(self, result: Result) -> list[Match]:
        """A run that an earlier release misread is repeated by the same misreading."""
        for reading in filter(None, (result, result.former)):
            rows = self._same_conditions(reading)
            runs = (Run.find(self._view, digest) for digest in dict.fromkeys(r.run for r in rows))
            if standing := [run for run in runs if run and not run.supersession]:
                by_source = has_code(reading)
                return [
                    Match(run, reading.manifest, "source" if by_source else "name")
                    for run in standing
                ]
        return self._by_revision(result)

    def _by_revision(self, result: Result) -> list[Match]:
        """A file with no code can still name a revision whose code the ledger knows, such as a
        submission to a board. Their implementations are then equal but for that code."""
        parts, primary = parts_of(result.manifest.spec), primary_of(result.manifest.spec)
        own = next(
            (p.manifest for p in result.parts if p.manifest.digest == parts["implementation"]), None
        )
        if not own or "source" in own.spec:
            return []
        found = {}
        for row in self._of_workload(parts["workload"]):
            same_metric = not primary or row.metric in (NO_METRIC, primary.label)
            if not same_metric or row.parts != parts | {"implementation": row.implementation}:
                continue
            if self._without_code(row.implementation) != own.spec:
                continue
            if (run := Run.find(self._view, row.run)) and not run.supersession:
                found[row.run] = Match(
                    run, with_implementation(result.manifest, row.implementation), "name"
                )
        return list(found.values())

    def _spec_without_code(self, implementation: str) -> Json:
        spec = spec_of(self._view, implementation)
        return {name: value for name, value in spec.items() if name != "source"}

    def nearest(self, result: Result) -> tuple[str | None, str]:
        """The run that is most like the result, and the first field in which they differ."""
        spec = result.manifest.spec
        benchmark = spec.get("sourceNative", {}).get("benchmark")
        rows = self._of_workload(spec["workloadDigest"]) or self._of_benchmark(benchmark or "")
        if not rows:
            return None, f"the ledger has no run of {benchmark or 'this workload'}"
        row = max(rows, key=partial(likeness, result))
        if difference := first_difference(self._view, result, row):
            if "harness.name" in difference and result.parser.startswith("table/"):
                difference += "; a table's harness is its --source, unless the mapping names one"
            return row.run, difference
        primary = primary_of(spec)
        if primary and row.metric not in (NO_METRIC, primary.label):
            return row.run, f"metric differs: {row.metric} there, {primary.label} here"
        return row.run, "that run is superseded; rerun its successor"

    def _same_conditions(self, result: Result) -> list[Ingest]:
        spec = result.manifest.spec
        primary = primary_of(spec)
        if primary:
            rows = rivals.of_solution(
                self._view, groups_for(spec), spec["implementationDigest"], None
            )
            return [row for row in rows if row.metric in (NO_METRIC, primary.label)]
        # A failure has no metric, so it speaks of the run whatever that measured.
        rows = self._of_workload(spec["workloadDigest"])
        return [row for row in rows if row.parts == parts_of(spec)]


def has_code(result: Result) -> bool:
    """Whether the file itself held the code. A name or stated digest does not show what ran."""
    digest = result.manifest.spec["implementationDigest"]
    own = [part.manifest for part in result.parts if part.manifest.digest == digest]
    came_with_it = any(file.kind == "solution" for file in result.files)
    return came_with_it and not result.provisional and any(names_code(each.spec) for each in own)
