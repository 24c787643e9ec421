"""The five kinds that describe a served model rather than one kernel."""

from typing import Annotated, Literal

from pydantic import Field

from ledger.base.model import (
    Count,
    Digest,
    Positive,
    Slug,
    Strict,
    Text100,
    Text200,
    Text500,
    Text2000,
    Token,
)
from ledger.manifests.fields import Commit, Document, Measurement, Timestamp


class ModelRepository(Strict):
    host: Literal["huggingface", "github", "other"]
    id: Text200
    revision: Text100 | None = None


class Tokenizer(Strict):
    name: Text200 | None = None
    revision: Text100 | None = None
    digest: Digest | None = None


class Model(Strict):
    model: Text200
    repository: ModelRepository | None = None
    tokenizer: Tokenizer | None = None
    architecture: Text100 | None = None
    parameter_count: Count | None = None
    context_length: Count | None = None
    modality: Token | None = None
    license: Text200 | None = None


class ModelRevision(Document):
    kind: Literal["ModelRevision"]
    spec: Model


class StackProject(Strict):
    name: Text200
    repository: Text2000 | None = None


class StackVersion(Strict):
    version: Annotated[str, Field(max_length=120)] | None = None
    commit: Commit | None = None
    container_digest: Digest | None = None


class Stack(Strict):
    project: StackProject
    revision: StackVersion
    backends: Annotated[list[Token], Field(max_length=8)] | None = None
    api_protocol: Token | None = None
    license: Text200 | None = None


class ServingStackRevision(Document):
    kind: Literal["ServingStackRevision"]
    spec: Stack


class Parallelism(Strict):
    tensor: Count | None = None
    pipeline: Count | None = None
    data: Count | None = None
    expert: Count | None = None
    context: Count | None = None


class KvCache(Strict):
    dtype: Token | None = None
    capacity_tokens: Count | None = None


class Limits(Strict):
    max_sequence_length: Count | None = None
    max_batch_size: Count | None = None
    max_num_tokens: Count | None = None


class Speculative(Strict):
    method: Token
    draft_model: Text200 | None = None


class Configuration(Strict):
    stack_digest: Digest
    dtype: Token | None = None
    quantization: Token | None = None
    parallelism: Parallelism | None = None
    attention_backend: Token | None = None
    kv_cache: KvCache | None = None
    limits: Limits | None = None
    speculative: Speculative | None = None
    options: dict[Token, Text500] | None = None


class ServingConfiguration(Document):
    kind: Literal["ServingConfiguration"]
    spec: Configuration


class Dataset(Strict):
    name: Text200
    digest: Digest | None = None


class Lengths(Strict):
    distribution: Token
    mean: Positive | None = None
    maximum: Count | None = None
    artifact_digest: Digest | None = None


class Tokens(Strict):
    prompt: Lengths | None = None
    output: Lengths | None = None


class Objective(Strict):
    metric: Token
    statistic: Token
    operator: Literal["<=", "<"]
    value: Positive
    unit: Token


class Sampling(Strict):
    temperature: float | None = None
    seeded: bool | None = None


class Traffic(Strict):
    dataset: Dataset | None = None
    tokens: Tokens | None = None
    streaming: bool
    load_generation: Literal["open_loop", "closed_loop", "offline"]
    arrival: Token | None = None
    request_rate_per_second: Positive | None = None
    slo: Annotated[list[Objective], Field(max_length=8)] | None = None
    sampling: Sampling | None = None
    duration_seconds: Count | None = None
    request_count: Count | None = None


class ServingWorkload(Document):
    kind: Literal["ServingWorkload"]
    spec: Traffic


class Topology(Strict):
    accelerator_vendor: Token | None = None
    accelerator_model: Text200
    accelerators_per_node: Count
    node_count: Count
    interconnect: Text200 | None = None


class LoadHarness(Strict):
    name: Token
    version: Text100


class ServingSource(Strict):
    source: Slug
    benchmark: Text200
    scenario: Token
    division: Token
    category: Token
    external_id: Text500
    metrics: dict[Token, float | Text500] | None = None


class Served(Strict):
    model_digest: Digest
    configuration_digest: Digest
    workload_digest: Digest
    topology: Topology
    harness: LoadHarness
    placement: Token | None = None
    quality_policy: Token
    status: Literal["valid", "invalid", "incomplete_evidence"]
    measurements: Annotated[list[Measurement], Field(min_length=1, max_length=64)]
    source_native: ServingSource | None = None
    caveats: Annotated[list[Text500], Field(max_length=16)] | None = None
    observed_at: Timestamp


class ServingRun(Document):
    kind: Literal["ServingRun"]
    spec: Served
