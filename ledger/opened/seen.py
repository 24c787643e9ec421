"""Gathering what this user has seen of a location before. `Trust` decides what follows from it."""

from collections.abc import Sequence
from contextlib import closing, suppress

from ledger.home import Home
from ledger.opened.location import Location
from ledger.replay.memory import AuditMemory
from ledger.replay.trust import Trust
from ledger.signing.note import Verifier
from ledger.store.sqlite import SqliteRecorder
from ledger.store.store import Store


def audit_memory(location: Location, home: Home) -> AuditMemory:
    """One without a folder, where the user's home cannot be used."""
    try:
        return AuditMemory(home.audit(location.identity))
    except OSError:
        return AuditMemory(None)


def trust_in(
    location: Location,
    home: Home,
    memory: AuditMemory,
    given_key: Verifier | None = None,
    given_checkpoints: Sequence[bytes] = (),
    listed_keys: Sequence[Verifier] = (),
) -> Trust:
    mirrored, mirrored_keys = _mirrored(location, home) if location.is_remote else (None, [])
    return Trust(
        given_key=given_key,
        given_checkpoints=given_checkpoints,
        listed_keys=listed_keys,
        pinned_keys=memory.keys,
        audited=memory.note,
        mirrored_keys=mirrored_keys,
        mirrored=mirrored,
    )


def _mirrored(location: Location, home: Home) -> tuple[bytes | None, list[Verifier]]:
    with suppress(OSError), closing(SqliteRecorder(home.cache(location.identity))) as recorder:
        if recorder.exists():
            store = Store(recorder)
            return store.checkpoint(), store.facts().ledger.verifiers
    return None, []
