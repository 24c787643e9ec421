"""Passing on a source's own corrections: that a run is superseded, or retracted.

The rules take such a correction only together with an ingest of a run that it concerns, and an
ingest only if it says something new. Where the runs came earlier, as after an interruption or a
race, one of them is therefore ingested again, with the correction as what its source states.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from ledger.base.canonical import Json
from ledger.base.errors import NotFound
from ledger.events.types import Type, named_runs
from ledger.jobs.ingest.pending import Pending
from ledger.opened.writer import Draft, reasoned
from ledger.rules import marks
from ledger.rules.admission import Overreach
from ledger.rules.results import NeedsAnIngest
from ledger.sources.items import Result
from ledger.sources.values import clip
from projections.model.view import View
from projections.queries.results import stated_supersessions

_LATER_STATE = "The source has a later or final state of this result."
_MISREAD = "An earlier release misread this row, which has now been read again."


class InHand(NamedTuple):
    """The row of a file that calls for a correction."""

    source: str
    run: str
    ingest_again: Callable[[Json], bool]  # with these members changed; whether that was news


class Corrections:
    def __init__(self, view: View, pending: Pending) -> None:
        self._view, self._pending = view, pending
        self._successors: dict[tuple[str, str], list[str]] = defaultdict(list)
        for source, old, new in stated_supersessions(view):
            self._successors[source, old].append(new)
        self.withdrawn: set[str] = set()  # the runs that the plan retracts or supersedes
        self.retracted: dict[str, str] = {}  # the former of those, each with the reason
        self.declined: list[str] = []  # why each that admission would refuse was left out
        self.replaced = 0  # how many misread runs the plan supersedes
        self.incomplete = False  # whether one must wait until the plan is in the ledger

    def retract(self, row: InHand, run: str, reason: str) -> None:
        note = clip(reason.strip() or "no reason given", 2000)
        draft = reasoned(Type.RETRACTED, note, run=run, source=row.source)
        if self._correct(row, draft, {"state": "retracted"}):
            self.retracted[run] = note

    def misread_run(self, result: Result) -> str | None:
        """The run that an earlier release wrongly made of this row, if the row should replace it.

        One that was retracted or superseded is left alone, and the row is then known as that run.
        Otherwise reading the file again would bring back what someone had withdrawn.
        """
        if not (result.former and result.corrects_former):
            return None
        old, marks_of = result.former.manifest.digest, self._pending.facts.marks
        is_withdrawn = marks.retraction(old, marks_of) or marks.supersession(old, marks_of)
        return old if marks.counts(marks_of(old)) and not is_withdrawn else None

    def replace_misread(self, row: InHand, old: str) -> None:
        draft = reasoned(Type.SUPERSEDED, _MISREAD, run=old, by=row.run, source=row.source)
        if self._correct(row, draft, {"supersedes": old}):
            self.replaced += 1

    def supersede(self, row: InHand, old: str, new: str) -> bool:
        """Returns whether the plan gained the supersession."""
        draft = reasoned(Type.SUPERSEDED, _LATER_STATE, run=old, by=new, source=row.source)
        decision = {"supersedes": old} if new == row.run else {"superseded by": new}
        return self._correct(row, draft, decision)

    def follow_stated(self, row: InHand, supersedes: str | None) -> None:
        """A run may say which it supersedes. Either may come first, in any file or ingest."""
        if supersedes:
            self._successors[row.source, supersedes].append(row.run)
            self.supersede(row, supersedes, row.run)
        for successor in self._successors.get((row.source, row.run), ()):
            self.supersede(row, row.run, successor)

    def _correct(self, row: InHand, draft: Draft, decision: Json) -> bool:
        before = len(self._pending.events)
        try:
            return self._offer(row, draft, decision)
        except Overreach as error:
            self._pending.take_back(keep=before)
            self.declined.append(f"a correction by {row.source} was left out: {error}")
            return False

    def _offer(self, row: InHand, draft: Draft, decision: Json) -> bool:
        try:
            made = self._pending.offer(draft)
        except NotFound:  # the other run may come later
            return False
        except NeedsAnIngest:
            made = self._with_an_ingest(row, draft, decision)
        if made:
            self.withdrawn.add(draft.body["run"])
        return made

    def _with_an_ingest(self, row: InHand, draft: Draft, decision: Json) -> bool:
        pending, before = self._pending, len(self._pending.events)
        kinds = {mark.kind for run in named_runs(draft.body) for mark in pending.facts.marks(run)}
        if kinds & {"reinstate", "unsupersede"}:
            return False  # a maintainer has the last word
        stated = {"stated": {"by": row.source, "details": decision}}
        try:
            if self._ingest_again(row, draft, stated) and pending.offer(draft):
                return True
        except NeedsAnIngest:  # the other run is another source's
            pass
        pending.take_back(keep=before)
        return False

    def _ingest_again(self, row: InHand, draft: Draft, stated: Json) -> bool:
        """An ingest keeps its run in the ledger even if the key that first brought it is voided.
        So a run that the file does not hold is signed for only in order to retract it."""
        if row.run in named_runs(draft.body):
            return row.ingest_again(stated)
        if draft.type is not Type.RETRACTED:
            return False
        for held in self._view.ingests_of(draft.body["run"]):
            if held.source == row.source:
                again = self._view.body(held.entry) | stated
                return self._pending.offer(Draft(Type.INGESTED, again))
        self.incomplete = True
        return False
