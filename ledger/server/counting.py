"""Counting a large ledger's ranks, totals, comparison keys and standings as the server starts.

They are counted once and then carried forward. A visitor who asks meanwhile waits for this count.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ledger.base.errors import LedgerError
from ledger.server.host import Host
from ledger.server.stopping import Stopped, stopping_when
from projections.model.group_keys import keys_and_groups
from projections.model.group_ranks import rank_large_groups
from projections.model.scoreboard import scoreboard
from projections.model.view import View
from projections.queries.standings import sources
from projections.queries.totals import totals

_LARGE = 50_000  # entries; a visitor waits about a second for the count of a smaller ledger


def count(view: View) -> None:
    """The quickest first."""
    rank_large_groups(view)
    totals(view)
    keys_and_groups(view)
    for source in sources(view):
        scoreboard(view, source)


@contextmanager
def counting_ahead(host: Host) -> Iterator[None]:
    """The count goes on in a thread, and is given up when the block ends."""
    ended = threading.Event()

    def work() -> None:
        # A fault is left to the first page that needs the count, which reports it.
        with suppress(Stopped, LedgerError), stopping_when(ended.is_set):
            count(view)

    if (view := host.latest()).size < _LARGE:
        yield
        return
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
