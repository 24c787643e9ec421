"""Attestations and disputes."""

from typing import Literal

from projections.answers.base import Answer, Signer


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
