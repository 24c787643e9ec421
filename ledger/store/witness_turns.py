"""When the witnesses were last asked, so that servers which share a database take turns."""

from collections.abc import Iterable
from hashlib import sha256

from ledger.base import times
from ledger.store.added_table import AddedTable
from ledger.store.recorder import LedgerTables


class Turns:
    def __init__(self, recorder: LedgerTables, urls: Iterable[str]) -> None:
        """Servers that ask other witnesses have turns of their own."""
        self._recorder = recorder
        self._table = AddedTable(recorder, "witness_turns", "urls text PRIMARY KEY, began bigint")
        self._urls = sha256("\n".join(sorted(urls)).encode()).hexdigest()

    def take(self, *, unless_within: float) -> bool:
        """Whether to ask now. No, if any server began to within so many seconds."""
        with self._recorder.session(write=True):
            now = times.now()
            found = self._table.read("SELECT began FROM witness_turns WHERE urls = ?", [self._urls])
            # In either direction, or one clock that ran ahead would stop all the others.
            if found and abs(now - found[0][0]) < unless_within * 1000:
                return False
            self._table.write(
                "INSERT INTO witness_turns VALUES (?, ?) "
                "ON CONFLICT (urls) DO UPDATE SET began = excluded.began",
                (self._urls, now),
            )
            return True
