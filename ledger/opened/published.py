"""Looking at the place where a ledger is published, before signing anything.

Two hosts that hold the log key each know only what they signed themselves. If one has published
entries that the other lacks, the other's next checkpoint would fork the log for good.
"""

from contextlib import closing

from ledger.base.errors import BadInput, NotAllowed, Unavailable, VerificationFailed
from ledger.base.progress import Progress
from ledger.base.warn import warn
from ledger.home import KeyFolder
from ledger.log import head_of
from ledger.opened.location import Location
from ledger.remote.tiles import TileLog
from ledger.replay.copy import copy_log
from ledger.replay.cosigned import take_cosigned
from ledger.replay.trust import Conflict, Trust
from ledger.store.store import Store
from ledger.tlog.checkpoint import Checkpoint


def name_place(keys: KeyFolder, place: str) -> None:
    """Note a URL or a folder, or with no text forget it."""
    location = Location(place) if place else None
    if location and not location.is_remote:
        raise BadInput(f"{location.label} is neither a URL nor a published folder")
    keys.set_published_at(str(location.folder or place) if location else None)


def catch_up(store: Store, location: Location, progress: Progress) -> None:
    """Take in whatever is published and `store` lacks. Raises NotAllowed if the two have forked,
    and Unavailable or VerificationFailed if there is no telling."""
    try:
        if not location.is_remote:
            raise Unavailable("it holds no checkpoint")
        with closing(location.open()) as log:
            assert isinstance(log, TileLog)  # `name_place` takes no other kind
            published = Checkpoint.claimed_by(log.checkpoint(fresh=True))
            ours = head_of(store)
            if published.origin != ours.origin:
                raise NotAllowed(
                    f"{location.label} holds another ledger, {published.origin}. Nothing was "
                    "signed; `kledger publish FOLDER --at PLACE` names the right place"
                )
            if not ours.extends(published, ours.proven(store.hashes)):
                if published.size <= ours.size:
                    raise _forked(location)
                size = copy_log(log, store, Trust(), progress, blobs=True).head.size
                warn(
                    f"this copy was behind {location.label}, and has caught up to tree size {size}"
                )
            if warning := take_cosigned(log, store):
                warn(f"{location.label}: {warning}")
    except Conflict:
        raise _forked(location) from None
    except (Unavailable, VerificationFailed) as error:
        kind = Unavailable if isinstance(error, Unavailable) else VerificationFailed
        raise kind(
            f"this ledger is published at {location.label}, which cannot be checked: {error}. "
            "Nothing was signed. If you are sure that no other host has written, add --offline"
        ) from None


def _forked(location: Location) -> NotAllowed:
    return NotAllowed(
        f"this copy and the one published at {location.label} each hold entries that the other "
        'lacks, so the log has forked. Nothing was signed; see "After a fork" in docs/server.md'
    )
