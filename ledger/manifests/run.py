"""What was measured: one kernel run."""

from typing import Annotated, Literal

from pydantic import Field

from ledger.base.model import Count, Digest, Slug, Strict, Text200, Text500, Text2000, Token
from ledger.manifests.fields import (
    Artifact,
    Commit,
    Document,
    Duration,
    Measurement,
    NonNegative,
    Ratio,
    Timestamp,
)

Status = Literal[
    "passed",
    "incorrect_shape",
    "incorrect_dtype",
    "incorrect_numerical",
    "compile_error",
    "runtime_error",
    "timeout",
    "resource_exceeded",
    "invalid_reference",
    "policy_violation",
    "suspected_reward_hack",
    "incomplete_evidence",
    "revoked",
]


class Errors(Strict):
    comparator: Token
    maximum_absolute_error: NonNegative | None = None
    maximum_relative_error: NonNegative | None = None
    matched_ratio: Ratio | None = None


class Latency(Strict):
    median: Duration | None = None
    mean: Duration | None = None
    p05: Duration | None = None
    p95: Duration | None = None
    minimum: Duration | None = None
    maximum: Duration | None = None
    mad: Duration | None = None
    confidence95: Annotated[list[Duration], Field(min_length=2, max_length=2)] | None = None


class Timing(Strict):
    primary_statistic: Token
    samples: Count | None = None
    latency_ns: Latency
    raw_samples: Artifact | None = None


class SourceNative(Strict):
    source: Slug
    benchmark: Text200 | None = None
    external_id: Text500 | None = None
    metrics: dict[Token, float] | None = None


class HarnessRevision(Strict):
    repository: Text2000
    commit: Commit


class Evidence(Strict):
    logs: Artifact | None = None
    raw_samples: Artifact | None = None
    harness: HarnessRevision | None = None


class Run(Strict):
    implementation_digest: Digest
    workload_digest: Digest
    protocol_digest: Digest
    environment_digest: Digest
    status: Status
    correctness: Errors | None = None
    timing: Timing | None = None
    measurements: list[Measurement] | None = None
    source_native: SourceNative | None = None
    evidence: Evidence | None = None
    observed_at: Timestamp


class BenchmarkRun(Document):
    kind: Literal["BenchmarkRun"]
    spec: Run
