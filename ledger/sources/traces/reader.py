"""Reading trace lines, each with the definition and solution that it names."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ledger.base.canonical import Json
from ledger.base.errors import BadInput
from ledger.base.model import validated
from ledger.manifests import gpus
from ledger.manifests.identity import Manifest
from ledger.sources import definitions
from ledger.sources.definition_files import ONLY_A_WORKLOAD
from ledger.sources.definitions import Definition, Solution, file_of
from ledger.sources.inputs import Input
from ledger.sources.items import Declared, File, Item, Notice
from ledger.sources.library import Library
from ledger.sources.reading import Reading
from ledger.sources.traces.lines import FLASHINFER, SOL, Trace, TraceLine
from ledger.sources.traces.manifests import gpu_of, result_of
from ledger.sources.values import tidy

_SOL_FIELDS = re.compile(r'"(tolerance|has_nan)"\s*:')


def is_trace(document: Json) -> bool:
    return "definition" in document and isinstance(document.get("workload"), dict)


def read(document: Json, reading: Reading) -> Iterator[Item]:
    return reading.once(_reader).read(document)


def _reader(reading: Reading) -> "TraceReader":
    return TraceReader(reading.file, reading.library, reading.declared)


def _harness_of(document: Json) -> str | None:
    """Only SOL-ExecBench writes these fields, though not on every line."""
    match document:
        case {"workload": {"tolerance": _}} | {"evaluation": {"correctness": {"has_nan": _}}}:
            return SOL
    return None


class _FoundSolution(NamedTuple):
    solution: Solution | None = None
    former: Solution | None = None
    unread: tuple[str, ...] = ()


class TraceReader:
    def __init__(self, file: Input, library: Library, declared: Declared) -> None:
        self._library, self._declared = library, declared
        self._harness = SOL if _SOL_FIELDS.search(file.head) else FLASHINFER
        # A pipe has a label in place of its path, and its neighbours are in the current folder.
        self._near = file.path.parent if file.label == str(file.path) else Path()
        self._definition = lru_cache(maxsize=256)(self._find_definition)
        self._solution = lru_cache(maxsize=256)(self._find_solution)

    def trace(self, document: Json) -> Trace | None:
        """None for a line that only declares a workload."""
        if document.get("evaluation") in (None, {}):  # older trace sets write the latter
            return None
        line = validated(TraceLine, document)
        harness = self._declared.harness or _harness_of(document) or self._harness
        operation, file = self._definition(line.definition, harness)
        solution, former, unread = self._solution(line.definition, line.solution)
        return Trace(line, document["workload"], harness, operation, file, solution, former, unread)

    def read(self, document: Json) -> Iterator[Item]:
        if not (trace := self.trace(document)):
            yield ONLY_A_WORKLOAD
            return
        result = result_of(trace, self._declared)
        if _harness_of(document) not in (None, trace.harness):
            result.overruled = (
                f"the harness was declared as {trace.harness}, but this line was written by {SOL}"
            )
        if not trace.operation:
            yield Notice(
                f"no definition of {trace.line.definition} was found, so these runs cannot be "
                "ranked with runs whose operation is known; give it with --definition"
            )
        if not trace.solution:
            yield Notice(
                "a solution's source was not found, so only its name is known; give it with "
                "--solution"
            )
        yield from map(Notice, trace.notices())
        if not gpus.names_a_model(gpu := gpu_of(trace.line, self._declared)):
            yield Notice(f"{gpu!r} names no model; give the GPU's real name with --gpu")
        if self._declared.gpu and gpu != tidy(self._declared.gpu):
            yield Notice(f"lines that name {gpu!r} keep that name, since --gpu is another model")
        if result.manifest.spec["status"] == "passed" and "timing" not in result.manifest.spec:
            yield Notice("a run passed with a placeholder for its latency; it is kept, unranked")
        yield result

    def _find_definition(self, name: str, harness: str) -> tuple[Manifest | None, File | None]:
        if not (found := self._library.definition(name, self._near)):
            return self._library.operation(name), None
        try:
            given = validated(Definition, found.document)
            operation = definitions.operation_of(given, pin_reference=harness == SOL)
            return operation, file_of("definition", f"{name}.json", found.document)
        except BadInput as error:
            raise BadInput(f"its definition, {found.label}: {error}") from None

    def _find_solution(self, definition: str, name: str) -> _FoundSolution:
        if not (found := self._library.solution(definition, name, self._near)):
            return _FoundSolution()
        try:
            solution = definitions.solution_of(found.document)
        except BadInput as error:
            raise BadInput(f"its solution, {found.label}: {error}") from None
        former = None
        if found.as_written != found.document:
            with suppress(BadInput):  # release 1.0 refused a source with no `content` at all
                former = definitions.solution_of(found.as_written)
        return _FoundSolution(solution, former, found.unread)
