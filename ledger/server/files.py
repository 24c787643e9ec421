"""The log as a published copy has it: the checkpoint, tiles, cosignatures and public blobs."""

import gzip
import re

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse, StreamingResponse

from ledger.base.canonical import is_digest
from ledger.base.errors import NotFound
from ledger.log import head_of
from ledger.remote.tiles import tile_data
from ledger.server.host import host_of
from ledger.tlog.tiles import ENTRIES, Tile, blob_path
from ledger.witnessing.buckets import encode_bucket, encode_index

router = APIRouter()

_BYTES = "application/octet-stream"
_GZIP = re.compile(r"(?i)(?:^|,)\s*gzip\s*(?:,|$|;\s*q=[0.]*[1-9])")  # a weight of 0 refuses it


@router.get("/checkpoint", response_class=PlainTextResponse)
def checkpoint(request: Request) -> bytes:
    """The latest C2SP checkpoint, with each witness's latest cosignature of it."""
    return host_of(request).opened.store.cosigned_checkpoint()


@router.get("/cosigned/{file}", response_class=PlainTextResponse)
def cosigned(request: Request, file: str) -> bytes:
    """`index` lists the buckets of cosignatures, and a number names one of them."""
    kept = host_of(request).opened.store.cosignatures
    stamps = kept.stamps()
    if file == "index":
        return encode_index(stamps)
    if file not in map(str, stamps):
        raise NotFound("there is no such bucket of cosignatures")
    return encode_bucket(kept.bucket(int(file)).cosigned)


@router.get("/tile/{path:path}", response_class=Response)
def tile(request: Request, path: str) -> Response:
    """A C2SP hash tile or entry bundle. It never changes."""
    store, wanted = host_of(request).opened.store, Tile.parse(f"tile/{path}")
    head = head_of(store)
    if not wanted or not wanted.fits(head.size):
        raise NotFound("there is no such tile")
    data = tile_data(store, head, wanted)
    headers = {"Cache-Control": "public, max-age=31536000, immutable"}
    if wanted.level == ENTRIES:  # hashes do not compress
        headers["Vary"] = "Accept-Encoding"
        if _GZIP.search(request.headers.get("Accept-Encoding", "")):
            data = gzip.compress(data, compresslevel=4, mtime=0)
            headers["Content-Encoding"] = "gzip"
    return Response(data, media_type=_BYTES, headers=headers)


@router.get("/blobs/{shard}/{name}", response_class=Response)
def blob(request: Request, shard: str, name: str) -> Response:
    """A public blob, by the first two and then all hex digits of its SHA-256. It may be erased."""
    opened, digest = host_of(request).opened, f"sha256:{name}"
    named = is_digest(digest) and blob_path(digest) == f"blobs/{shard}/{name}"
    known = opened.store.facts().blob(digest) if named else None
    is_served = known and known.is_published
    if not is_served or (chunks := opened.blobs.chunks(digest)) is None:
        raise NotFound("there is no such public blob")
    headers = {"Cache-Control": "no-store", "Content-Disposition": "attachment"}
    return StreamingResponse(chunks, media_type=_BYTES, headers=headers)
