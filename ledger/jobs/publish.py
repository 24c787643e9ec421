"""Writing a ledger as static files: tiles, public blobs, cosignatures, and the checkpoint last."""

from pathlib import Path

from ledger.base import limits
from ledger.base.errors import BadInput, NotAllowed, VerificationFailed
from ledger.base.files import locked, read_small, write_whole
from ledger.base.strict import b64
from ledger.base.warn import warn
from ledger.log import read_blob
from ledger.opened.ledger import OpenLedger
from ledger.remote.tiles import FolderHost, TileLog, tile_data
from ledger.replay.cosigned import take_cosigned
from ledger.reports import Published
from ledger.rules.facts import blob_facts
from ledger.signing.saved import tidied
from ledger.store.sqlite import LOG_FILE
from ledger.store.store import Store
from ledger.tlog.checkpoint import Checkpoint
from ledger.tlog.tiles import blob_path, new_tiles
from ledger.witnessing.buckets import INDEX, bucket_path, encode_bucket, encode_index, stamp_of


def publish(opened: OpenLedger, folder: Path) -> Published:
    """The checkpoint goes last, so that readers never see one whose tiles are not there."""
    opened.view()  # which refuses a log that a later release has added to
    store = opened.store
    if alarm := store.alarm():
        warn(f"ALARM: {alarm}")
    taken = any((folder / name).exists() for name in (LOG_FILE, "manifest.sig"))
    if taken or folder.is_file() or folder.resolve() == opened.location.folder:
        raise BadInput(f"{folder} cannot hold a published copy; give a folder of its own")
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        for draft in folder.rglob(".*.draft"):
            draft.unlink()
        _save_cosigned(folder, store)
        with store.session():
            note = store.cosigned_checkpoint()
            known = [
                (digest, bool(fact.erased))
                for digest, fact in blob_facts(store.facts_after)
                if fact.public and bool(fact.erased) == _has(folder, digest)
            ]
        head = Checkpoint.claimed_by(note)
        published = _published_size(opened, folder, head)
        new = set(new_tiles(published, head.size))
        tiles = [t for t in new_tiles(0, head.size) if t in new or not (folder / t.path).exists()]
        wanted = [digest for digest, erased in known if not erased]
        for done, tile in enumerate(tiles, 1):
            write_whole(folder / tile.path, tile_data(store, head, tile))
            opened.progress("writing tiles", done, len(tiles))
        for done, digest in enumerate(wanted, 1):
            if (data := read_blob(opened.blobs, digest)) is None:
                raise VerificationFailed(f"blob {digest} is missing; if it was just erased, retry")
            write_whole(folder / blob_path(digest), data)
            opened.progress("writing blobs", done, len(wanted))
        for digest, erased in known:
            if erased:
                (folder / blob_path(digest)).unlink()
        _write_cosigned(folder, store)
        _write_if_changed(folder / "checkpoint", note)
    return Published(
        folder=str(folder),
        size=head.size,
        root=b64(head.root),
        tiles=len(tiles),
        blobs=len(wanted),
        removed=len(known) - len(wanted),
    )


def _save_cosigned(folder: Path, store: Store) -> None:
    """Another copy may have published cosignatures here. The earliest cannot be had again."""
    if (folder / INDEX).exists() and (folder / "checkpoint").exists():
        published = TileLog(FolderHost(folder), str(folder))
        published.checkpoint()
        if warning := take_cosigned(published, store):
            warn(f"{folder}: {warning}")


def _write_cosigned(folder: Path, store: Store) -> None:
    """The index goes after the buckets that it lists."""
    stamps = {}
    for number, stamp, read in store.cosigned():
        path = folder / bucket_path(number)
        if not path.exists() or stamp_of(path.read_bytes()) != stamp:
            contents = read()
            _write_if_changed(path, encode_bucket(contents.cosigned))
            stamps[number] = contents.stamp
        else:
            stamps[number] = stamp
    if stamps:
        _write_if_changed(folder / INDEX, encode_index(stamps))


def _write_if_changed(path: Path, data: bytes) -> None:
    if not path.exists() or path.read_bytes() != data:
        write_whole(path, data)


def _has(folder: Path, digest: str) -> bool:
    return (folder / blob_path(digest)).exists()


def _published_size(opened: OpenLedger, folder: Path, head: Checkpoint) -> int:
    if not (folder / "checkpoint").exists():
        return 0
    old = Checkpoint.claimed_by(tidied(read_small(folder / "checkpoint", limits.NOTE)))
    if not head.extends(old, head.proven(opened.store.hashes)):
        raise NotAllowed(
            f"{folder} holds {old.size} entries that this ledger does not start with; "
            "publishing over them would fork the log"
        )
    return old.size
