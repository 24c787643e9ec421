"""A board's problem: KernelIndex's where the ledger holds it, and else one of the board's own.

KernelIndex wrote each board's operation and suite by hand, so they are looked up and never guessed.
"""

from functools import lru_cache
from typing import NamedTuple

from ledger.base.canonical import Json, canonical
from ledger.base.errors import BadInput
from ledger.manifests.identity import Manifest
from ledger.manifests.kinds import make_manifest
from ledger.sources.axes import Axes
from ledger.sources.gpumode.cases import CaseSpec
from ledger.sources.gpumode.conditions import COMPARATOR
from ledger.sources.gpumode.naming import LONGEST_BOARD, is_unnamed
from ledger.sources.items import Notice, Register
from ledger.sources.problems import Problems
from ledger.sources.unspecified import operation_spec
from ledger.sources.values import clip, slug

_PREFIX = "gpumode-"  # of the name in the metadata of each of KernelIndex's operations
_CASES_KEPT = 1024


class BoardWorkload(NamedTuple):
    """What a run was measured on."""

    board: str
    operation: Manifest
    manifest: Manifest  # a suite or a case
    why_own: str | None = None  # None if the problem is the board's

    def parts(self) -> list[Register]:
        own = [Register(self.operation)] if self.why_own else []
        return [*own, Register(self.manifest)]

    def notices(self) -> list[Notice]:
        if not self.why_own:
            return []
        said = "go under a problem of their own, and do not have KernelIndex's digests"
        return [Notice(f"runs of {self.board} {said}: {self.why_own}")]


class BoardProblem:
    """The workloads of one board. Each is made once, however many rows name it."""

    def __init__(self, board: str, problems: Problems) -> None:
        if not 0 < len(board) <= LONGEST_BOARD or " · " in board:
            raise BadInput(f"{clip(board, 100)!r} is not the name of a board")
        self.board = board
        self.operation = _held_operation(board, problems)
        suites = problems.suites(self.operation.digest) if self.operation else []
        self.suite = next((suite for suite in suites if _is_kernelbots(suite)), None)
        self.case = lru_cache(_CASES_KEPT)(self._case)

    def whole(self) -> BoardWorkload:
        """What the board's score is measured on."""
        if self.operation and self.suite:
            return BoardWorkload(self.board, self.operation, self.suite)
        if self.operation:
            return own_suite(self.board, "the ledger has the board's cases, but no suite of them")
        return own_suite(self.board, self._why_unknown())

    def _case(self, spec: CaseSpec) -> BoardWorkload:
        if not self.operation:
            return own_case(self.board, spec, self._why_unknown())
        if spec.others:
            names = clip(", ".join(name for name, _ in spec.others))
            return own_case(self.board, spec, f"the board's problem has no place for {names}")
        try:
            tensors = _tensors(self.operation, dict(spec.axes))
            case = _case_manifest(self.operation, spec, tensors)
        except BadInput as error:
            return own_case(self.board, spec, f"a case does not fit the board's problem ({error})")
        return BoardWorkload(self.board, self.operation, case)

    def _why_unknown(self) -> str:
        if is_unnamed(self.board):
            return (
                "the rows give only the board's id. Ingest a page of the dataset's leaderboards "
                "table, or add --constant operation=BOARD, and ingest them again"
            )
        return (
            "the ledger does not hold this board's problem. If KernelIndex's export has it, ingest "
            "that and then this file again"
        )


def _held_operation(board: str, problems: Problems) -> Manifest | None:
    """Another source may have an operation of the same name, which is not the board's."""
    for operation in problems.manifests("OperationSpec", board):
        if operation.document["metadata"]["name"].startswith(_PREFIX):
            return operation
    return problems.operation(_PREFIX + slug(board))


def _is_kernelbots(suite: Manifest) -> bool:
    return bool(suite.spec["correctness"]["comparator"] == COMPARATOR)


def _tensors(operation: Manifest, given: dict[str, int]) -> Json:
    axes = Axes(operation, given)
    return {
        each["name"]: {"shape": [axes.size(n) for n in tensor["shape"]], "dtype": tensor["dtype"]}
        for each in operation.spec["inputs"]
        if (tensor := each.get("tensor"))
    }


def _case_manifest(operation: Manifest, spec: CaseSpec, tensors: Json) -> Manifest:
    case = {
        "operationSpecDigest": operation.digest,
        "axes": dict(spec.axes),
        "tensors": tensors,
        "correctness": {"comparator": COMPARATOR},
    }
    shown = ", ".join(f"{name}={value}" for name, value in (*spec.axes, *spec.others))
    title = clip(f"{operation.title} · {shown}")
    return make_manifest("WorkloadCase", slug(title), case, title=title)


@lru_cache(maxsize=256)
def own_operation(board: str, settings: tuple[tuple[str, str], ...] = ()) -> Manifest:
    """It claims no more than the board's name. A case's axes hold only integers, so the words and
    lists of a spec are hashed here, which keeps cases that differ only in those apart."""
    meaning = f"GPU MODE board {board}"
    if settings:
        meaning += f" {canonical(dict(settings)).decode()}"
    spec = operation_spec(slug(board), meaning)
    return make_manifest("OperationSpec", f"board-{slug(board)}", spec, title=board)


def own_case(board: str, spec: CaseSpec, why: str) -> BoardWorkload:
    operation = own_operation(board, spec.others)
    return BoardWorkload(board, operation, _case_manifest(operation, spec, {}), why)


@lru_cache(maxsize=256)
def own_suite(board: str, why: str) -> BoardWorkload:
    """A score says neither which cases it covers nor how it sums them up."""
    operation = own_operation(board)
    spec = {
        "operationSpecDigest": operation.digest,
        "cases": [{"externalId": "unspecified", "axes": {}}],
        "correctness": {"comparator": COMPARATOR},
        "aggregation": {"metric": "score", "statistic": "unspecified"},
    }
    title = f"{board} · leaderboard suite"
    suite = make_manifest("WorkloadSuite", f"board-{slug(board)}-suite", spec, title=title)
    return BoardWorkload(board, operation, suite, why)
