"""Events that wait on disk until every input has been checked, and their way into the log."""

import pickle
import tempfile
from collections import Counter, deque
from collections.abc import Iterable, Iterator

from ledger.base import limits
from ledger.base.parallel import ordered_map, workers_for
from ledger.base.progress import Progress
from ledger.jobs.pen import Draft, blobs_of, sign_all
from ledger.log import PAGE, Content, Sink
from ledger.rules.proposal import Checked
from ledger.signing.keys import Key

_PAGE_BYTES = 8 * limits.MIB  # of blobs


class Spool:
    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._page: list[Draft] = []
        self._pages = self._bytes = 0
        self.counts: Counter[str] = Counter()

    def add(self, drafts: Iterable[Draft]) -> None:
        """Events that are added together are committed together."""
        for draft in drafts:
            self._page.append(draft)
            self.counts[draft.type.value] += 1
            self._bytes += sum(len(b) for b in draft.blobs.values() if isinstance(b, bytes))
        if len(self._page) >= PAGE or self._bytes >= _PAGE_BYTES:
            self._flush()

    def append_to(
        self, sink: Sink, key: Key, ledger_id: str, pages_a_commit: int, progress: Progress
    ) -> int:
        """Sign and check on all cores, commit in order, and return how many were appended."""
        self._flush()
        self._file.seek(0)
        waiting: deque[dict[str, Content]] = deque()

        def work() -> Iterator[tuple[Key, str, bytes]]:
            for _ in range(self._pages):
                drafts, its_blobs = pickle.load(self._file)
                waiting.append(its_blobs)
                yield key, ledger_id, drafts

        total, done, appended = self.counts.total(), 0, 0
        events: list[Checked] = []
        blobs: dict[str, Content] = {}
        for n, page in enumerate(ordered_map(_sign_page, work(), workers_for(total)), 1):
            events += page
            blobs |= waiting.popleft()
            if n % pages_a_commit == 0 or n == self._pages:
                receipts = sink.append(events, blobs)
                appended += sum(receipt.outcome == "appended" for receipt in receipts)
                progress("appending", done := done + len(events), total)
                events, blobs = [], {}
        return appended

    def close(self) -> None:
        self._file.close()

    def _flush(self) -> None:
        if self._page:
            drafts = pickle.dumps([(draft.type, draft.body) for draft in self._page])
            pickle.dump((drafts, blobs_of(self._page)), self._file)
            self._page, self._pages, self._bytes = [], self._pages + 1, 0


def _sign_page(work: tuple[Key, str, bytes]) -> list[Checked]:
    key, ledger_id, drafts = work
    return sign_all(key, ledger_id, [Draft(*draft) for draft in pickle.loads(drafts)])
