"""Holding a submission against this ledger. Its reader has checked all that needs no ledger."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from ledger.base.canonical import short
from ledger.base.errors import BadInput, NotAllowed
from ledger.manifests.identity import Manifest
from ledger.rules import marks
from ledger.rules.facts import Facts
from ledger.signing.public import fingerprint
from ledger.sources.gpumode.boards import Boards
from ledger.sources.items import Located, Register, Result, Submitted
from ledger.sources.problems import Problems, names_of
from projections.model.view import View
from projections.queries.results import registered_names, same_figures_elsewhere
from projections.tables.columns import Ingest


class Submissions:
    def __init__(self, view: View, ledger_id: str, problems: Problems) -> None:
        """`problems` are the ledger's, and those that the other files of this ingest define."""
        self._view, self._ledger_id, self._problems = view, ledger_id, problems
        self._boards = Boards(problems)
        # A problem is an operation and a suite, which two submissions may bring separately. The
        # view shows neither until this ingest is committed, so those let through are noted here.
        self._new_operations: dict[str, str] = {}  # their titles, by digest
        self._with_new_suite: set[str] = set()  # the digests of operations

    def admitted(self, located: Iterable[Located], facts: Facts) -> Iterator[Located]:
        """A file's items. If it is a submission that is refused, raises before any run."""
        checked = None
        for place, item in located:
            if isinstance(item, Result) and item.submitted and item.submitted is not checked:
                self._check(checked := item.submitted, item, facts)
            yield place, item

    def _check(self, submitted: Submitted, first: Result, facts: Facts) -> None:
        author = submitted.author
        if submitted.odd_runs:
            raise BadInput(
                "the submission's files do not give the runs that its author signed for, such as "
                f"{short(min(submitted.odd_runs))}; ask for one made with this release"
            )
        if cause := author.denies(self._ledger_id, author.source, first.manifest.digest):
            raise BadInput(f"the submission is refused: {cause}")
        if entry := facts.key(author.key).revoked:
            raise BadInput(
                f"its author's key {fingerprint(author.key)} was revoked in entry {entry}"
            )
        if entry := self._view.erasure(submitted.blob[0]):
            raise BadInput(f"this submission was erased in entry {entry}")

    def new_parts(self, result: Result) -> list[Register]:
        """Those that the ledger lacks. They get no further names for readers to find them by."""
        parts = [part.manifest for part in result.parts]
        new = [each for each in parts if not self._view.registration(each.digest)]
        for manifest in new:
            if name := self._taken_name(manifest, parts):
                raise BadInput(
                    f"it gives a new definition of {name!r}, which would change how other sources' "
                    "files are read. Give it another name, or submit again with --ledger"
                )
            if manifest.kind == "OperationSpec":
                self._new_operations[manifest.digest] = manifest.title
            elif manifest.kind == "WorkloadSuite":
                self._with_new_suite.add(manifest.spec["operationSpecDigest"])
        return [Register(manifest) for manifest in new]

    def _taken_name(self, manifest: Manifest, parts: list[Manifest]) -> str | None:
        """Boards and serving results name a problem or model, and the ledger supplies it. A second
        of the same name would make those rows ambiguous, or take the first one's place."""
        problems, kind = self._problems, manifest.kind
        if self._is_defined_already(manifest):
            return None
        if kind in ("ModelRevision", "ServingWorkload"):
            own = names_of(Register(manifest))
            return next((name for name in own if problems.manifests(kind, name)), None)
        if kind == "ImplementationRevision":
            return manifest.title if self._boards.would_move(manifest.title) else None
        names: list[str] = []
        if kind == "WorkloadSuite":
            names += self._names_of(manifest.spec["operationSpecDigest"], parts)
        elif kind == "OperationSpec" and self._has_suite(manifest.digest):
            names.append(manifest.title)
        return next((name for name in names if problems.named(name)), None)

    def _is_defined_already(self, manifest: Manifest) -> bool:
        """Whether an earlier file of this ingest, not itself a submission, has this manifest."""
        if manifest.kind == "WorkloadSuite":
            known = self._problems.suites(manifest.spec["operationSpecDigest"])
        else:
            known = self._problems.manifests(manifest.kind, manifest.title)
        return any(each.digest == manifest.digest for each in known)

    def _has_suite(self, operation: str) -> bool:
        return operation in self._with_new_suite or bool(self._problems.suites(operation))

    def _names_of(self, operation: str, parts: list[Manifest]) -> Iterator[str]:
        yield from registered_names(self._view, operation)
        if operation in self._new_operations:
            yield self._new_operations[operation]
        yield from (part.title for part in parts if part.digest == operation)
        problems = self._problems
        if problems.suites(operation) and not self._view.registration(operation):
            # An earlier file of this ingest may define it. Those are found only by name.
            for name in problems.names("OperationSpec"):
                if any(each.operation.digest == operation for each in problems.named(name)):
                    yield name

    def doubts(self, row: Ingest) -> Iterator[str]:
        """Another time makes another run of the same measurement, so only a person can tell."""
        for other in same_figures_elsewhere(self._view, row)[:1]:
            yield (
                f"run {short(row.run)} has exactly the same figures as {short(other.run)} from "
                f"{other.source}; check that it was not copied"
            )


def held_from(facts: Facts, run: str) -> str | None:
    """The source that first brought the run, or `a runner` if it came as a rerun."""
    held = facts.marks(run)
    if marks.counts(held):
        return next(mark.source for mark in held if mark.kind == "ingest")
    return "a runner" if any(mark.kind == "rerun" for mark in held) else None


def is_only_from(facts: Facts, run: str, source: str) -> bool:
    return all(mark.source == source for mark in facts.marks(run) if mark.kind == "ingest")


@contextmanager
def pointing_to_submit(is_submission: bool) -> Iterator[None]:
    """For someone who may not ingest here."""
    try:
        yield
    except NotAllowed as error:
        if is_submission:
            raise NotAllowed(
                f"{error}\nThis is a submission, and a maintainer must ingest it."
            ) from None
        raise NotAllowed(
            f"{error}\nWith any key, `kledger submit PATH... --out FILE` signs your own results "
            "into a file for a maintainer."
        ) from None
