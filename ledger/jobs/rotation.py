"""Rotating the log key, and retiring the old one once the witnesses have the new."""

from ledger.base.errors import BadInput, NotAllowed, Unavailable
from ledger.base.strict import b64
from ledger.events.rotation import handover
from ledger.events.types import Type
from ledger.log import head_of
from ledger.opened.ledger import OpenLedger
from ledger.opened.writer import Draft, EventWriter
from ledger.reports import Retired, Rotated, Written
from ledger.rules.book import authorise
from ledger.signing.keys import Key
from ledger.signing.note import Verifier
from ledger.store.append import Appender


def rotate_log_key(opened: OpenLedger, writer: EventWriter) -> Rotated:
    """The handover names its place in the log, so it is signed again if that is taken."""
    appender, store, new = opened.sink, opened.store, Key()
    if not isinstance(appender, Appender):
        raise NotAllowed(
            "the log key cannot be rotated through a server; run this on a host that has the key"
        )
    authorise(store.facts(), writer.key.public, Type.ROTATED)
    appender.log_key(store.facts())
    new.save(opened.home.keys(opened.id).log_key(new.public))
    for _ in range(100):
        with store.session():
            old, head = appender.log_key(store.facts()), head_of(store)
        root = b64(head.root)
        signature = b64(old.sign(handover(head.origin, head.size, root, new.public)))
        body = {"key": new.public, "size": head.size, "root": root, "signature": signature}
        try:
            written = writer.commit([Draft(Type.ROTATED, body)])
        except BadInput:
            if head_of(store) == head:
                raise
        else:
            return _rotated(written, *(Verifier(head.origin, key.public) for key in (old, new)))
    raise Unavailable("the ledger is too busy to rotate its log key; pause its writers and retry")


def _rotated(written: Written, old: Verifier, new: Verifier) -> Rotated:
    """Witnesses read no entries, so each operator has to be told."""
    letter = (
        f"The log {new.name} has a new key, from entry {written.entry} on. Please accept\n"
        f"  {new}\n"
        "for that origin, and stop accepting\n"
        f"  {old}\n"
        "Keep what your witness has cosigned: the log goes on from there."
    )
    return Rotated(**dict(written), vkey=str(new), old_vkey=str(old), for_witnesses=letter)


def retire_log_keys(opened: OpenLedger) -> Retired:
    *earlier, current = opened.store.facts().ledger.verifiers
    if not earlier:
        raise BadInput("the log key was never rotated, so there is no earlier one to retire")
    keys = opened.home.keys(opened.id)
    with keys.writers_lock():
        retired = [str(old) for old in earlier if keys.retire(old.key)]
    return Retired(retired=retired, vkey=str(current), folder=str(keys.path))
