"""The name of every event type, and who may sign it. These strings are signed: never change one."""

from enum import StrEnum
from typing import Literal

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

    @property
    def uri(self) -> str:
        return f"urn:kernel-ledger:{self.value}:v1"


BY_URI = {kind.uri: kind for kind in Type}

_MAINTAINER: tuple[Role, ...] = ("maintainer",)
_IMPORTER: tuple[Role, ...] = ("importer", "maintainer")

ROLES: dict[Type, tuple[Role, ...] | None] = {
    Type.CREATED: _MAINTAINER,
    Type.GRANTED: _MAINTAINER,
    Type.REVOKED: _MAINTAINER,
    Type.POLICY: _MAINTAINER,
    Type.ROTATED: _MAINTAINER,
    Type.CAPTURED: _IMPORTER,
    Type.SOURCE: _IMPORTER,
    Type.REGISTERED: _IMPORTER,
    Type.BOUND: _IMPORTER,
    Type.INGESTED: _IMPORTER,
    Type.RERUN: ("runner",),
    Type.ATTESTED: None,
    Type.DISPUTED: None,
    Type.RESOLVED: _MAINTAINER,
    Type.WITHDRAWN: None,
    Type.HIDDEN: _MAINTAINER,
    Type.RETRACTED: _IMPORTER,
    Type.REINSTATED: _MAINTAINER,
    Type.SUPERSEDED: _IMPORTER,
    Type.ERASED: _MAINTAINER,
}
"""None admits any key. An importer retracts and supersedes only on a source's behalf."""

PERMANENT = frozenset(
    {
        Type.CREATED,
        Type.GRANTED,
        Type.REVOKED,
        Type.POLICY,
        Type.ROTATED,
        Type.ERASED,
        Type.CAPTURED,
        Type.SOURCE,
        Type.REGISTERED,
    }
)
"""What a compromised key's revocation does not void: later entries were admitted because of it."""
