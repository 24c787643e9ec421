"""Verdicts and evidence levels. No I/O, and no attestation is an argument to anything here."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import Literal, NamedTuple

from ledger.base.canonical import Json
from ledger.base.characters import fold, trim
from ledger.base.units import convert, exact
from ledger.manifests.gpus import same_gpu
from ledger.manifests.identity import PASSING
from projections.tables.columns import Ingest

Verdict = Literal["agrees", "diverges", "fails", "not_comparable"]
Level = Literal["reported", "reproducible", "verified", "replicated"]
LEVELS: tuple[Level, ...] = ("reported", "reproducible", "verified", "replicated")
Caveat = Literal["loose_tolerance", "typed_or_named"]


class Judgement(NamedTuple):
    verdict: Verdict
    difference: float | None = None  # from the claimed value, as a fraction of it
    differs_in: str | None = None


class Runner(NamedTuple):
    operator: str
    machine: str

    def normalised(self) -> "Runner":
        return Runner(fold(trim(self.operator)), fold(trim(self.machine)))


class JudgedRerun(NamedTuple):
    entry: int
    named: Runner  # as its grant spells it
    runner: Runner  # normalised, to tell runners apart
    observed: int  # never later than it was recorded
    judgement: Judgement
    measured: Json
    accepted: bool = True  # by the reader's standard
    repeats: int | None = None  # the entry that holds the same measurement already
    barred_by: int | None = None  # the entry of a bar that covers it

    @property
    def counts(self) -> bool:
        comparable = self.judgement.verdict != "not_comparable"
        return comparable and self.accepted and self.repeats is None and self.barred_by is None


class CountedReruns(NamedTuple):
    """The entries of all the reruns that count, and of those among them that agree.

    Only a runner's latest word sets a level. This shows how many tries that took.
    """

    entries: list[int]
    agreeing: list[int]

    @property
    def agree(self) -> int:
        return len(self.agreeing)

    @property
    def of(self) -> int:
        return len(self.entries)


def judge(run: Ingest, gpu: str | None, measured: Json, tolerance: float) -> Judgement:
    """The verdict on one measurement, in the form that `rows.measurement` gives it."""
    if part := differing_part(run, gpu, measured):
        return Judgement("not_comparable", differs_in=part)
    if measured.get("setup_fault"):
        return Judgement("not_comparable", differs_in="setup")
    if measured["status"] not in PASSING:
        return Judgement("fails")
    value = convert(measured.get("value", 0), measured.get("unit", ""), run.unit or "none")
    same_metric = measured.get("metric", run.metric) == run.metric
    if not same_metric or not value or value < 0 or not run.value or run.value < 0:
        return Judgement("not_comparable", differs_in="metric")
    claimed = exact(run.value)
    agrees = abs(value - claimed) <= claimed * exact(tolerance)
    return Judgement("agrees" if agrees else "diverges", float((value - claimed) / claimed))


def differing_part(run: Ingest, gpu: str | None, measured: Json) -> str | None:
    if measured["how"] == "typed":
        return None if gpu and same_gpu(gpu, measured["gpu"]) else "environment"
    return next((p for p, digest in run.parts.items() if measured["parts"].get(p) != digest), None)


def latest(reruns: Iterable[JudgedRerun]) -> list[JudgedRerun]:
    """Each runner's latest rerun that counts, in log order. Only these set levels and flags."""
    by_runner = {
        rerun.runner: rerun
        for rerun in sorted(reruns, key=lambda rerun: (rerun.observed, rerun.entry))
        if rerun.counts
    }
    return sorted(by_runner.values())


def level(
    passed: bool, reproducible: bool, reruns: Sequence[JudgedRerun]
) -> tuple[Level, list[JudgedRerun]]:
    """A run's level, given its `latest` reruns, and those of them that it rests on."""
    agreeing = [rerun for rerun in reruns if passed and rerun.judgement.verdict == "agrees"]
    for a, b in combinations(agreeing, 2):
        if a.runner.operator != b.runner.operator and a.runner.machine != b.runner.machine:
            return "replicated", [a, b]
    if agreeing:
        return "verified", agreeing[:1]
    return "reproducible" if reproducible else "reported", []


def tally(passed: bool, reruns: Iterable[JudgedRerun]) -> CountedReruns:
    """A run that failed makes no claim that a rerun could agree with."""
    counted = [rerun for rerun in reruns if passed and rerun.counts]
    return CountedReruns(
        entries=[rerun.entry for rerun in counted],
        agreeing=[rerun.entry for rerun in counted if rerun.judgement.verdict == "agrees"],
    )


def contesting(passed: bool, reruns: Sequence[JudgedRerun]) -> list[JudgedRerun]:
    return [rerun for rerun in reruns if passed and rerun.judgement.verdict != "agrees"]
