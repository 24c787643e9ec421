"""What is computed: operations, and the cases and suites that they are measured on."""

from typing import Annotated, Literal

from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from ledger.base.model import (
    Count,
    Digest,
    Integer,
    Natural,
    Slug,
    Strict,
    Text200,
    Text500,
    Text2000,
    Token,
)
from ledger.manifests.fields import Artifact, Document, NonNegative, Ratio

SpecialValues = Literal["reject", "exact_match", "ignore"]


def _dimension(value: object, validate: ValidatorFunctionWrapHandler) -> object:
    try:
        return validate(value)
    except ValidationError:
        raise ValueError(f"{value!r} is neither a size nor a lowercase axis name") from None


class Axis(Strict):
    role: Literal["variable", "constant", "derived"]
    type: Literal["integer"]
    value: Integer | None = None
    minimum: Integer | None = None
    maximum: Integer | None = None
    expression: Annotated[Text200, Field(pattern=r"^[a-z0-9_+\-*%/() ]+$")] | None = None


class TensorType(Strict):
    shape: Annotated[
        list[Annotated[Natural | Token, WrapValidator(_dimension)]], Field(min_length=1)
    ]
    dtype: Token
    layout: Literal["row_major", "col_major", "contiguous", "strided"] | None = None


class ScalarType(Strict):
    dtype: Token


class Argument(Strict):
    name: Token
    tensor: TensorType | None = None
    scalar: ScalarType | None = None


class Semantics(Strict):
    expression: Text2000 | None = None
    mutation: Literal["none", "in_place", "destination"]
    determinism: Literal["deterministic", "nondeterministic", "unspecified"]


class Reference(Strict):
    language: Token
    artifact: Artifact | None = None


class Operation(Strict):
    family: Slug
    axes: dict[Token, Axis]
    inputs: Annotated[list[Argument], Field(min_length=1)]
    outputs: Annotated[list[Argument], Field(min_length=1)]
    semantics: Semantics
    reference: Reference | None = None


class OperationSpec(Document):
    kind: Literal["OperationSpec"]
    spec: Operation


class TensorData(Strict):
    generator: Token
    seed: Natural | None = None
    parameters: dict[Token, float] | None = None
    artifact: Artifact | None = None


class Tensor(Strict):
    shape: Annotated[list[Natural], Field(min_length=1)]
    dtype: Token
    strides: list[Integer] | None = None
    alignment_bytes: Count | None = None
    data: TensorData | None = None


class Scalar(Strict):
    dtype: Token
    value: float


class Tolerances(Strict):
    comparator: Token
    max_absolute_error: NonNegative | None = None
    max_relative_error: NonNegative | None = None
    required_matched_ratio: Ratio | None = None
    nan_policy: SpecialValues | None = None
    infinity_policy: SpecialValues | None = None


class Case(Strict):
    operation_spec_digest: Digest
    axes: dict[Token, Integer]
    tensors: dict[Token, Tensor]
    scalars: dict[Token, Scalar] | None = None
    correctness: Tolerances


class WorkloadCase(Document):
    kind: Literal["WorkloadCase"]
    spec: Case


class SuiteCase(Strict):
    external_id: Text200
    axes: dict[Token, Integer]


class SuiteCorrectness(Strict):
    comparator: Token
    description: Text500 | None = None


class Aggregation(Strict):
    metric: Token
    statistic: Token


class Suite(Strict):
    operation_spec_digest: Digest
    cases: Annotated[list[SuiteCase], Field(min_length=1)]
    correctness: SuiteCorrectness
    aggregation: Aggregation


class WorkloadSuite(Document):
    kind: Literal["WorkloadSuite"]
    spec: Suite
