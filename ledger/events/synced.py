"""What `sync` leaves in a ledger. Format 1 has no event for it, so it captures two public files.

Their names are `sync/<source>/<name>/<file>`: the source that the runs are filed under, and the
name of its entry in the configuration. Each file says only what differs from those before it.
"""

import re
from typing import Literal, NamedTuple

from ledger.base.canonical import Json
from ledger.base.model import Digest, Natural, Strict
from ledger.events.bodies import Instant

LISTING, UNLISTED = "listing.json", "unlisted.json"
_SLUG = "[a-z0-9][a-z0-9-]*"
_NAME = re.compile(rf"sync/({_SLUG})/({_SLUG})/({re.escape(LISTING)}|{re.escape(UNLISTED)})")


class RecordName(NamedTuple):
    source: str
    name: str
    file: str

    def __str__(self) -> str:
        return "/".join(("sync", *self))

    @classmethod
    def of(cls, capture: Json) -> "RecordName | None":
        """None unless this body of a `file-captured` is a record of a sync."""
        found = _NAME.fullmatch(capture["name"])
        is_record = capture["kind"] == "source" and capture["blob"]["visibility"] == "public"
        return cls(*found.groups()) if found and is_record else None


class Response(Strict):
    url: str  # as it was asked for. A redirect's target may hold a signature, and is not kept
    fetched_at: Instant
    digest: Digest
    size: Natural


class SyncRecord(Strict):
    sync: Literal[1] = 1
    after: Natural  # the tree size that it was worked out from, so no two records are one blob


class Listing(SyncRecord):
    """What was fetched, and which runs it listed. Only the next sync needs to read it."""

    scope: Digest  # of the settings that decide which rows are asked for, and how they are read
    described: Digest  # of the licence and credit in the configuration
    responses: list[Response]
    partial: list[str]  # why some of the source may not have been seen
    added: dict[str, list[Digest]]  # by the part of the source that lists them, such as a board
    dropped: list[Digest]
    # For each run whose rows now say something else: the fields in which each of those rows
    # differs from the run's first ingest, with None for a field that the row lacks.
    rows: dict[Digest, list[Json]] = {}
    disqualified: dict[Digest, bool] = {}  # the runs for which that has changed
    bounds: dict[str, Natural] = {}  # each changed one in ns, by source, workload, protocol and GPU


class Unlisted(SyncRecord):
    """It is rare, and apart from the listing, so that a run's page has little to read."""

    vanished: list[Digest]
    replaced: dict[Digest, Digest]  # each run that the source changed, and what it lists now
    returned: list[Digest]
