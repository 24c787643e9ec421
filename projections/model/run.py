"""One run in one view: its state, evidence and flags, each worked out when first asked for."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import Any, Literal

from ledger.base.canonical import Json
from ledger.base.units import convert
from ledger.events.types import Type
from ledger.manifests.gpus import same_gpu
from ledger.manifests.identity import PASSING
from ledger.rules import marks
from ledger.rules.event_types import EVENT_TYPES, Affects
from ledger.rules.marks import Mark
from projections.model import caveats, evidence, ranking, subjects
from projections.model.bars import BarInForce
from projections.model.evidence_standard import Standard
from projections.model.view import Event, View
from projections.tables.columns import Ingest, Registration


class Run:
    def __init__(self, view: View, ingests: list[Ingest], *, untouched: bool = False) -> None:
        """`untouched` promises that no entry but an ingest names the run, which saves lookups."""
        self.view, self.ingests, self.row = view, ingests, ingests[0]
        self.digest, self.passed = self.row.run, self.row.status in PASSING
        self.untouched = untouched

    @classmethod
    def find(cls, view: View, digest: str) -> "Run | None":
        ingests = view.ingests_of(digest)
        return cls(view, ingests) if ingests else None

    def known(self, field: str) -> Any:
        """A field from the first ingest that gave it."""
        return next((v for row in self.ingests if (v := getattr(row, field)) is not None), None)

    @property
    def entrant(self) -> str:
        return subjects.entrant(self.ingests)

    def events(self, kind: Type) -> list[Event]:
        if self.untouched:
            return []
        return [event for event in self.view.events(self.digest) if event.type is kind]

    @cached_property
    def retraction(self) -> Mark | None:
        return None if self.untouched else marks.retraction(self.digest, self._lineage_marks)

    @property
    def retractions(self) -> list[Mark]:
        """All that are in force, with those that it inherits from its earlier states."""
        return list(marks.retractions(self.digest, self._lineage_marks)) if self.retraction else []

    @cached_property
    def supersession(self) -> Mark | None:
        return None if self.untouched else marks.supersession(self.digest, self.view.marks)

    @property
    def bars(self) -> list[BarInForce]:
        return self.view.bars.covering(self.row.protocol, self.row.observed)

    @property
    def stands(self) -> bool:
        return not (self.supersession or self.retraction or self.bars)

    @property
    def standing(self) -> Literal["standing", "retracted", "superseded", "barred"]:
        """The gravest thing that has happened to it."""
        if self.retraction:
            return "retracted"
        if self.supersession:
            return "superseded"
        return "barred" if self.bars else "standing"

    def _lineage_marks(self, run: str) -> Sequence[Mark]:
        """A run's marks, linked only to earlier states that may have something to pass on."""
        view = self.view
        found = view.marks(run)
        unlinked = [mark for mark in found if mark.kind != "succeed"]
        if len(unlinked) == len(found) or not view.supersessions.links(run).may_inherit:
            return unlinked
        if shortcut := view.shortcut(run):
            return unlinked + [m for m in view.marks(shortcut.first) if m.kind == "succeed"]
        return found

    @property
    def reasons(self) -> list[str]:
        return ranking.exclusions(
            self.row,
            retracted=bool(self.retraction),
            superseded=bool(self.supersession),
            barred=bool(self.bars),
        )

    @cached_property
    def reruns(self) -> list[tuple[Event, evidence.JudgedRerun]]:
        judged = ((event, self._judged(event, self.view)) for event in self.events(Type.RERUN))
        return [(event, rerun) for event, rerun in judged if rerun]

    @cached_property
    def latest_reruns(self) -> list[evidence.JudgedRerun]:
        return evidence.latest(rerun for _, rerun in self.reruns)

    def after_rerun(self, event: Event, view: View) -> "Run":
        """This run with one more rerun in its evidence. The others are not judged again.

        `view` holds the entries before that rerun, and none after it.
        """
        later = self._with_rerun(event, view)
        later.stricter = caveats.Stricter(*(run._with_rerun(event, view) for run in self.stricter))
        return later

    def _with_rerun(self, event: Event, view: View) -> "Run":
        later = copy(self)
        if rerun := self._judged(event, view):
            later.reruns = [*self.reruns, (event, rerun)]
            later.latest_reruns = evidence.latest([*self.latest_reruns, rerun])
        return later

    def _judged(self, event: Event, view: View) -> evidence.JudgedRerun | None:
        """None for a rerun that was observed too late for this view."""
        observed = min(event.body["observed"], event.at)
        if observed >= view.observed_limit:
            return None
        row, runner, standard = self.row, view.runner(event.signer), self.view.standard
        measured: Json
        if standard.as_release_1_0:
            measured, repeats = event.body | {"setup_fault": False}, None
        else:
            measured = event.body | {"how": self.how_matched(event.body["how"])}
            repeats = view.original(row, event)
        return evidence.JudgedRerun(
            entry=event.entry,
            named=runner,
            runner=runner.normalised(),
            observed=observed,
            judgement=evidence.judge(row, self.view.gpu(row), measured, self.view.tolerance(row)),
            measured=measured,
            accepted=standard.accepts(event.signer, measured["how"]),
            repeats=repeats,
            barred_by=self.view.bars.entry_barring(row.protocol, observed),
        )

    def how_matched(self, claimed: str) -> str:
        """A run with no code can be matched only by name, whatever its rerun says."""
        return "name" if claimed == "source" and self.has_no_code else claimed

    @property
    def has_no_code(self) -> bool:
        implementation = self.view.registration(self.row.implementation)
        return bool(implementation and not implementation.sourced)

    def lacks(self) -> list[str]:
        """What keeps the run from being `reproducible`."""
        known = {part: self.view.registration(digest) for part, digest in self.row.parts.items()}
        missing = [f"its {part} manifest" for part, found in known.items() if not found]
        if self.row.serving or ((found := known["implementation"]) and not self._is_sourced(found)):
            missing.append("an implementation that names its repository or source")
        return missing if self.row.artifacts else [*missing, "logs or raw samples"]

    def _is_sourced(self, implementation: Registration) -> bool:
        if self.view.standard.as_release_1_0:  # which took an empty file for code
            spec = self.view.body(implementation.entry)["manifest"]["spec"]
            return bool(implementation.sourced) or "source" in spec
        return bool(implementation.sourced)

    @property
    def support(self) -> tuple[evidence.Level, list[evidence.JudgedRerun]]:
        reproducible = bool(self.row.artifacts) and not self.lacks()
        return evidence.level(self.passed, reproducible, self.latest_reruns)

    @property
    def level(self) -> evidence.Level:
        return self.support[0]

    def under(self, standard: Standard) -> "Run":
        """The same run, judged by another standard."""
        return Run(self.view.under(standard), self.ingests, untouched=self.untouched)

    @cached_property
    def stricter(self) -> caveats.Stricter:
        return caveats.Stricter.of(self)

    @property
    def caveats(self) -> dict[evidence.Caveat, list[int]]:
        """Each leniency that the level needs, and the entries concerned."""
        return {kind: caveats.entries(self, kind) for kind in caveats.kinds(self)}

    @property
    def tally(self) -> evidence.CountedReruns:
        return evidence.tally(self.passed, (rerun for _, rerun in self.reruns))

    @property
    def repeats(self) -> list[int]:
        """The entries of the reruns that do not count because they repeat a measurement."""
        return [rerun.entry for _, rerun in self.reruns if rerun.repeats is not None]

    @property
    def attestations(self) -> list[Event]:
        """Those that were neither withdrawn nor hidden."""
        return [event for event in self.events(Type.ATTESTED) if not self.view.closing(event)]

    @cached_property
    def disputes(self) -> list[Event]:
        """Its own, and the open ones of the earlier states of the same result."""
        if self.untouched:
            return []
        return sorted(
            event
            for state, _ in marks.lineage(self.digest, self._lineage_marks)
            for event in self.view.events(state)
            if event.type is Type.DISPUTED
            and (state == self.digest or not self.view.closing(event))
        )

    @property
    def latest_remark(self) -> int | None:
        """The last entry that made or closed a remark on it, or on one of its earlier states."""
        remarks = (
            event.entry
            for state, _ in marks.lineage(self.digest, self._lineage_marks)
            for event in self.view.events(state)
            if EVENT_TYPES[event.type].affects is Affects.REMARKS
        )
        return max(remarks, default=None)

    @cached_property
    def bound(self) -> Event | None:
        """The latest bound for its workload and GPU; for its protocol, if there is one."""
        view, row = self.view, self.row
        if not view.has_bounds:  # which spares a list a query for each of its workloads
            return None
        fitting = [
            event
            for event in view.events(row.workload)
            if event.type is Type.BOUND
            and event.body.get("protocol", row.protocol) == row.protocol
            and same_gpu(event.body["gpu"], view.gpu(row) or "")
            and convert(1, row.unit or "", "ns")
        ]
        return max(fitting, key=lambda event: ("protocol" in event.body, event.entry), default=None)

    @property
    def flags(self) -> dict[str, list[int]]:
        """Each flag, and the entries that raise it."""
        contesting = evidence.contesting(self.passed, self.latest_reruns)
        raised = {
            "contested": [rerun.entry for rerun in contesting],
            "disputed": [event.entry for event in self.disputes if not self.view.closing(event)],
        }
        if self.bound:
            nanoseconds = convert(self.row.value or 0, self.row.unit or "", "ns") or 0
            if 0 < nanoseconds < self.bound.body["latencyNs"]:
                raised["faster_than_bound"] = [self.bound.entry]
        is_excessive = self.row.figures().get("excessive_speedup") == 1
        if is_excessive and not self.view.standard.as_release_1_0:  # as KernelBench judged it
            raised["excessive_speedup"] = [self.row.entry]
        return {flag: entries for flag, entries in raised.items() if entries}
