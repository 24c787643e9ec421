"""Erasing texts and files, and finding the other copies of a text."""

import re
from collections.abc import Iterator, Sequence

from ledger.base.canonical import is_digest
from ledger.base.errors import BadInput, NotFound
from ledger.base.warn import warn
from ledger.events.types import Type
from ledger.opened.writer import EventWriter, reasoned
from ledger.reports import Written
from projections.model.texts import entries_with_the_same_note
from projections.model.view import View
from projections.queries import journal
from projections.queries.lookup import digest_range, files_between


def erase(
    view: View, writer: EventWriter, targets: Sequence[int | str], reason: str, *, copies: bool
) -> Written:
    """Each event salts its own text, so one reason that was given for many runs is many blobs."""
    named = [each for target in targets for each in _spelled_out(view, target)]
    digests = [digest for target in named for digest in _blobs(view, target)]
    others = entries_with_the_same_note(view, set(digests))
    if copies and any(view.erasure(digest) for digest in digests):
        warn(
            "this text was already erased, so its copies cannot be found. Name an entry that "
            "still holds it"
        )
    if copies:
        digests += [digest for entry in others for digest in _blobs(view, entry)]
    drafts = [reasoned(Type.ERASED, reason, digest=digest) for digest in dict.fromkeys(digests)]
    return writer.commit(drafts).model_copy(update={"copies": [] if copies else others})


def _spelled_out(view: View, target: int | str) -> Iterator[int | str]:
    """Entries as numbers, and digests as text."""
    if span := re.fullmatch(r"([0-9]{1,11})(?:-([0-9]{1,11}))?", str(target)):
        first, last = int(span[1]), int(span[2] or span[1])
        if first > last:
            raise BadInput(f"{target!r} is not a range; give the lower entry first")
        yield from range(first, min(last, max(first, view.size)) + 1)
    else:
        yield target


def _blobs(view: View, target: int | str) -> list[str]:
    if isinstance(target, int):
        found = journal.entry(view, target)
        blobs = (
            found.body.get("files", [])
            if found.type == Type.RERUN
            else [found.body[field] for field in ("text", "blob") if field in found.body]
        )
        if not blobs:
            raise BadInput(
                f"entry {target} has no text or file of its own to erase; it {found.summary}. "
                "`kledger show RUN` gives the digests of a run's files"
            )
        return [blob["digest"] for blob in blobs]
    if not (span := digest_range(target)):
        raise BadInput(f"{target!r} is neither an entry's index nor a digest")
    digests = files_between(view, span) or ({span[0]} if is_digest(span[0]) else set())
    if len(digests) != 1:
        raise NotFound(f"{len(digests)} captured files match {target!r}; give the whole digest")
    return [*digests]
