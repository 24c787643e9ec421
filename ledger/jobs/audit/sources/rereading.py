"""Reading one file again, as often as its ingests need, and judging each by its row."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from ledger.base.canonical import Json, short
from ledger.base.errors import BadInput
from ledger.base.progress import Progress
from ledger.jobs.audit.sources import guesses
from ledger.jobs.audit.sources.bodies import Bodies
from ledger.jobs.audit.sources.citations import Citation, Difference, Verdict, mismatched, unchecked
from ledger.jobs.audit.sources.differences import differing, outcome_difference, value_text
from ledger.jobs.audit.sources.judge import judge, lacks_solution
from ledger.jobs.audit.sources.setups import Attempt, Setup, Setups, gathered
from ledger.jobs.audit.sources.unmapped import check_unmapped
from ledger.jobs.ingest.body import ingest_body
from ledger.sources import formats
from ledger.sources.inputs import Input
from ledger.sources.items import Declared, Invalid, Located, Result, Skipped
from ledger.sources.values import clip
from projections.model.view import View
from projections.tables.columns import Ingest
from projections.tables.rows import ingest_row

_MOST_READINGS = 64  # of one file, so that no ledger can keep an auditor busy for ever
_SHOWN_EVERY = 512  # items


class Uncited(NamedTuple):
    row: Ingest  # as an ingest of it would have it
    is_disqualified: bool


@dataclass
class Rows:
    """What one reading found, beyond the runs whose digests were cited as they are."""

    results: Counter[str] = field(default_factory=Counter)  # how many each place gives
    uncited: dict[str, list[Uncited]] = field(default_factory=dict)
    invalid: dict[str, str] = field(default_factory=dict)  # the cause, by place
    skipped: dict[str, str] = field(default_factory=dict)  # the reason, at cited places
    fault: str | None = None  # what kept the rest of the file from being read


class Rereading:
    def __init__(
        self, view: View, setups: Setups, path: Path, digest: str, name: str, progress: Progress
    ) -> None:
        self._view, self._setups, self._progress = view, setups, progress
        self._bodies = Bodies(view)
        self._path, self._digest, self._name = path, digest, name
        self.verdicts: dict[int, Verdict] = {}  # by entry
        self.matched_under: list[Declared] = []
        self.readings: list[Rows] = []
        self.by_name_only = False  # whether some solution's code was not to be had
        self.knows_all_rows = True  # it does not, where some mapping is unknown
        self._again: list[Attempt] = []
        self._unmapped: list[Citation] = []

    def check(self, citations: list[Citation]) -> None:
        self._again = self._setups.first_attempts(citations)
        if not citations:
            self._read(Setup(Declared()))
        while self._again:
            setups, left = gathered(self._again, _MOST_READINGS - len(self.readings))
            self._again = []
            for setup in setups:
                self._read(setup)
            for attempt in left:
                reason = f"its file was read in more than {_MOST_READINGS} ways"
                self.verdicts[attempt.citation.entry] = unchecked(reason)
        if self._unmapped:
            for citation, verdict in check_unmapped(self._bodies, self._input(), self._unmapped):
                if verdict.outcome == "mismatched":
                    self.verdicts[citation.entry] = verdict
                else:
                    self.verdicts.setdefault(citation.entry, verdict)
                    self.knows_all_rows = False

    def invalid_rows(self, citations: list[Citation]) -> list[str]:
        """The places that gave no run however the file was read, and that no run cites."""
        if not self.readings or not self.knows_all_rows:
            return []
        cited = {place for each in citations for place in formats.places_around(each.row)}
        first, *others = (rows.invalid for rows in self.readings)
        return [p for p in first if p not in cited and all(p in other for other in others)]

    def _input(self) -> Input:
        return Input(self._path, self._name, copy=False)

    def _items(self, setup: Setup, declared: Declared) -> Iterator[Located]:
        library, problems = self._setups.library(setup), self._setups.problems(setup)
        for count, (place, item) in enumerate(
            formats.read(self._input(), declared, library, problems)
        ):
            if count % _SHOWN_EVERY == 0:
                self._progress(f"reading {self._name} again", count, None)
            yield clip(place), item

    def _read(self, setup: Setup) -> None:
        """A run whose digest comes out as cited is judged at once, so that the file streams."""
        waiting: dict[str, dict[str, list[Attempt]]] = defaultdict(lambda: defaultdict(list))
        for attempt in setup.attempts:
            waiting[attempt.citation.row][attempt.citation.run].append(attempt)
        rows, taken = Rows(), dict[str, list[Result]]()
        self.readings.append(rows)
        try:
            for place, item in self._items(setup, setup.declared):
                if isinstance(item, Invalid):
                    rows.invalid[place] = item.cause
                elif isinstance(item, Skipped) and place in waiting:
                    rows.skipped[place] = item.reason
                if isinstance(item, Result | Skipped) and item.former:  # an older release's reading
                    for attempt in waiting.get(place, {}).pop(item.former.manifest.digest, ()):
                        self._settle(attempt, item.former)
                if not isinstance(item, Result):
                    continue
                rows.results[place] += 1
                cited = waiting.get(place, {})
                is_cited = self._settle_cited(item, cited)
                if cited and item.with_less_known:
                    for earlier in item.with_less_known():
                        is_cited |= self._settle_cited(earlier, cited)
                if not (is_cited or item.only_to_correct or item.computed):
                    body = ingest_body(item, setup.declared.source, self._digest, place)
                    row = Uncited(ingest_row(0, "", body), bool(item.disqualified))
                    rows.uncited.setdefault(place, []).append(row)
                if cited:  # another run cites this row, and may have to be held against it
                    taken.setdefault(place, []).append(item)
        except BadInput as error:
            rows.fault = str(error).partition("\n")[0]
        for place, by_run in waiting.items():
            for attempt in (each for attempts in by_run.values() for each in attempts):
                self._settle_odd(attempt, taken.get(place, []), rows)
        if setup.declared.mapping:
            self._doubt_mapping(setup)

    def _settle_cited(self, result: Result, cited: dict[str, list[Attempt]]) -> bool:
        """Judge the attempts that cite this very run, and say whether there were any."""
        attempts = cited.pop(result.manifest.digest, [])
        for attempt in attempts:
            self._settle(attempt, result)
        return bool(attempts)

    def _settle_odd(self, attempt: Attempt, results: list[Result], rows: Rows) -> None:
        """A run whose digest its row did not give."""
        citation = attempt.citation
        spec = self._bodies[citation.entry]["manifest"]["spec"]
        if results:  # a bundle has many at one place, and the likest is the one that was meant
            likest = min(results, key=lambda r: sum(1 for _ in differing(spec, r.manifest.spec)))
            self._settle(attempt, likest)
            return
        around = formats.places_around(citation.row)
        cause = next((rows.invalid[place] for place in around if place in rows.invalid), None)
        if cause and self._tries_again(attempt, spec, None):
            return
        if cause and not attempt.is_recorded:
            verdict = unchecked(f"today's reader refuses its row: {cause}")
        elif cause:
            verdict = _no_run(spec, f"no run ({cause})")
        elif citation.row in rows.skipped:
            verdict = _no_run(spec, f"no run (it is one of the {rows.skipped[citation.row]})")
        elif rows.fault:
            verdict = unchecked(f"its file cannot be read as its ingest says: {rows.fault}")
            if citation.names_a_table and attempt.is_recorded:
                self._unmapped.append(citation)  # a mapping that does not fit excuses no value
        else:
            verdict = _no_run(spec, "no run (no result is there)")
        self._conclude(attempt, verdict)

    def _settle(self, attempt: Attempt, result: Result) -> None:
        claimed = self._bodies[attempt.citation.entry]
        spec = claimed["manifest"]["spec"]
        verdict = judge(self._view, attempt, claimed, result)
        by_name = lacks_solution(claimed, result)
        if (
            by_name
            and verdict.outcome != "mismatched"
            and self._setups.has(claimed["files"]["solution"])
        ):
            # The file is here, so it is some other solution, or none.
            named = f"the file {short(claimed['files']['solution'])}"
            verdict = mismatched(Difference("solution", named, result.solution or "nothing"))
        if verdict.outcome == "matched":
            self.by_name_only |= by_name
            if attempt.declared not in self.matched_under:
                self.matched_under.append(attempt.declared)
        elif not outcome_difference(spec, result.manifest.spec):
            if self._tries_again(attempt, spec, result):
                return
            if verdict.difference and not attempt.is_recorded and self._input().guess():
                verdict = unchecked(
                    "its file is not Unicode, and the encoding was not recorded; its status and "
                    f"value agree, and its {verdict.difference.field} does not"
                )
        self._conclude(attempt, verdict)

    def _tries_again(self, attempt: Attempt, spec: Json, result: Result | None) -> bool:
        found = result.manifest.spec if result else None
        better = guesses.next_attempt(self._view, attempt, spec, found)
        if better != attempt:
            self._again.append(better)
        return better != attempt

    def _conclude(self, attempt: Attempt, verdict: Verdict) -> None:
        citation = attempt.citation
        if verdict.outcome != "matched" and citation.names_a_table and not attempt.is_recorded:
            self._unmapped.append(citation)  # it may have had a mapping of its own
        else:
            self.verdicts[citation.entry] = verdict

    def _doubt_mapping(self, setup: Setup) -> None:
        """A mapping can make any column the value. So where the file can be read without one,
        as a trace or Liger-Kernel's table can, the two readings must agree."""
        matched = defaultdict(list)
        for citation in (attempt.citation for attempt in setup.attempts):
            if (verdict := self.verdicts.get(citation.entry)) and verdict.outcome == "matched":
                matched[citation.row].append(citation.entry)
        unaided: dict[str, list[Result]] = defaultdict(list)
        with suppress(BadInput):
            for place, item in self._items(
                setup, replace(setup.declared, mapping=None, format=None)
            ):
                if isinstance(item, Result) and place in matched:
                    unaided[place].append(item)
        for place, results in unaided.items():
            for entry in matched[place]:
                spec = self._bodies[entry]["manifest"]["spec"]
                differences = [outcome_difference(spec, each.manifest.spec) for each in results]
                if all(differences) and (first := differences[0]):
                    self.verdicts[entry] = unchecked(
                        f"its file can be read without a mapping, and then gives another "
                        f"{first.field}"
                    )


def _no_run(spec: Json, found: str) -> Verdict:
    return mismatched(Difference("value", value_text(spec), found))
