"""Signed events, which wait on disk until every input has been checked."""

import pickle
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from tempfile import TemporaryFile
from typing import NamedTuple

from ledger.base import limits
from ledger.base.batches import batches
from ledger.base.parallel import Workers
from ledger.events.statement import Unsigned
from ledger.jobs.ingest.pending import Planned
from ledger.jobs.ingest.signing import PageToSign, read_page, sign_page
from ledger.log import PAGE, Content, content_size
from ledger.rules.proposal import Checked
from ledger.signing.keys import Key
from ledger.sources.inputs import Input

_PAGE_BYTES = 8 * limits.MIB  # of blobs


@dataclass
class PlannedPage:
    """Events that are committed together. A page ends only between two items."""

    events: list[Unsigned] = field(default_factory=list)
    types: Counter[str] = field(default_factory=Counter)
    blobs: dict[str, Content] = field(default_factory=dict)
    blob_bytes: int = 0
    new_rows: Counter[Input] = field(default_factory=Counter)  # how many runs each file adds

    def add(self, planned: Iterable[Planned]) -> None:
        for kind, event, blobs, _ in planned:
            self.events.append(event)
            self.types[kind] += 1
            for digest, content in blobs.items():
                self.blobs[digest] = content
                self.blob_bytes += content_size(content)

    @property
    def is_full(self) -> bool:
        return len(self.events) >= PAGE or self.blob_bytes >= _PAGE_BYTES


class Batch(NamedTuple):
    """One commit's worth."""

    events: list[Checked]
    blobs: dict[str, Content]
    new_rows: Counter[Input]


class Spool:
    def __init__(self, workers: Workers) -> None:
        self._workers = workers
        self._events, self._blobs = TemporaryFile(), TemporaryFile()  # noqa: SIM115
        self._new_rows: list[Counter[Input]] = []  # for each page
        self.size = 0

    def sign(self, pages: Iterable[PlannedPage], key: Callable[[], Key], ledger_id: str) -> None:
        """Other cores sign and check each page while this one plans the next. The key is asked
        for only when there is something to sign."""

        def work() -> Iterator[PageToSign]:
            for page in pages:
                pickle.dump(page.blobs, self._blobs)
                self._new_rows.append(page.new_rows)
                self.size += len(page.events)
                yield key(), ledger_id, [tuple(event) for event in page.events]

        self._events.writelines(self._workers.map_pages(sign_page, work(), slow=True))

    def batches(self, pages_in_each: int) -> Iterator[Batch]:
        self._events.seek(0)
        self._blobs.seek(0)
        for some in batches(self._new_rows, pages_in_each):
            batch = Batch([], {}, sum(some, Counter()))
            for _ in some:
                batch.events.extend(read_page(self._events))
                batch.blobs.update(pickle.load(self._blobs))
            yield batch

    def close(self) -> None:
        self._events.close()
        self._blobs.close()
