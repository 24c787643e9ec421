"""The name of every event type. These strings are signed: never change one.

`ledger.rules.event_types` has the row that says what each type is.
"""

from enum import StrEnum
from typing import Literal

from ledger.base.canonical import Json

Role = Literal["maintainer", "importer", "runner", "contributor"]
AttestationType = Literal[
    "reproduced", "could_not_reproduce", "environment_note", "regression_observed"
]
DisputeType = Literal[
    "incorrect_result", "wrong_attribution", "license_issue", "comparability", "other"
]
Outcome = Literal["upheld", "rejected"]


class Type(StrEnum):
    CREATED = "ledger-created"
    GRANTED = "key-granted"
    REVOKED = "key-revoked"
    POLICY = "policy-set"
    ROTATED = "log-key-rotated"
    CAPTURED = "file-captured"
    SOURCE = "source-described"
    REGISTERED = "manifest-registered"
    BOUND = "bound-stated"
    INGESTED = "run-ingested"
    RERUN = "rerun-recorded"
    ATTESTED = "run-attested"
    DISPUTED = "dispute-opened"
    RESOLVED = "dispute-resolved"
    WITHDRAWN = "remark-withdrawn"
    HIDDEN = "attestation-hidden"
    RETRACTED = "run-retracted"
    REINSTATED = "run-reinstated"
    SUPERSEDED = "run-superseded"
    ERASED = "blob-erased"
    BARRED = "protocol-barred"
    LIFTED = "bar-lifted"


DECLARED = "declared"
"""In an ingest's `files`, the part of the file that records what its importer declared."""


def named_runs(body: Json) -> list[str]:
    """The run that an event is about, if any, and for a supersession the successor too."""
    return [body[member] for member in ("run", "by") if member in body]
