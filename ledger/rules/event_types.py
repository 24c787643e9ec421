"""Every event type, one row each. A released row never changes: a new rule is a new version."""

import reprlib
from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

import orjson

from ledger.base.canonical import Json
from ledger.base.errors import BadEntry, TooNew
from ledger.events import bodies
from ledger.events.entry import Entry
from ledger.events.types import Role, Type
from ledger.rules import bars, blobs, governance, references, remarks, results
from ledger.rules.facts import Changes, Facts
from ledger.rules.proposal import Place, Proposal


class Affects(Enum):
    """Which answers an event can change."""

    KEYS = auto()  # who may sign, and what they are called
    EVERYTHING = auto()  # a revocation can void any entry
    POLICY = auto()  # every run's level and flags
    BLOBS = auto()  # which files and texts are held
    CONTEXT = auto()  # what is known of the sources and manifests that runs name
    BOUND = auto()  # the flags of the runs of one workload
    RESULT = auto()  # whether one run counts, and so its group's ranks
    STANDING = auto()  # whether a run, and the runs that succeed it, may be ranked
    EVIDENCE = auto()  # one run's level and flags
    REMARKS = auto()  # what is said of one run, and of the runs that succeed it
    BARS = auto()  # whether the runs of one protocol may be ranked, and their reruns count


# A compromised key's other entries stand, because later entries were admitted on their strength.
_VOIDABLE = (
    Affects.BOUND,
    Affects.RESULT,
    Affects.STANDING,
    Affects.EVIDENCE,
    Affects.REMARKS,
    Affects.BARS,
)


BodyModel = type[bodies.Body]


class EventType(NamedTuple):
    type: Type
    version: int
    body: BodyModel  # what it must look like, on its own
    roles: tuple[Role, ...] | None  # who may sign it; None admits any key
    rule: Callable[[Facts, Proposal, Place], Changes]  # whether it fits the ledger
    subject: str | None  # the body's member that it is about; None for the ledger itself
    affects: Affects

    @property
    def uri(self) -> str:
        return f"urn:kernel-ledger:{self.type}:v{self.version}"

    @property
    def voidable(self) -> bool:
        return self.affects in _VOIDABLE

    def subject_in(self, body: Json) -> str | None:
        """The run, manifest, blob, workload, protocol, key or source that an event is about."""
        about = body[self.subject] if self.subject else None
        return about["digest"] if isinstance(about, dict) else about


_M: tuple[Role, ...] = ("maintainer",)
_I: tuple[Role, ...] = ("importer", "maintainer")
_R: tuple[Role, ...] = ("runner",)

# fmt: off
_ROWS = (
    (Type.CREATED,    1, bodies.Created,         _M,   governance.create,          None,       Affects.KEYS),
    (Type.GRANTED,    1, bodies.Granted,         _M,   governance.grant,           "key",      Affects.KEYS),
    (Type.REVOKED,    1, bodies.Revoked,         _M,   governance.revoke,          "key",      Affects.EVERYTHING),
    (Type.POLICY,     1, bodies.PolicySet,       _M,   governance.set_policy,      None,       Affects.POLICY),
    (Type.ROTATED,    1, bodies.Rotated,         _M,   governance.rotate,          "key",      Affects.KEYS),
    (Type.CAPTURED,   1, bodies.Captured,        _I,   blobs.capture,              "blob",     Affects.BLOBS),
    (Type.ERASED,     1, bodies.Erased,          _M,   blobs.erase,                "digest",   Affects.BLOBS),
    (Type.SOURCE,     1, bodies.SourceDescribed, _I,   references.describe_source, "source",   Affects.CONTEXT),
    (Type.REGISTERED, 1, bodies.Registered,      _I,   references.register,        "digest",   Affects.CONTEXT),
    (Type.BOUND,      1, bodies.BoundStated,     _I,   references.state_bound,     "workload", Affects.BOUND),
    (Type.INGESTED,   1, bodies.Ingested,        _I,   results.ingest,             "run",      Affects.RESULT),
    (Type.RERUN,      1, bodies.Rerun,           _R,   results.rerun,              "run",      Affects.EVIDENCE),
    (Type.RETRACTED,  1, bodies.Retracted,       _I,   results.retract,            "run",      Affects.STANDING),
    (Type.SUPERSEDED, 1, bodies.Superseded,      _I,   results.supersede,          "run",      Affects.STANDING),
    (Type.REINSTATED, 1, bodies.Reinstated,      _M,   results.reinstate,          "run",      Affects.STANDING),
    (Type.ATTESTED,   1, bodies.Attested,        None, remarks.remark,             "run",      Affects.REMARKS),
    (Type.DISPUTED,   1, bodies.Disputed,        None, remarks.remark,             "run",      Affects.REMARKS),
    (Type.WITHDRAWN,  1, bodies.Closed,          None, remarks.close,              "run",      Affects.REMARKS),
    (Type.HIDDEN,     1, bodies.Closed,          _M,   remarks.close,              "run",      Affects.REMARKS),
    (Type.RESOLVED,   1, bodies.Resolved,        _M,   remarks.close,              "run",      Affects.REMARKS),
    (Type.BARRED,     1, bodies.Barred,          _M,   bars.bar,                   "protocol", Affects.BARS),
    (Type.LIFTED,     1, bodies.Lifted,          _M,   bars.lift,                  "protocol", Affects.BARS),
)
# fmt: on

EVENT_TYPES = {row[0]: EventType._make(row) for row in _ROWS}
RULES_VERSION = (1, "ranking-v1")
_BY_URI = {row.uri: row for row in EVENT_TYPES.values()}


class PlainEvent(NamedTuple):
    """An event as plain JSON."""

    type: Type
    signer: str
    body: Json


def type_named(uri: object) -> EventType:
    """Raises TooNew for a type or version that this release does not know."""
    if not isinstance(uri, str) or uri not in _BY_URI:
        shown = uri[:100] if isinstance(uri, str) else reprlib.repr(uri)
        raise TooNew(f"the event type {shown!r}")
    return _BY_URI[uri]


def check_rules_version(body: Json) -> None:
    """Raises TooNew if the body sets a policy whose rules or ranking this release lacks."""
    match body:
        case {"policy": {"rules": rules, "ranking": ranking}}:
            if (rules, ranking) != RULES_VERSION or rules is True:
                raise TooNew(f"rules version {rules!r:.20} with {ranking!r:.20}")


def plain_event(entry: Entry) -> PlainEvent:
    """For readers that take the log's own checks as done. Raises TooNew or BadEntry."""
    try:
        statement = orjson.loads(entry.envelope.payload)
        kind, predicate = type_named(statement["predicateType"]).type, statement["predicate"]
        check_rules_version(predicate["body"])
        return PlainEvent(kind, predicate["signer"], predicate["body"])
    except TooNew as error:
        raise error.in_entry(entry.position) from None
    except (ValueError, KeyError, TypeError):
        raise BadEntry(entry.position, "its payload is not an event") from None
