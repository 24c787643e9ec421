"""The log, and what its entries changed."""

from typing import Any, Literal

from projections.answers.base import Answer, Signer, Tally, TrustFile
from projections.model.evidence import Caveat

ClosingKind = Literal[
    "withdrawn",
    "hidden",
    "upheld",
    "rejected",
    "reinstated",
    "lifted",
    "revoked",
    "voided",
    "erased",
]


class Closing(Answer):
    """A later entry that ended an earlier one's effect, or erased its text or file."""

    kind: ClosingKind
    entry: int
    recorded_at: str
    signer: Signer
    reason: str


class LogEntry(Answer):
    index: int
    recorded_at: str
    type: str
    event_id: str
    signer: Signer
    summary: str
    run: str | None
    voided: bool
    body: dict[str, Any]
    text: dict[str, str] | None  # empty once erased, or where this copy lacks it
    erased: bool
    erases: list[int] = []  # for an erasure, the entries whose text or file it removed
    statement: dict[str, Any] = {}  # all that was signed; the bytes are its canonical JSON
    signature: str = ""  # Ed25519 in base64, over the statement in a DSSE envelope
    closings: list[Closing] = []  # in log order


class Transition(Answer):
    field: str
    before: str | int | None
    after: str | int | None
    tally: Tally | None = None  # of a level, afterwards


class Moment(Answer):
    """One step in a run's history: an entry, and what it changed."""

    cause: LogEntry
    changes: list[Transition]
    trust: TrustFile | None = None


ChangeKind = Literal[
    "new",
    "voided",
    "retracted",
    "reinstated",
    "superseded",
    "restored",
    "barred",
    "unbarred",
    "leader",
    "level",
]


class Change(Answer):
    kind: ChangeKind
    group: str
    run: str
    title: str
    before: str | None
    after: str | None
    entry: int
    tally: Tally | None = None  # of a level, afterwards
    caveats: list[Caveat] = []


class Act(Answer):
    """Something that a maintainer did: one entry, or like entries that came in bulk."""

    entry: int  # the first; the summary and reason are this one's
    type: str
    entries: list[int]
    recorded_at: str
    signer: Signer
    source: str | None  # in whose name a correction was made
    summary: str
    reason: str | None
    voided: bool
    erases: list[int]  # the entries whose text or file it removed
    ranks_changed: int  # runs that were there before it, and gained, lost or changed a rank
    levels_changed: int
    flags_changed: int  # runs that gained or lost a flag, such as `contested`


class Finding(Answer):
    """A reason to doubt what a ledger says. It breaks no rule, so it fails no audit."""

    kind: str
    entries: list[int]
    text: str
    runs: list[str] = []


class Diff(Answer):
    from_size: int
    to_size: int
    changes: list[Change]
    trust: TrustFile | None = None
    governance: list[Act] = []
