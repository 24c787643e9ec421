"""The events that end a sync: the source's description, its responses, and the two records."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ledger.base import limits
from ledger.base.canonical import Json, digest_bytes
from ledger.events.synced import LISTING, UNLISTED, Listing, RecordName, SyncRecord, Unlisted
from ledger.events.types import Type
from ledger.jobs.sync.config import SourceConfig
from ledger.jobs.sync.differences import Differences
from ledger.jobs.sync.downloads import Download
from ledger.jobs.sync.listed import ListedBefore, ListedRun
from ledger.log import PAGE, Content, content_size
from ledger.opened.writer import Draft
from ledger.rules.facts import Facts
from ledger.sources.values import clip
from projections.model.view import View

_COMMIT_BYTES = 8 * limits.MIB  # a server takes 32 MiB in one request


def digest_of(settings: Json) -> str:
    return digest_bytes(json.dumps(settings, sort_keys=True, default=str).encode())


def description(view: View, source: SourceConfig, slug: str) -> Iterator[Draft]:
    """The configuration has the last word, and what it leaves out stays as the files gave it."""
    held = view.source(slug)
    if (body := held | source.description()) != held:
        yield Draft(Type.SOURCE, body)


def responses(facts: Facts, downloads: Sequence[Download], *, public: bool) -> Iterator[Draft]:
    """Those that the ingest had no need of. They are the evidence of what was not listed."""
    for digest, each in {each.response.digest: each for each in downloads}.items():
        known = facts.blob(digest)
        if not known or (public and not known.public and not known.erased):
            yield _capture(clip(each.name, 200), digest, each.path, public=public)


def added(before: ListedBefore, now: dict[str, ListedRun]) -> dict[str, list[str]]:
    by_part = defaultdict(list)
    for run, each in now.items():
        if before.parts.get(run) != each.part:
            by_part[each.part].append(run)
    return by_part


def records(slug: str, name: str, listing: Listing, found: Differences) -> Iterator[Draft]:
    yield _record(RecordName(slug, name, LISTING), listing)
    unlisted = Unlisted(
        after=listing.after,
        vanished=[row.run for row in found.vanished],
        replaced={old.run: new.run for old, new, _ in found.changed if old.run != new.run},
        returned=found.present_again,
    )
    if unlisted.vanished or unlisted.replaced or unlisted.returned:
        yield _record(RecordName(slug, name, UNLISTED), unlisted)


def in_commits(drafts: Sequence[Draft]) -> Iterator[list[Draft]]:
    commit: list[Draft] = []
    size = 0
    for draft in drafts:
        more = sum(map(content_size, draft.blobs.values()))
        if commit and (size + more > _COMMIT_BYTES or len(commit) == PAGE):
            yield commit
            commit, size = [], 0
        commit.append(draft)
        size += more
    if commit:
        yield commit


def _record(name: RecordName, record: SyncRecord) -> Draft:
    data = record.model_dump_json(by_alias=True).encode()
    return _capture(str(name), digest_bytes(data), data, public=True)


def _capture(name: str, digest: str, content: Content, *, public: bool) -> Draft:
    visibility = "public" if public else "private"
    blob = {"digest": digest, "size": content_size(content), "visibility": visibility}
    return Draft(Type.CAPTURED, {"blob": blob, "name": name, "kind": "source"}, {digest: content})
