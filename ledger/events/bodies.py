"""What each type of event says. A body is checked on its own here; `ledger.rules` checks it
against the ledger."""

from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from ledger.base import limits, times
from ledger.base.characters import is_visible, trim
from ledger.base.errors import BadInput
from ledger.base.model import (
    Count,
    Digest,
    Natural,
    Positive,
    Slug,
    Strict,
    Text200,
    Text500,
    Text2000,
    Token,
)
from ledger.events.text import HttpsUrl
from ledger.events.types import AttestationType, DisputeType, Outcome, Role
from ledger.manifests.fields import Timestamp
from ledger.manifests.identity import RUN_KINDS, Manifest
from ledger.manifests.run import Status
from ledger.signing.public import key_bytes


def _strong(key: str) -> str:
    try:
        key_bytes(key)
    except BadInput as error:
        raise ValueError(str(error)) from None
    return key


def _origin(text: str) -> str:
    if not is_visible(text) or "+" in text or "://" in text or text[-1] == "/":
        raise ValueError(
            "an origin is a URL without scheme, spaces, `+` or final slash: example.org/kernels"
        )
    return text


def _not_blank(text: str) -> str:
    if not trim(text):
        raise ValueError("it is blank")
    return text


def _real_instant(text: str) -> str:
    if not times.is_timestamp(text):
        raise ValueError(f"{text!r} is not a real date and time")
    return text


@cache
def _manifest_parser() -> Callable[[Any], Manifest]:
    from ledger.manifests.kinds import parse_manifest  # only writers and auditors load its models

    return parse_manifest


def _check_manifest(document: dict[str, Any], digest: str, kinds: tuple[str, ...] | None) -> None:
    try:
        manifest = _manifest_parser()(document)
    except BadInput as error:
        raise ValueError(f"manifest: {error}") from None
    if manifest.document is not document or manifest.digest != digest:
        raise ValueError(f"the manifest is not in normal form, or its digest is not {digest}")
    if (manifest.kind in RUN_KINDS) if kinds is None else (manifest.kind not in kinds):
        raise ValueError(f"this type of event cannot carry a {manifest.kind}")


PublicKey = Annotated[str, AfterValidator(_strong)]
Label = Annotated[str, Field(max_length=200), AfterValidator(_not_blank)]
Tolerance = Annotated[float, Field(ge=0, le=1)]
# Each instant has one spelling, so these compare as text just as they do in time.
Instant = Annotated[
    str,
    Field(pattern=r"^[0-9]{4}-[0-9]{2}-[0-9]{2}T([01][0-9]|2[0-3])(:[0-5][0-9]){2}\.[0-9]{3}Z$"),
    AfterValidator(_real_instant),
]


class BlobRef(Strict):
    digest: Digest
    size: Natural
    visibility: Literal["public", "private"]


class TextRef(BlobRef):
    """Salted free text, kept beside the log so that it can be erased."""

    size: Annotated[int, Field(gt=0, le=limits.TEXT_BLOB)]
    visibility: Literal["public"]


class PrivateRef(BlobRef):
    visibility: Literal["private"]


class Quantity(Strict):
    value: Positive
    unit: Annotated[Token, Field(max_length=50)]


class Policy(Strict):
    rules: Literal[1]
    ranking: Literal["ranking-v1"]
    tolerance: Tolerance
    protocol_tolerances: dict[Digest, Tolerance]
    group_tolerances: dict[Digest, Tolerance]
    attesters: Literal["any", "granted"]
    url: Annotated[Text500, Field(pattern=r"^https?://[A-Za-z0-9._~:/\[\]%-]+$")] | None = None


class Body(Strict):
    def blobs(self) -> tuple[BlobRef, ...]:
        """The blobs that must be stored with this event."""
        return ()


class Reasoned(Body):
    text: TextRef

    def blobs(self) -> tuple[BlobRef, ...]:
        return (self.text,)


class Created(Body):
    origin: Annotated[str, Field(min_length=1, max_length=255), AfterValidator(_origin)]
    log_key: PublicKey
    name: Label  # of the signer, who is the first maintainer
    policy: Policy


class Granted(Body):
    key: PublicKey
    role: Role
    name: Label
    operator: Label | None = None
    machine: Label | None = None

    @model_validator(mode="after")
    def _runners_have_a_place(self) -> Self:
        if self.role == "runner" and not (self.operator and self.machine):
            raise ValueError("a runner's grant must name its operator and its machine")
        if self.role != "runner" and (self.operator or self.machine):
            raise ValueError("only a runner's grant names an operator and a machine")
        return self


class Revoked(Reasoned):
    key: PublicKey
    compromised_since: Natural | None = None


class PolicySet(Body):
    policy: Policy


class Rotated(Body):
    key: PublicKey
    size: Count
    root: Annotated[str, Field(max_length=44)]
    signature: Annotated[str, Field(max_length=88)]  # by the old log key: see `rotation`


class Captured(Body):
    blob: BlobRef
    name: Text500
    kind: Literal["input", "log", "definition", "solution", "source", "workload"]

    def blobs(self) -> tuple[BlobRef, ...]:
        return (self.blob,)


class SourceDescribed(Body):
    source: Slug
    name: Label
    url: HttpsUrl | None = None
    licence: Text500 | None = None
    credit: Text500 | None = None
    terms: Text2000 | None = None


class Registered(Body):
    digest: Digest
    manifest: dict[str, Any]
    names: Annotated[list[Label], Field(max_length=64)] | None = None

    @model_validator(mode="after")
    def _manifest_fits(self) -> Self:
        _check_manifest(self.manifest, self.digest, None)
        return self


class BoundStated(Body):
    """The least time that a source says a workload can take on one GPU."""

    source: Slug
    workload: Digest
    gpu: Label
    protocol: Digest | None = None
    latency_ns: Count


class Stated(Strict):
    """What a catalogue or leaderboard said of a run. It is shown as that party's claim."""

    by: Label
    id: Text200 | None = None
    rank: Count | None = None
    comparison_key: Annotated[str, Field(pattern=r"^sha256:[0-9a-f]{8,64}$")] | None = None
    published: (
        Annotated[str, Field(pattern=r"^[0-9]{4}-[0-9]{2}-[0-9]{2}[0-9T:.Z]{0,30}$")] | None
    ) = None
    details: dict[Text200, Text2000] | None = None


class Provenance(Strict):
    file: Digest
    row: Text200
    parser: Text200


class IngestFields(Body):
    """An ingest, for a caller that has checked its manifest already."""

    run: Digest
    manifest: dict[str, Any]
    source: Slug
    external_id: Text500 | None = None
    project: Text200 | None = None
    solution: Text200 | None = None
    provisional: Literal[True] | None = None
    stated: Stated | None = None
    disqualified: Literal[True] | None = None
    supersedes: Digest | None = None
    provenance: Provenance | None = None
    files: dict[Token, Digest] | None = None  # captured files, by the part that each plays


class Ingested(IngestFields):
    @model_validator(mode="after")
    def _manifest_fits(self) -> Self:
        _check_manifest(self.manifest, self.run, RUN_KINDS)
        return self


class Traced(Strict):
    digest: Digest
    manifest: dict[str, Any]
    matched_by: Literal["source", "name"]

    @model_validator(mode="after")
    def _manifest_fits(self) -> Self:
        _check_manifest(self.manifest, self.digest, ("BenchmarkRun",))
        return self


class Typed(Strict):
    """A rerun that a runner typed in. It has no manifest, since nothing measured one."""

    gpu: Label
    status: Status
    measured: Quantity | None = None
    observed_at: Timestamp

    @model_validator(mode="after")
    def _a_pass_has_a_value(self) -> Self:
        if self.status == "passed" and not self.measured:
            raise ValueError("a rerun that passed needs its measured value")
        return self


class Rerun(Body):
    run: Digest
    traced: Traced | None = None
    typed: Typed | None = None
    files: Annotated[list[PrivateRef], Field(max_length=8)] | None = None

    @model_validator(mode="after")
    def _has_one_measurement(self) -> Self:
        if (self.traced is None) == (self.typed is None):
            raise ValueError("a rerun is either traced or typed")
        return self

    def blobs(self) -> tuple[BlobRef, ...]:
        return tuple(self.files or ())


class Attested(Reasoned):
    run: Digest
    type: AttestationType
    measured: Quantity | None = None


class Disputed(Reasoned):
    run: Digest
    type: DisputeType


class Closed(Reasoned):
    """Withdraws or hides the attestation or dispute at `entry`."""

    run: Digest
    entry: Natural


class Resolved(Closed):
    outcome: Outcome


class Retracted(Reasoned):
    run: Digest
    source: Slug | None = None  # set when this repeats a source's own decision


class Superseded(Retracted):
    by: Digest


class Reinstated(Reasoned):
    run: Digest
    undo: Literal["retraction", "supersession"]


class Erased(Reasoned):
    digest: Digest


class Barred(Reasoned):
    """Bans what was observed under a protocol: at any time, or at `from` and before `until`."""

    protocol: Digest
    start: Instant | None = Field(None, alias="from")
    until: Instant | None = None

    @model_validator(mode="after")
    def _span_is_not_empty(self) -> Self:
        if self.start and self.until and self.start >= self.until:
            raise ValueError("a bar's `from` must be earlier than its `until`")
        return self


class Lifted(Reasoned):
    protocol: Digest
    bar: Natural  # the entry that barred it
