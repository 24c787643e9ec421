"""How to read a file again so that a row comes out as it did for its ingest.

One file may have been ingested several times: with other declarations, or with other definitions
and solutions beside it. Ingests that were read alike are gathered, and share one reading.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ledger.jobs.audit.sources.citations import RowCitation
from ledger.sources.items import Declared


class Attempt(NamedTuple):
    """One way to read a citation's row."""

    citation: RowCitation
    declared: Declared
    is_recorded: bool  # whether the ingest says so itself; otherwise `declared` is a guess
    # Whether to hold the reader to the run's own workload. The ledger may know several by one name.
    with_own_workload: bool = False
    # The run's operation or model, if the reader is to be handed no others. The ledger may have
    # gained one of the row's name since, and the row would then give another run than it did.
    only_problem: str | None = None


@dataclass
class ReadingPlan:
    """One reading of a file, and the attempts that it serves.

    A reader looks things up by name, so within a reading each name must mean one thing.
    """

    declared: Declared
    attempts: list[Attempt] = field(default_factory=list)
    # The digests of definitions and solutions, by what they are: ("definition", its benchmark).
    side_files: dict[tuple[str | None, ...], str | None] = field(default_factory=dict)
    # By benchmark, what the attempts ask for with `with_own_workload` and with `only_problem`.
    workloads: dict[str | None, str] = field(default_factory=dict)
    only_problems: dict[str | None, str] = field(default_factory=dict)

    def add(self, attempt: Attempt) -> bool:
        """Add the attempt if this reading can serve it too, and say whether it can."""
        citation, benchmark = attempt.citation, attempt.citation.benchmark
        side_files = {
            ("definition", benchmark): citation.definition_file,
            ("solution", benchmark, citation.solution): citation.solution_file,
        }
        workloads = {benchmark: citation.workload} if attempt.with_own_workload else {}
        only_problems = {benchmark: attempt.only_problem} if attempt.only_problem else {}
        if attempt.declared != self.declared:
            return False
        if self.attempts and bool(only_problems) != bool(self.only_problems):
            return False  # a reader is handed either all problems or only some
        if (
            _clash(self.side_files, side_files)
            or _clash(self.workloads, workloads)
            or _clash(self.only_problems, only_problems)
        ):
            return False
        self.side_files |= side_files
        self.workloads |= workloads
        self.only_problems |= only_problems
        self.attempts.append(attempt)
        return True


def _clash(held: Mapping[Any, str | None], needed: Mapping[Any, str | None]) -> bool:
    """Whether some name has one digest in the first and another in the second."""
    return any(held.get(name, digest) != digest for name, digest in needed.items())


def plan_readings(
    attempts: Iterable[Attempt], most: int
) -> tuple[list[ReadingPlan], list[Attempt]]:
    """At most `most` readings, and the attempts for which those were not enough."""
    plans: list[ReadingPlan] = []
    left_over = []
    for attempt in attempts:
        if any(plan.add(attempt) for plan in plans):
            continue
        if len(plans) < most:
            plans.append(ReadingPlan(attempt.declared))
            plans[-1].add(attempt)
        else:
            left_over.append(attempt)
    return plans, left_over
