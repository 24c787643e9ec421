"""What happened to records, levels, disputes and runs, the latest first."""

from typing import Literal

from projections.answers.base import Answer, Signer, Tally, TrustFile
from projections.answers.changes import ChangeKind
from projections.model.evidence import Caveat, Level

Topic = Literal["records", "firsts", "levels", "disputes", "corrections", "supersessions"]
"""`firsts` are the records of new groups, and `records` all later changes of a group's holder."""


class NewsRun(Answer):
    """A run that an item is about. `standing` and `flags` are of the point that was asked for."""

    digest: str
    title: str
    entrant: str
    value: float | None
    unit: str | None
    standing: Literal["standing", "retracted", "superseded", "barred", "voided"]
    evidence: Level | None  # None once it is voided
    flags: list[str]
    tally: Tally | None = None
    caveats: list[Caveat] = []


class NewsItem(Answer):
    id: str  # within one ledger, the same under every filter and at every later size
    topic: Topic
    kind: ChangeKind | Literal["disputed", "dispute_closed"]
    entry: int  # that caused it
    recorded_at: str
    group: str
    operation: str | None
    workload: str | None
    gpu: str | None
    variant: str | None  # as in a `RunSummary`
    run: NewsRun | None  # of a record, who holds it afterwards, if anybody does
    previous: NewsRun | None = None  # who held the record before
    before: str | None = None  # as in a `Change`; of a dispute, its type
    after: str | None = None  # likewise; of a dispute, its state afterwards
    tally: Tally | None = None  # of a level, afterwards
    caveats: list[Caveat] = []
    signer: Signer  # of the entry
    note: str | None = None  # the entry's note or reason, or that it was erased


class News(Answer):
    from_size: int
    to_size: int
    items: list[NewsItem]
    more: list[Topic]  # the topics that may have earlier items than these
    trust: TrustFile | None = None
