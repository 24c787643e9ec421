"""Reading one file again, as often as its ingests need, until each has a verdict.

Each ingest is first tried as it says that it was read. If its row then gives the right status and
value but another run, `guesses` may find a better way to read it, and it is tried again.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ledger.base.canonical import Json, short
from ledger.base.errors import BadInput
from ledger.base.progress import Progress
from ledger.jobs.audit.sources import guesses
from ledger.jobs.audit.sources.attempts import Attempt, ReadingPlan, plan_readings
from ledger.jobs.audit.sources.bodies import Bodies
from ledger.jobs.audit.sources.citations import (
    Discrepancy,
    RowCitation,
    Verdict,
    mismatched,
    unchecked,
)
from ledger.jobs.audit.sources.differences import outcome_difference, value_text
from ledger.jobs.audit.sources.judge import judge, lacks_solution
from ledger.jobs.audit.sources.pairing import Pairing, RowsRead
from ledger.jobs.audit.sources.reader_inputs import ReaderInputs
from ledger.jobs.audit.sources.unmapped import check_unmapped
from ledger.sources import formats
from ledger.sources.inputs import Input
from ledger.sources.items import Declared, Located, Result
from ledger.sources.values import clip
from projections.model.view import View

_MOST_READINGS = 64  # of one file, so that no ledger can keep an auditor busy for ever
_SHOWN_EVERY = 512  # items


class Rereading:
    """Call `check`, and then read the public attributes."""

    def __init__(
        self,
        view: View,
        inputs: ReaderInputs,
        path: Path,
        digest: str,
        name: str,
        progress: Progress,
    ) -> None:
        self._view, self._inputs, self._progress = view, inputs, progress
        self._bodies = Bodies(view)
        self._path, self._digest, self._name = path, digest, name
        self.verdicts: dict[int, Verdict] = {}  # by entry
        self.matched_under: list[Declared] = []  # the declarations under which some run matched
        self.readings: list[RowsRead] = []
        self.by_name_only = False  # whether some solution's code was not to be had
        self.knows_all_rows = True  # it does not, where some mapping is unknown
        self._to_try: list[Attempt] = []
        self._unmapped: list[RowCitation] = []  # of tables whose mappings are not known

    def check(self, citations: list[RowCitation]) -> None:
        self._to_try = self._inputs.first_attempts(citations)
        if not citations:  # its rows may all have been left out
            self._read(ReadingPlan(Declared()))
        while self._to_try:
            plans, left_over = plan_readings(self._to_try, _MOST_READINGS - len(self.readings))
            self._to_try = []
            for plan in plans:
                self._read(plan)
            for attempt in left_over:
                reason = f"its file was read in more than {_MOST_READINGS} ways"
                self.verdicts[attempt.citation.entry] = unchecked(reason)
        if self._unmapped:
            self._check_unmapped()

    def invalid_rows(self, citations: list[RowCitation]) -> list[str]:
        """The places that gave no run however the file was read, and that no run cites."""
        if not self.readings or not self.knows_all_rows:
            return []
        cited = {place for each in citations for place in formats.places_around(each.row)}
        return [
            place
            for place in self.readings[0].invalid
            if place not in cited and all(place in rows.invalid for rows in self.readings)
        ]

    def _read(self, plan: ReadingPlan) -> None:
        pairing = Pairing(plan, self._digest, self._bodies)
        self.readings.append(pairing.rows)
        for attempt, result in pairing.pairs(self._items(plan, plan.declared)):
            if result:
                self._judge(attempt, result)
            else:
                self._judge_without_result(attempt, pairing.rows)
        if plan.declared.mapping:
            self._compare_without_mapping(plan)

    def _input(self) -> Input:
        return Input(self._path, self._name, copy=False)

    def _items(self, plan: ReadingPlan, declared: Declared) -> Iterator[Located]:
        library, problems = self._inputs.library(plan), self._inputs.problems(plan)
        items = formats.read(self._input(), declared, library, problems)
        for count, (place, item) in enumerate(items):
            if count % _SHOWN_EVERY == 0:
                self._progress(f"reading {self._name} again", count, None)
            yield clip(place), item

    def _judge(self, attempt: Attempt, result: Result) -> None:
        claimed = self._bodies[attempt.citation.entry]
        spec = claimed["manifest"]["spec"]
        verdict = judge(self._view, attempt, claimed, result)
        by_name = lacks_solution(claimed, result)
        if by_name and verdict.outcome != "mismatched":
            solution = claimed["files"]["solution"]
            if self._inputs.has_side_file(solution):  # so it is some other solution, or none
                named = f"the file {short(solution)}"
                verdict = mismatched(Discrepancy("solution", named, result.solution or "nothing"))
        if verdict.outcome == "matched":
            self.by_name_only |= by_name
            if attempt.declared not in self.matched_under:
                self.matched_under.append(attempt.declared)
        elif not outcome_difference(spec, result.manifest.spec):  # no guess mends a wrong value
            if self._try_again(attempt, spec, result.manifest.spec):
                return
            if verdict.difference and not attempt.is_recorded and self._input().guess():
                verdict = unchecked(
                    "its file is not Unicode, and the encoding was not recorded; its status and "
                    f"value agree, and its {verdict.difference.field} does not"
                )
        self._conclude(attempt, verdict)

    def _judge_without_result(self, attempt: Attempt, rows: RowsRead) -> None:
        citation = attempt.citation
        spec = self._bodies.spec(citation.entry)
        cause = rows.why_invalid(citation.row)
        if cause and self._try_again(attempt, spec, None):
            return
        if cause and not attempt.is_recorded:
            verdict = unchecked(f"today's reader refuses its row: {cause}")
        elif cause:
            verdict = _no_run(spec, cause)
        elif citation.row in rows.skipped:
            verdict = _no_run(spec, f"it is one of the {rows.skipped[citation.row]}")
        elif rows.fault:
            verdict = unchecked(f"its file cannot be read as its ingest says: {rows.fault}")
            if citation.names_a_table and attempt.is_recorded:
                self._unmapped.append(citation)  # a mapping that does not fit excuses no value
        else:
            verdict = _no_run(spec, "no result is there")
        self._conclude(attempt, verdict)

    def _try_again(self, attempt: Attempt, claimed: Json, found: Json | None) -> bool:
        """Queue a better way to read the row if there is one, and say whether there is."""
        better = guesses.next_attempt(self._view, attempt, claimed, found)
        if better == attempt:
            return False
        self._to_try.append(better)
        return True

    def _conclude(self, attempt: Attempt, verdict: Verdict) -> None:
        citation = attempt.citation
        if verdict.outcome != "matched" and citation.names_a_table and not attempt.is_recorded:
            self._unmapped.append(citation)  # it may have had a mapping of its own
        else:
            self.verdicts[citation.entry] = verdict

    def _check_unmapped(self) -> None:
        """This looser check can prove a run wrong. Otherwise an earlier verdict stays."""
        for citation, verdict in check_unmapped(self._bodies, self._input(), self._unmapped):
            if verdict.outcome == "mismatched":
                self.verdicts[citation.entry] = verdict
            else:
                self.verdicts.setdefault(citation.entry, verdict)
                self.knows_all_rows = False

    def _compare_without_mapping(self, plan: ReadingPlan) -> None:
        """A mapping can make any column the value. So where the file can be read without one,
        as a trace or Liger-Kernel's table can, the two readings must agree."""
        matched = defaultdict(list)  # entries, by place
        for citation in (attempt.citation for attempt in plan.attempts):
            if (verdict := self.verdicts.get(citation.entry)) and verdict.outcome == "matched":
                matched[citation.row].append(citation.entry)
        specs: dict[str, list[Json]] = defaultdict(list)  # as those places read without it
        with suppress(BadInput):
            for place, item in self._items(plan, replace(plan.declared, mapping=None, format=None)):
                if isinstance(item, Result) and place in matched:
                    specs[place].append(item.manifest.spec)
        for place, found in specs.items():
            for entry in matched[place]:
                differences = [outcome_difference(self._bodies.spec(entry), each) for each in found]
                if all(differences) and (first := differences[0]):
                    self.verdicts[entry] = unchecked(
                        f"its file can be read without a mapping, and then gives another "
                        f"{first.field}"
                    )


def _no_run(spec: Json, why: str) -> Verdict:
    return mismatched(Discrepancy("value", value_text(spec), f"no run ({why})"))
