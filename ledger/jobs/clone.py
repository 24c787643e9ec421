"""A verified copy of a ledger. It is also how one is backed up, restored and moved."""

from contextlib import closing

from ledger.base.errors import BadInput
from ledger.base.progress import Progress
from ledger.base.strict import b64
from ledger.base.warn import warn
from ledger.home import Home
from ledger.opened.location import Location
from ledger.opened.seen import audit_memory, trust_in
from ledger.remote.tiles import TileLog
from ledger.replay.copy import copy_log
from ledger.replay.cosigned import take_cosigned
from ledger.replay.trust import Trust
from ledger.reports import Copied
from ledger.signing.note import Verifier
from ledger.store.store import Store


def clone(source: Location, target: Location, vkey: str | None, progress: Progress) -> Copied:
    if source.identity == target.identity:
        raise BadInput("a ledger cannot be cloned onto itself")
    key, home = Verifier.parse(vkey) if vkey else None, Home()
    # A backup in a folder or database may rightly be older than what was once audited there.
    trust = (
        trust_in(source, home, audit_memory(source, home), key) if source.is_remote else Trust(key)
    )
    with closing(source.open()) as log:
        log.checkpoint()  # so that no target is made for a source that is not there
        with closing(target.prepare()) as store:
            held = store.checkpoint() if store.recorder.exists() else None
            if isinstance(log, TileLog):
                log.expect([held, *trust.checkpoints])
            copy = copy_log(log, store, trust, progress, blobs=True)
            if isinstance(log, Store) and not held:  # moving a ledger must not end its alarms
                for alarm in log.alarms.standing():
                    store.alarms.sound(alarm)
            if warning := take_cosigned(log, store):
                warn(warning)
            return Copied(
                origin=copy.head.origin,
                size=copy.head.size,
                root=b64(copy.head.root),
                vkey=str(copy.first_key),
                entries=copy.entries,
                blobs=copy.blobs,
                withheld=len(store.withheld()),
            )
