"""What jobs return. These fields are public: one may be added, none renamed or removed."""

from collections.abc import Iterable
from typing import Any, Literal

from ledger.base.errors import VerificationFailed
from ledger.log import Receipt
from projections.answers import Act, Answer, Finding, Tally, TrustFile, Witnessed
from projections.model.evidence import Caveat, Level, Verdict


class Written(Answer):
    """What became of the events of one action."""

    receipts: list[Receipt]
    entry: int | None  # of the last event that is in the log
    file: str | None = None  # where the events went, if not to a ledger
    unvoided: list[int] = []  # a compromised key's entries that still stand
    copies: list[int] = []  # after an erasure, other entries that still hold the same text


class Rotated(Written):
    vkey: str  # the new log key
    old_vkey: str
    for_witnesses: str  # what to send to each witness's operator


class Retired(Answer):
    retired: list[str]  # the vkeys of the earlier log keys that signed on this host until now
    vkey: str
    folder: str


WitnessOutcome = Literal["cosigned", "alarm", "overtaken", "refused", "failed", "not_asked"]


class WitnessReply(Answer):
    name: str
    vkey: str
    outcome: WitnessOutcome
    time: str | None  # of its cosignature
    cause: str | None  # why there is none


class Collected(Answer):
    """What the witnesses said to one checkpoint."""

    origin: str
    size: int
    root: str
    witnesses: list[WitnessReply]
    quorum_met: bool  # by the cosignatures of this round
    alarm: str | None  # why writes are stopped, and what to do


class Dismissed(Answer):
    dismissed: list[str]


class Refusal(Answer):
    row: str
    cause: str


class FileReport(Answer):
    path: str
    new: int
    known: int
    skipped: dict[str, int]
    refused: list[Refusal]
    notices: list[str]


class PlannedRun(Answer):
    digest: str
    title: str
    value: float | None
    unit: str | None
    group: str
    rank: int | None
    ranked: int
    barred_by: int | None = None  # the entry of a bar that covers it


class RetractedRun(Answer):
    digest: str
    title: str
    reason: str  # its source's


class IngestReport(Answer):
    dry_run: bool
    size: int
    appended: int  # entries; in a dry run, how many there would be
    events: dict[str, int]
    new: int
    known: int
    refused: int
    absent: list[str]  # results that the ledger has and a newer board does not
    files: list[FileReport]
    runs: list[PlannedRun]  # in a dry run
    private_files: list[str] = []  # those of the new runs that others cannot check them against
    retracted: list[RetractedRun] = []  # by their sources' disqualifications


class SyncedRun(Answer):
    digest: str
    title: str
    external_id: str | None
    status: str  # or `disqualified`
    value: float | None
    unit: str | None
    observed_at: str
    figures: dict[str, Any]  # the source's own


class SyncEdit(Answer):
    field: str  # a dotted path, such as `timing.samples`, `code.fileName` or `credit`
    old: Any
    new: Any


class SyncChange(Answer):
    old: SyncedRun
    new: SyncedRun  # it has the old digest where the ledger gained no run
    edits: list[SyncEdit] = []


class BoundChange(Answer):
    workload: str
    title: str
    gpu: str
    protocol: str | None
    old_ns: int
    new_ns: int


class SyncedSource(Answer):
    name: str
    outcome: Literal["updated", "unchanged", "failed", "off"]
    error: str | None = None
    exit_code: int = 0
    appended: int = 0  # entries; in a dry run, how many there would be
    responses: int = 0
    listed: int = 0  # runs
    new: list[SyncedRun] = []
    changed: list[SyncChange] = []
    changed_bounds: list[BoundChange] = []
    vanished: list[SyncedRun] = []
    returned: list[SyncedRun] = []
    partial: list[str] = []  # each part that may not have been seen whole, and why
    skipped: dict[str, int] = {}
    refused: list[Refusal] = []
    notices: list[str] = []


class SyncReport(Answer):
    ok: bool
    exit_code: int  # of the first source that failed
    dry_run: bool
    size: int
    appended: int
    sources: list[SyncedSource]


class PackedFile(Answer):
    name: str
    kind: Literal["results", "definition", "solution", "side"]
    size: int


class SubmitReport(Answer):
    file: str
    digest: str
    ledger: str  # its id
    submitted_by: str  # a fingerprint
    source: str  # that the runs will be filed under
    packed: list[PackedFile]  # all of which becomes public
    declared: dict[str, Any]  # and so does this
    signed: int  # runs
    new: int | None  # None, as is each rank, where no ledger was at hand
    known: int | None
    runs: list[PlannedRun]  # the new ones; with no ledger, all
    skipped: dict[str, int]
    notices: list[str]


class RerunLine(Answer):
    row: str
    title: str
    outcome: Literal["appended", "known", "signed", "planned", "unmatched", "refused"]
    run: str | None  # where nothing matched, the nearest
    note: str | None = None
    entry: int | None = None
    matched_by: Literal["source", "name", "typed"] | None = None
    status: str
    claimed: float | None = None
    measured: float | None = None
    unit: str | None = None
    difference: float | None = None
    verdict: Verdict | None = None
    level_before: Level | None = None
    level_after: Level | None = None
    tally: Tally | None = None  # afterwards, as are the caveats
    caveats: list[Caveat] = []
    barred_by: int | None = None  # the entry of a bar that keeps it from counting


class RerunReport(Answer):
    appended: int
    lines: list[RerunLine]
    kept: str | None = None  # a harness's traces, where some of them were not recorded
    file: str | None = None
    notices: list[str] = []
    dry_run: bool = False  # then lines are `planned`, and none is appended or signed

    def with_notices(self, notices: Iterable[str]) -> "RerunReport":
        return self.model_copy(update={"notices": [*self.notices, *notices]})


class CheckedOut(Answer):
    files: list[str]
    missing: list[str]
    software: dict[str, str]
    declare: list[str]  # options for `rerun`
    command: list[str] | None
    notices: list[str] = []


class Mismatch(Answer):
    """An ingest that contradicts the row that it cites."""

    entry: int
    run: str
    file: str
    file_name: str
    row: str
    field: str  # one of those that differ
    claimed: str  # by the run
    found: str  # in the file
    text: str


class UncheckedRuns(Answer):
    reason: str
    runs: int
    entries: list[int]


class CheckedFile(Answer):
    digest: str
    name: str
    matched: int
    mismatched: int
    unchecked: int
    omitted_rows: list[str]
    invalid_rows: list[str]  # those that cannot be read, which `--skip-invalid` passes over
    declared: list[dict[str, Any]]  # what its matching runs owe to their importer, not to the file
    solutions_by_name: bool  # whether private code kept some solutions from being read again
    submitted_by: str | None = None  # of a submission: its author, whose signature verifies


class SourcesReport(Answer):
    """Counts of runs, and what lies behind each count."""

    matched: int
    mismatched: int
    omitted: int
    unchecked: int
    mismatches: list[Mismatch]
    reasons: list[UncheckedRuns]
    files: list[CheckedFile]
    unused_files: list[str]  # the auditor's own, where the ledger has no file with that digest


class AuditReport(Answer):
    ok: bool
    location: str
    audited_at: str
    origin: str | None = None
    size: int | None = None
    root: str | None = None
    vkey: str | None = None
    trust: Literal["given", "pinned", "first_use"]
    checked: int = 0  # entries whose signatures and rules were checked this time
    rehashed: int = 0  # earlier entries that were only held against the tree
    blobs: dict[str, int] = {}
    consistent_with: list[int] = []
    projections: Literal["checked", "not_checked"] = "not_checked"
    failure: str | None = None
    bad_entry: int | None = None
    evidence: list[str] = []  # files that hold two signed checkpoints in conflict
    notes: list[str] = []
    checkpoint: str | None = None
    findings: list[Finding] = []
    governance: list[Act] = []
    governance_since: int | None = None  # the tree size; None where the projections were left out
    sources: SourcesReport | None = None
    cosignatures: int = 0  # that the log stores, all of which were checked
    witnessed: Witnessed | None = None  # only under a policy that has a quorum


class AuditFailed(VerificationFailed):
    """An audit found a fault.

    Args:
        report: The audit's report, kept as `report`. It has the `failure` and any `bad_entry`.
    """

    def __init__(self, report: AuditReport) -> None:
        super().__init__(report.failure)
        self.report = report


class Copied(Answer):
    origin: str
    size: int
    root: str
    vkey: str
    entries: int
    blobs: int
    withheld: int


class Published(Answer):
    folder: str
    size: int
    root: str
    tiles: int
    blobs: int
    removed: int


class Snapshot(Answer):
    folder: str
    digest: str
    origin: str
    size: int
    root: str
    format: str
    rows: dict[str, int]
    trust: TrustFile | None = None
    existed_by: Witnessed | None = None  # as the cosignatures in its proof show


class Verified(Answer):
    kind: Literal["proof", "snapshot"]
    origin: str
    size: int
    root: str
    vkey: str
    trust: Literal["given", "ledger", "unchecked"]
    proves: str
    does_not_prove: str | None
    entry: int | None = None
    run: str | None = None
    manifest: dict[str, Any] | None = None
    exporter: str | None = None
    replayed: bool = False
    trust_file: TrustFile | None = None  # that a snapshot's levels follow
    outdated: str | None = None  # the first row that release 1.0 computed and today's corrects
    witnessed: Witnessed | None = None  # these two only under a policy that has a quorum
    existed_by: Witnessed | None = None


class ManifestDigest(Answer):
    path: str
    kind: str
    title: str
    digest: str
