"""An ingest's claim that a row of a file gave its run, and what became of that claim."""

from typing import Literal, NamedTuple

from ledger.base.canonical import Json
from ledger.events.submission import PARSER_PREFIX
from ledger.events.types import DECLARED
from projections.tables.columns import Ingest


class RowCitation(NamedTuple):
    """The few members of an ingest that say where to look. Its body is read again when needed."""

    entry: int
    run: str
    row: str
    parser: str
    source: str
    declared: str | None  # the digest of its recorded declarations; release 1.0 recorded none
    benchmark: str | None  # the name of its problem
    solution: str | None  # the name of its solution
    # The digests of the files that came with it. None says that no such file was found then, so
    # none may be used now.
    definition_file: str | None
    solution_file: str | None
    workload: str

    @classmethod
    def of(cls, row: Ingest, body: Json) -> "RowCitation":
        provenance, files = body["provenance"], body.get("files", {})
        return cls(
            entry=row.entry,
            run=row.run,
            row=provenance["row"],
            parser=provenance["parser"],
            source=row.source,
            declared=files.get(DECLARED),
            benchmark=row.benchmark,
            solution=row.solution,
            definition_file=files.get("definition"),
            solution_file=files.get("solution"),
            workload=row.workload,
        )

    @property
    def names_a_table(self) -> bool:
        return self.parser.startswith("table/")

    @property
    def names_a_submission(self) -> bool:
        return self.parser.startswith(PARSER_PREFIX)


class Discrepancy(NamedTuple):
    field: str
    claimed: str  # by the run
    found: str  # in the file


class Verdict(NamedTuple):
    outcome: Literal["matched", "mismatched", "unchecked"]
    difference: Discrepancy | None = None  # of a mismatch
    reason: str = ""  # why it is unchecked, or what a mismatch rests on


MATCHED = Verdict("matched")


def mismatched(difference: Discrepancy, reason: str = "") -> Verdict:
    return Verdict("mismatched", difference, reason)


def unchecked(reason: str) -> Verdict:
    return Verdict("unchecked", reason=reason)
