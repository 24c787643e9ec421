"""An event cut down to what the rules read. It is small, so worker processes return it cheaply."""

from binascii import b2a_base64
from collections.abc import Callable
from hashlib import sha256
from typing import NamedTuple

from ledger.base.canonical import Json, canonical, digest
from ledger.events.entry import Envelope
from ledger.events.statement import Event, open_event
from ledger.events.types import Type
from ledger.rules.facts import by_digest


class Proposal(NamedTuple):
    id: str
    type: Type
    ledger: str | None
    signer: str
    body: Json
    blobs: tuple[tuple[str, int, bool], ...]  # digest, size, and whether it is public

    def likely_facts(self) -> list[bytes]:
        """The keys that deciding it will read, but for the few that every event reads."""
        keys = [by_digest(b"e", self.id), *(by_digest(b"b", blob[0]) for blob in self.blobs)]
        for prefix, field in ((b"r", "run"), (b"r", "measurement"), (b"m", "manifest")):
            if field in self.body:
                keys.append(by_digest(prefix, self.body[field]))
        return keys


class Checked(NamedTuple):
    """An envelope that has passed `check`. Sinks take nothing else."""

    envelope: Envelope
    proposal: Proposal


class Place(NamedTuple):
    """Where in the log an event would go."""

    entry: int
    recorded_at: int
    leaf: bytes
    root: Callable[[], bytes]  # of the entries before it


class Unchanged(Exception):
    """The event would change nothing, so it has no place in the log."""


def check(envelope: Envelope) -> Checked:
    return Checked(envelope, propose(open_event(envelope)))


def propose(event: Event) -> Proposal:
    body = event.plain
    if event.type is Type.INGESTED:
        body = {"run": body["run"], "source": body["source"], "claims": claims(body)}
    elif event.type is Type.REGISTERED:
        body = {"manifest": body["digest"], "names": body.get("names", [])}
    elif event.type is Type.RERUN:
        body = {"run": body["run"], "measurement": measurement_id(event.signer, body)}
    blobs = tuple((b.digest, b.size, b.visibility == "public") for b in event.body.blobs())
    return Proposal(event.id, event.type, event.ledger, event.signer, body, blobs)


def claims(ingest: Json) -> list[str]:
    """What an ingest says of its run, as short hashes. A second one must say something more."""
    source = ingest["source"].encode()
    said = [source]
    for field in ("externalId", "project", "stated", "disqualified", "supersedes"):
        if field in ingest:
            said.append(b"%b %b %b" % (source, field.encode(), canonical(ingest[field])))
    return [b2a_base64(sha256(claim).digest()[:9], newline=False).decode() for claim in said]


def measurement_id(signer: str, rerun: Json) -> str:
    return str(rerun["traced"]["digest"]) if "traced" in rerun else digest([signer, rerun["typed"]])
