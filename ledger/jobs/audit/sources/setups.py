"""How to read a file again so that a row comes out as it did for its ingest.

One file may have been ingested several times: with other declarations, or with other definitions
and solutions beside it. Ingests that were read alike are gathered, and share one reading.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import orjson

from ledger.base.canonical import Json
from ledger.base.errors import BadInput
from ledger.jobs.audit.sources.citations import Citation
from ledger.jobs.audit.sources.files import Files
from ledger.jobs.ingest.held import held_problems
from ledger.manifests.identity import Manifest
from ledger.sources import recorded
from ledger.sources.cited import CitedLibrary
from ledger.sources.items import Declared, Register
from ledger.sources.problems import Problems
from projections.model.view import View
from projections.queries.results import problem_manifests

_Name = tuple[str | None, ...]


class Attempt(NamedTuple):
    """One way to read a citation's row."""

    citation: Citation
    declared: Declared
    is_recorded: bool  # whether the ingest says so itself; otherwise `declared` is a guess
    # Whether to hold the reader to the run's own problem. The ledger may know several by one name.
    with_problem: bool = False
    # The run's operation or model, if the reader is to be handed no others. The ledger may have
    # gained one of the row's name since, and the row would then give another run than it did.
    only: str | None = None


@dataclass
class Setup:
    """One reading of a file, and the attempts that it serves."""

    declared: Declared
    attempts: list[Attempt] = field(default_factory=list)
    named: dict[_Name, str | None] = field(default_factory=dict)  # companions and problems
    only: dict[str | None, str] = field(default_factory=dict)  # `Attempt.only`, by benchmark

    def takes(self, attempt: Attempt) -> bool:
        """Add the attempt, unless it needs other declarations or another file of one name."""
        needed = dict(attempt.citation.companions)
        [(_, benchmark), _] = attempt.citation.companions[0]
        if attempt.with_problem:
            needed["problem", benchmark] = attempt.citation.workload
        if attempt.declared != self.declared:
            return False
        if any(self.named.get(name, digest) != digest for name, digest in needed.items()):
            return False
        if self.attempts and bool(attempt.only) != bool(self.only):
            return False
        if attempt.only and self.only.setdefault(benchmark, attempt.only) != attempt.only:
            return False
        self.named |= needed
        self.attempts.append(attempt)
        return True


class Setups:
    def __init__(self, view: View, files: Files) -> None:
        self._view, self._files = view, files
        self._records: dict[str, Declared | None] = {recorded.NOTHING_DECLARED_DIGEST: Declared()}
        self._held_problems = held_problems(view)

    def first_attempts(self, citations: list[Citation]) -> list[Attempt]:
        """As each ingest records. Where it records nothing, as if nothing had been declared."""
        sources = {citation.source for citation in citations}
        source = sources.pop() if len(sources) == 1 else None
        kinds: dict[tuple[str | None, bool, bool], tuple[Declared, bool]] = {}
        attempts = []
        for citation in citations:
            kind = citation.declared, citation.names_a_table, citation.names_a_submission
            if kind not in kinds:
                record = self._recorded(citation.declared)
                declared = replace(record or Declared(), source=source)
                if citation.names_a_table:  # a later release may have a reader for this very file
                    declared = replace(declared, format="table")
                if citation.names_a_submission:  # what it records is for the files inside
                    declared = replace(declared, format="submission", encoding=None)
                kinds[kind] = declared, record is not None
            attempts.append(Attempt(citation, *kinds[kind]))
        return attempts

    def library(self, setup: Setup) -> CitedLibrary:
        """The files that the ingests name. A private definition's operation is public."""
        documents, operations = [], {}
        for name, digest in setup.named.items():
            if name[0] != "problem" and digest and (document := self._files.document(digest)):
                documents.append(document)
        for attempt in setup.attempts:
            (_, benchmark), definition = attempt.citation.companions[0]
            if definition and benchmark and benchmark not in operations:
                operation = self._operation_of(attempt.citation.workload)
                if operation and benchmark in operation.names:
                    operations[benchmark] = operation.manifest
        return CitedLibrary(documents, operations)

    def has(self, digest: str) -> bool:
        """Whether the auditor has this definition or solution."""
        return self._files.small(digest) is not None

    def problems(self, setup: Setup) -> Problems:
        problems = Problems(self._cited(setup)) if setup.only else self._held_problems.afresh()
        for name, workload in setup.named.items():
            if name[0] == "problem" and workload and (operation := self._operation_of(workload)):
                problems.learn(operation)
                problems.learn(Register(Manifest(workload, self._manifest(workload))))
        return problems

    def _cited(self, setup: Setup) -> Iterator[Register]:
        """Of the ledger's problems and models, those that the setup's runs rest on."""
        cited = {*setup.only.values(), *(each.citation.workload for each in setup.attempts)}
        for item in self._held:
            if {item.manifest.digest, item.manifest.spec.get("operationSpecDigest")} & cited:
                yield item

    @cached_property
    def _held(self) -> list[Register]:
        return [Register(*each) for each in problem_manifests(self._view)]

    def _recorded(self, digest: str | None) -> Declared | None:
        """None also if the record was erased, withheld or never captured, or makes no sense."""
        if digest is None:
            return None
        if digest not in self._records:
            try:
                record = self._files.small(digest)
                self._records[digest] = recorded.declared_in(record) if record else None
            except BadInput:
                self._records[digest] = None
        return self._records[digest]

    def _operation_of(self, workload: str) -> Register | None:
        """With every name under which it was registered."""
        registration = self._view.registration(workload)
        if not registration or not (digest := registration.operation):
            return None
        rows = self._view.registrations("digest = ? AND +kind = 'OperationSpec'", (digest,))
        names = tuple(name for row in rows for name in (row.title, *orjson.loads(row.names)))
        return Register(Manifest(digest, self._manifest(digest)), names) if rows else None

    def _manifest(self, digest: str) -> Json:
        return self._view.manifest(digest) or {}


def gathered(attempts: Iterable[Attempt], most: int) -> tuple[list[Setup], list[Attempt]]:
    """At most `most` readings, and the attempts for which those were not enough."""
    setups: list[Setup] = []
    left = []
    for attempt in attempts:
        if not any(setup.takes(attempt) for setup in _with_one_more(setups, attempt, most)):
            left.append(attempt)
    return setups, left


def _with_one_more(setups: list[Setup], attempt: Attempt, most: int) -> Iterator[Setup]:
    yield from setups
    if len(setups) < most:
        setups.append(Setup(attempt.declared))
        yield setups[-1]
