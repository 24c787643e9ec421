"""One run, in brief and in full."""

from typing import Any, Literal

from projections.answers.base import Answer, Signer, Source, Tally, TrustFile
from projections.answers.remarks import Attestation, Dispute
from projections.answers.witnesses import Witnessed
from projections.model.evidence import Caveat, Level, Verdict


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
    variant: str | None = None  # what tells its group from others of that workload and GPU


class Explanation(Answer):
    """Why a run has a level, flag or exclusion, and the entries that this rests on."""

    code: str
    text: str
    entries: list[int]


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


class Scalar(Answer):
    """An input that is one number."""

    dtype: str
    value: float | None  # None where only the operation names it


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
    license: str | None = None  # of the implementation
    scalars: dict[str, Scalar] = {}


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
    observed_before: str | None = None  # the cut-off under which the rank and level hold
    trust: TrustFile | None = None
    existed_by: Witnessed | None = None
    doi: str | None = None  # of a snapshot
