"""The ledger as a whole: its status, policy and keys."""

from projections.answers.base import Answer, Signer, TrustFile
from projections.answers.witnesses import Witnessed


class SourceAge(Answer):
    """When a source last brought the ledger anything, by an ingest or a sync."""

    source: str
    name: str
    entry: int
    updated_at: str
    age_days: int  # whole days from then until now
    synced_at: str | None  # of the last sync that found a change


class Status(Answer):
    origin: str
    id: str
    size: int
    root: str
    vkey: str
    first_vkey: str
    recorded_at: str
    runs: int
    serving_runs: int
    groups: int
    reruns: int
    attestations: int
    open_disputes: int
    clock_warning: str | None = None  # while the last entry is dated ahead of this host's clock
    url: str | None
    trust: TrustFile | None = None
    witnessed: Witnessed | None = None
    alarm: str | None = None  # while a witness knows a larger or different tree
    sources: list[SourceAge] = []


class Bar(Answer):
    """A bar that is in force."""

    entry: int
    protocol: str
    title: str | None  # of the protocol, once its manifest is known
    observed_from: str | None
    observed_until: str | None
    span: str  # those two, in words
    reason: str


class Policy(Answer):
    entry: int
    rules: int
    ranking: str
    tolerance: float
    protocol_tolerances: dict[str, float]
    group_tolerances: dict[str, float]
    attesters: str
    url: str | None = None
    bars: list[Bar] = []


class KeyInfo(Signer):
    operator: str | None
    machine: str | None
    granted: int | None
    revoked: int | None
    compromised_since: int | None
