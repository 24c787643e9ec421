"""The fastest kernels for a problem."""

from typing import Literal

from projections.answers.base import Answer, TrustFile
from projections.answers.passes import Passes
from projections.answers.query import Query, QueryTerm
from projections.answers.runs import RunSummary

Aspect = Literal[
    "operation", "sizes", "workload", "gpu", "environment", "protocol", "metric", "serving_setup"
]
"""Something in which groups can differ."""


class Code(Answer):
    """What is known of a run's code, and each way to get it."""

    held: Literal["public", "private", "erased", "digest_only"] | None = None  # None: no file named
    digest: str | None = None
    checkout: str | None = None  # a command
    download: str | None = None  # under the ledger's URL if it has one, and else a path
    repository: str | None = None
    commit: str | None = None
    published_at: str | None = None  # where its manifest says that it came from
    language: str | None = None
    license: str | None = None


class Pick(Answer):
    """A run that is the fastest of some kind in its group."""

    run: RunSummary
    gap: float  # to the value of the group's fastest, as a fraction of that
    passes: Passes | None  # None where its implementation was measured once
    code: Code


class Near(Answer):
    """How a group stands to a size that was asked for, and was not measured."""

    axis: str
    asked: int
    measured: int
    side: Literal["below", "above"]
    is_last: bool  # whether nothing was measured on the other side, under the same conditions


class BestGroup(Answer):
    group: str
    comparison_key: str | None
    operation: str | None
    workload: str | None
    axes: dict[str, int]
    dtypes: list[str]
    gpu: str | None
    protocol: str | None
    protocol_title: str | None
    environment: str | None
    software: dict[str, str]
    higher_is_better: bool
    ranked: int  # runs
    best: str  # the digest of the fastest run that the query allows
    chosen: Pick  # that run
    # These four are of the whole group, whatever the query allows.
    fastest: Pick
    verified: Pick | None  # or replicated
    licensed: Pick | None  # its source and its licence are both known
    unflagged: Pick | None  # given only where the fastest has a flag
    near: Near | None = None


class Choices(Answer):
    """A filter that would narrow an answer, and some of its values."""

    filter: Literal["operation", "gpu", "axis"]
    axis: str | None
    values: list[str | int]
    total: int  # values


class Unmeasured(Answer):
    """A size that was asked for, and the closest that were measured, whatever their other sizes."""

    axis: str
    asked: int
    below: int | None
    above: int | None


class Best(Answer):
    size: int
    query: Query
    exact: list[BestGroup]
    nearest: list[BestGroup]  # empty unless no group matches exactly
    # Why `exact` is empty: no run matches, none that matches is ranked, or none meets `unmet`.
    outcome: Literal["exact", "no_match", "unranked", "ruled_out"]
    unmet: list[QueryTerm] = []  # the terms about level, licence or source, if they left nothing
    next_offset: int | None = None  # give it as `offset` for the next groups
    more: int | None = 0  # at most so many groups follow; None where they were not counted
    differ_in: list[Aspect] = []  # the groups do, and so are not one ranking
    narrow_by: list[Choices] = []
    unmeasured: list[Unmeasured] = []  # where no case is off on one axis alone
    too_broad_for_nearest: bool = False
    trust: TrustFile | None = None
