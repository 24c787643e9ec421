"""Runs beside each other: rankings, records and comparisons."""

from typing import Any, Literal

from projections.answers.base import Answer, Tally, TrustFile
from projections.answers.overview import Bar
from projections.answers.runs import (
    RunSummary,
)
from projections.model.evidence import Caveat, Level


class Lead(Answer):
    """Whether the first run's lead over the second holds in the runners' measurements."""

    leader: RunSummary
    second: RunSummary
    margin: float  # between their claims, as a fraction of the leader's
    verdict: Literal["holds", "within_spread", "reversed", "leader_failed", "unmeasured"]
    rerun_passes: int  # how often a runner measured both
    runners: int  # how many did


class Ranking(Answer):
    size: int
    group: str
    comparison_key: str | None
    operation: str | None
    workload: str | None
    gpu: str | None
    by: str | None
    total: int
    runs: list[RunSummary]
    lead: Lead | None = None  # None unless one run leads, and it or the second was rerun
    trust: TrustFile | None = None
    variant: str | None = None  # as in a `RunSummary`
    # Runs of the same workload, protocol and environment that gave no measurement, the newest
    # first. They have a group of their own. The ranking's limit applies to them too.
    failed: list[RunSummary] = []
    failed_total: int = 0
    measured_groups: list[str] = []  # of a group of such runs, the groups that list them


class BarPreview(Answer):
    """What barring a protocol, or lifting its bars, would change."""

    protocol: str
    title: str | None
    runs: list[RunSummary]  # those that would become barred, or cease to be, and otherwise stand
    reruns: int  # likewise
    levels_at_stake: list[RunSummary]  # the other standing runs that those reruns are of
    lifted: list[Bar]
    staying: list[Bar]  # its other bars


class Record(Answer):
    group: str
    comparison_key: str | None
    run: str
    previous: str | None
    value: float
    previous_value: float | None
    unit: str
    observed_at: str
    title: str
    project: str | None
    solution: str | None
    operation: str | None
    workload: str | None
    gpu: str | None
    evidence: Level
    flags: list[str]
    retracted: bool
    tally: Tally | None = None
    caveats: list[Caveat] = []
    trust: TrustFile | None = None
    variant: str | None = None  # as in a `RunSummary`


class Difference(Answer):
    field: str
    values: list[Any]
    label: str | None = None  # the field, as a person would name it


class Comparison(Answer):
    size: int
    runs: list[RunSummary]
    comparable: bool
    winner: str | None
    verdict: str
    difference: Difference | None  # the first, in the order of the manifests' fields
    explanation: str  # why they are comparable, or not
    differences: list[Difference]  # all that keep them apart, the weightiest first
    trust: TrustFile | None = None
