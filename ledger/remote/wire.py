"""The bodies of the one route that takes events, shared by the server and its client."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from ledger.base.model import Digest, Natural

EVENTS_ROUTE = "api/v1/events"


class PostedEvents(BaseModel):
    """Events that are committed together or not at all."""

    model_config = ConfigDict(title="Submission")  # its name in the OpenAPI document

    events: Annotated[
        list[dict[str, Any]], Field(min_length=1, max_length=4096, description="DSSE envelopes")
    ]
    blobs: Annotated[dict[Digest, str], Field(description="Base64, by digest")] = {}
    planned_at: Annotated[
        Natural | None,
        Field(
            description="The tree size from which an ingest or a policy was worked out. "
            "The answer is 409 if an entry that could change it has come since"
        ),
    ] = None


class ProvenReceipt(BaseModel):
    event_id: str
    outcome: Literal["appended", "known", "unchanged"]
    index: Natural | None
    note: str | None
    recorded_at: str | None
    proof: Annotated[list[str], Field(description="The inclusion path, lowest sibling first")]


class Acceptance(BaseModel):
    checkpoint: Annotated[str, Field(description="The signed checkpoint that the proofs lead to")]
    receipts: list[ProvenReceipt]
