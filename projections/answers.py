"""What reads return. These fields are public: one may be added, none renamed or removed."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from projections.model.evidence import Caveat, Level, Verdict


class Answer(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, extra="forbid")


class TrustFile(Answer):
    """The reader's trust file, by which an answer's levels and flags were computed."""

    runners: list[str] | None = None  # fingerprints
    tolerance: float | None = None
    typed: bool = True


class Tally(Answer):
    """How many of the reruns that count agree, whether or not they are a runner's latest."""

    agree: int
    of: int


class Cosignature(Answer):
    witness: str  # the name in its key, which anyone can choose
    vkey: str
    time: str


class Witnessed(Answer):
    """What witnesses say of the log's first `size` entries, from cosignatures that were checked.

    As `witnessed`, `time` is when they last knew no larger log. As `existed_by`, it is when they
    had first seen the entry.
    """

    size: int
    time: str
    chosen_by: Literal["policy", "ledger"]  # the reader's policy, or whoever runs the ledger
    cosignatures: list[Cosignature]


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


class Signer(Answer):
    key: str
    fingerprint: str
    name: str | None
    role: str | None


class KeyInfo(Signer):
    operator: str | None
    machine: str | None
    granted: int | None
    revoked: int | None
    compromised_since: int | None


class Source(Answer):
    source: str
    name: str
    url: str | None = None
    licence: str | None = None
    credit: str | None = None
    terms: str | None = None


class Measured(Answer):
    """What the runners measured, in the run's unit, over all its reruns that count."""

    value: float | None  # the median of the runners' medians; None if every rerun failed
    low: float | None
    high: float | None
    reruns: int  # that gave a value
    runners: int  # likewise
    failed: int
    typed: int  # reruns that were typed in, and not read from a harness


class RunSummary(Answer):
    digest: str
    kind: Literal["kernel", "serving"]
    title: str
    status: str
    value: float | None
    unit: str | None
    metric: str | None
    statistic: str | None
    group: str
    comparison_key: str | None
    rank: int | None
    eligible: bool
    reasons: list[str]
    evidence: Level
    flags: list[str]
    observed_at: str
    operation: str | None
    workload: str | None
    gpu: str | None
    project: str | None
    solution: str | None
    source: str
    external_id: str | None
    source_metrics: dict[str, float | str]
    entry: int
    measured: Measured | None = None
    tally: Tally | None = None  # None where no rerun counts
    caveats: list[Caveat] = []
    trust: TrustFile | None = None


class Explanation(Answer):
    """Why a run has a level, flag or exclusion, and the entries that this rests on."""

    code: str
    text: str
    entries: list[int]


class Remark(Answer):
    entry: int
    run: str
    recorded_at: str
    signer: Signer
    type: str
    note: str | None
    erased: bool
    url: str | None


class Attestation(Remark):
    environment: str | None
    value: float | None
    unit: str | None


class Dispute(Remark):
    state: Literal["open", "withdrawn", "upheld", "rejected"]
    closed_by: int | None
    resolution: str | None


class Rerun(Answer):
    entry: int
    run: str
    signer: Signer
    operator: str
    machine: str
    observed_at: str
    status: str
    value: float | None
    unit: str | None
    difference: float | None
    verdict: Verdict
    differs_in: str | None
    matched_by: Literal["source", "name", "typed"]
    current: bool  # whether this is its runner's latest comparable rerun
    barred_by: int | None = None  # the entry of a bar that keeps it from counting
    repeats: int | None = None  # the entry that held this measurement first
    trusted: bool = True  # False if the reader's trust file leaves it out


class Claim(Answer):
    """What a catalogue or leaderboard said of a run."""

    by: str
    id: str | None = None
    rank: int | None = None
    comparison_key: str | None = None
    published: str | None = None
    details: dict[str, str] = {}


class Ingestion(Answer):
    entry: int
    recorded_at: str
    signer: Signer
    source: Source
    external_id: str | None
    provisional: bool
    stated: Claim | None
    file: str | None
    file_name: str | None
    row: str | None
    parser: str | None
    file_held: Literal["public", "private", "erased", "digest_only"] | None = None
    # Where a public file is served: under the ledger's URL if it has one, and else as a path.
    file_url: str | None = None
    declared_url: str | None = None  # likewise, of what its importer declared, if anything


class Unlisting(Answer):
    """A sync found that the run's source no longer lists it."""

    entry: int
    recorded_at: str
    source: str
    synced_as: str  # the source's name in the configuration
    replaced_by: str | None  # the run that the source lists in its place
    still_listed_by: list[str] = []  # other names in the configuration


class Artifact(Answer):
    role: str
    digest: str
    uri: str | None
    held: Literal["public", "private", "erased", "digest_only"]


class RunDetail(RunSummary):
    size: int
    ranked: int  # eligible runs in its group
    leader: RunSummary | None
    gap: float | None  # to the leader's value, as a fraction of it
    tolerance: float
    bound_ns: int | None
    explanations: list[Explanation]
    next_level: Explanation | None
    superseded_by: str | None
    supersedes: list[str]
    ingests: list[Ingestion]
    reruns: list[Rerun]
    attestations: list[Attestation]
    disputes: list[Dispute]
    artifacts: list[Artifact]
    manifest: dict[str, Any]
    manifests: dict[str, dict[str, Any] | None]
    submitted_by: str | None = None  # the fingerprint of an author whose signature verifies
    existed_by: Witnessed | None = None
    unlisted: list[Unlisting] = []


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


class Difference(Answer):
    field: str
    values: list[Any]


class Comparison(Answer):
    size: int
    runs: list[RunSummary]
    comparable: bool
    winner: str | None
    verdict: str
    difference: Difference | None
    trust: TrustFile | None = None


class Task(Answer):
    """A run that is worth rerunning."""

    run: RunSummary
    why: list[str]
    rivals: int
    software: dict[str, str]
    declare: list[str]  # options for `rerun`
    source: Literal["held", "digest_only", "unknown"]
    public: bool  # whether a server or published copy gives the source out


class Citation(Answer):
    digest: str
    origin: str
    size: int
    root: str
    url: str | None
    text: str
    markdown: str
    bibtex: str
    trust: TrustFile | None = None
    existed_by: Witnessed | None = None
