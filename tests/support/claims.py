"""What a dishonest maintainer can sign with no rule broken: a run that its file does not give."""

from copy import deepcopy

from ledger.events.types import Type
from ledger.manifests.kinds import parse_manifest


def ingest_of(ledger, run):
    """The body of a run's first ingest."""
    return deepcopy(next(ledger.view().log(run=run, type="run-ingested")).body)


def forge_claim(ledger, run, nanoseconds=None, *, edit=None):
    """Ingest a twin of `run`, which cites the same file and row but claims another latency.

    `edit` may change the ingest's body in any other way. Returns the twin's entry.
    """
    body = ingest_of(ledger, run)
    if nanoseconds:
        timing = body["manifest"]["spec"]["timing"]
        timing["latencyNs"] = dict.fromkeys(timing["latencyNs"], nanoseconds)
    if edit:
        edit(body)
    body["run"], body["manifest"] = parse_manifest(body["manifest"])
    return ledger._sign(Type.INGESTED, **body).entry
