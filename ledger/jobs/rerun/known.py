"""Keeping a measurement out of the log where the log, or the same commit, holds it already."""

from collections import defaultdict
from typing import NamedTuple

from ledger.base.canonical import Json
from projections.model import repeats
from projections.model.evidence import Runner
from projections.model.repeats import SentRerun
from projections.model.run import Run
from projections.model.sameness import ROUNDING_NS
from projections.model.view import View


class AlreadyHeld(NamedTuple):
    entry: int | None  # None for an earlier line of the same commit
    note: str


class NewMeasurements:
    """The reruns of one commit. It asks the view's own rule, so it drops what would not count."""

    def __init__(self, view: View) -> None:
        self._view, self._next_entry = view, view.size
        self._pending: dict[object, list[SentRerun]] = defaultdict(list)

    def add(self, run: Run, signer: str | None, measured: Json) -> AlreadyHeld | None:
        """None if the measurement is new. Later lines are then held against it too.

        With no signer, as in a dry run with no key, the runner is one that has sent nothing yet.
        """
        view = self._view
        runner = view.runner(signer).normalised() if signer else Runner("", "")
        rerun = SentRerun(self._next_entry, run.digest, runner, measured)
        own, *neighbours = _buckets(measured)
        pending = sorted(each for key in (own, *neighbours) for each in self._pending[key])
        entry = repeats.original(view, run.row, rerun, pending)
        if entry is None:
            self._pending[own].append(rerun)
            self._next_entry += 1
            return None
        if entry >= view.size:
            return AlreadyHeld(None, "an earlier line holds the same measurement")
        return AlreadyHeld(entry, f"entry {entry} holds this measurement already")


def _buckets(measured: Json) -> list[object]:
    """Where a record is kept, and then where else one of the same measurement may be."""
    if "ns" in measured:
        return [int(measured["ns"]) + step for step in (0, -ROUNDING_NS, ROUNDING_NS)]
    if "value" in measured:
        return [measured["value"]]
    return [("failed", repeats.second_of(measured["observed"]))]
