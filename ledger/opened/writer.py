"""Signing events, for a ledger or into a file that someone else appends."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

import orjson

from ledger.base.canonical import Json, present
from ledger.base.errors import Outdated
from ledger.base.files import write_whole
from ledger.base.strict import b64
from ledger.events.text import seal
from ledger.events.types import Type
from ledger.log import Content, Sink, content_chunks
from ledger.reports import Written
from ledger.rules.form import check, sign_event
from ledger.rules.proposal import Checked
from ledger.signing.keys import Key
from ledger.store.request import Request

T = TypeVar("T")
_ATTEMPTS = 50


class Draft(NamedTuple):
    """An event that is not signed yet, with the blobs that it names."""

    type: Type
    body: Json
    blobs: Mapping[str, Content] = {}


def reasoned(
    kind: Type, note: str, environment: str | None = None, url: str | None = None, /, **body: object
) -> Draft:
    text, blob = seal(note, environment, url)
    return Draft(kind, present(**body, text=text), {text["digest"]: blob})


def sign_all(key: Key, ledger_id: str, drafts: Sequence[Draft]) -> list[Checked]:
    return [check(sign_event(key, ledger_id, draft.type, draft.body)) for draft in drafts]


def blobs_of(drafts: Sequence[Draft]) -> dict[str, Content]:
    return {digest: content for draft in drafts for digest, content in draft.blobs.items()}


def until_current(attempt: Callable[[], T]) -> T:
    """Plan and append, and start again for as long as other writers get in between.

    Each lost race is another writer's commit, so someone always gets on.
    """
    for _ in range(_ATTEMPTS - 1):
        with suppress(Outdated):
            return attempt()
    return attempt()


class EventWriter(NamedTuple):
    key: Key
    ledger_id: str
    target: Sink | Path

    def commit(self, drafts: Sequence[Draft], planned_at: int | None = None) -> Written:
        """All of the events, or none. `planned_at` is as for `Sink.append`."""
        events = sign_all(self.key, self.ledger_id, drafts)
        if isinstance(self.target, Path):
            Request(events, blobs_of(drafts))  # raises now what any ledger would raise later
            lines = (_line(event, draft) for event, draft in zip(events, drafts, strict=True))
            write_whole(self.target, b"".join(lines), replace=False)
            return Written(receipts=[], entry=None, file=str(self.target))
        receipts = self.target.append(events, blobs_of(drafts), planned_at) if events else []
        indexes = [receipt.index for receipt in receipts if receipt.index is not None]
        return Written(receipts=receipts, entry=max(indexes, default=None))


def _line(event: Checked, draft: Draft) -> bytes:
    """A DSSE envelope with one more member, which other DSSE readers skip."""
    blobs = {d: b64(b"".join(content_chunks(content))) for d, content in draft.blobs.items()}
    return orjson.dumps(orjson.loads(event.envelope.encode()) | {"blobs": blobs}) + b"\n"
