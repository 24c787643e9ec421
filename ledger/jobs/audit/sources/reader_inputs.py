"""What a reader is handed when a file is read again: declarations, side files and problems."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from ledger.base.canonical import Json
from ledger.base.errors import BadInput
from ledger.jobs.audit.sources.attempts import Attempt, ReadingPlan
from ledger.jobs.audit.sources.citations import RowCitation
from ledger.jobs.audit.sources.files import FilesAtHand
from ledger.jobs.ingest.held import held_problems
from ledger.manifests.identity import Manifest
from ledger.sources import recorded
from ledger.sources.cited import CitedLibrary
from ledger.sources.items import Declared, Register
from ledger.sources.problems import Problems
from projections.model.view import View
from projections.queries.results import problem_manifests, registered_names


class ReaderInputs:
    def __init__(self, view: View, files: FilesAtHand) -> None:
        self._view, self._files = view, files
        self._records: dict[str, Declared | None] = {recorded.NOTHING_DECLARED_DIGEST: Declared()}
        self._held_problems = held_problems(view)

    def first_attempts(self, citations: list[RowCitation]) -> list[Attempt]:
        """As each ingest records. Where it records nothing, as if nothing had been declared."""
        sources = {citation.source for citation in citations}
        source = sources.pop() if len(sources) == 1 else None
        # Most ingests of a file were read alike, and share one `Declared`.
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

    def library(self, plan: ReadingPlan) -> CitedLibrary:
        """The files that the ingests name. A private definition's operation is public."""
        documents, operations = [], {}
        for digest in plan.side_files.values():
            if digest and (document := self._files.document(digest)):
                documents.append(document)
        for attempt in plan.attempts:
            benchmark = attempt.citation.benchmark
            if attempt.citation.definition_file and benchmark and benchmark not in operations:
                operation = self._operation_of(attempt.citation.workload)
                if operation and benchmark in operation.names:
                    operations[benchmark] = operation.manifest
        return CitedLibrary(documents, operations)

    def has_side_file(self, digest: str) -> bool:
        """Whether the auditor has this definition or solution."""
        return self._files.small(digest) is not None

    def problems(self, plan: ReadingPlan) -> Problems:
        """All that the ledger holds, unless the plan allows only those of its own runs."""
        if plan.only_problems:
            problems = Problems(self._cited(plan))
        else:
            problems = self._held_problems.afresh()
        for workload in plan.workloads.values():
            if workload and (operation := self._operation_of(workload)):
                problems.learn(operation)
                problems.learn(Register(Manifest(workload, self._manifest(workload))))
        return problems

    def _cited(self, plan: ReadingPlan) -> Iterator[Register]:
        """Of the ledger's problems and models, those that the plan's runs rest on."""
        cited = {each.citation.workload for each in plan.attempts}
        cited.update(plan.only_problems.values())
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
        operation = self._view.registration(digest)
        if not operation or operation.kind != "OperationSpec":
            return None
        names = registered_names(self._view, digest)
        return Register(Manifest(digest, self._manifest(digest)), names)

    def _manifest(self, digest: str) -> Json:
        return self._view.manifest(digest) or {}
