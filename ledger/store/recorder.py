"""What a ledger adds to an eventsourcing recorder, on either database.

Beside eventsourcing's table of events there are five, written in the same transaction:

    hashes       the tree's complete subtrees, by the order in which they were completed
    checkpoints  the signed checkpoint of each commit
    facts        what the rules remember
    blobs        compressed parts; a part -1 marks a private blob that a copy was not given
    about        the storage format

A ledger that has been witnessed has more, which are written apart from any commit: `AddedTable`.
"""

import threading
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import Any

from eventsourcing.persistence import StoredEvent

from ledger.base.batches import batches

FORMAT = 1
EVENTS = "stored_events"
APPEND_ONLY = (EVENTS, "hashes", "checkpoints")
WITHHELD = -1


@dataclass
class Commit:
    """All that is written together with some entries."""

    hashes: list[tuple[int, bytes]] = field(default_factory=list)
    facts: list[tuple[bytes, bytes]] = field(default_factory=list)
    checkpoints: list[tuple[int, bytes]] = field(default_factory=list)
    parts: Iterable[tuple[bytes, int, bytes]] = ()
    erased: list[bytes] = field(default_factory=list)


class LedgerTables:
    """Mixed into a recorder. Statements use `?` for parameters on both databases."""

    def __init__(self) -> None:
        self._session = threading.local()

    @abstractmethod
    def errors(self) -> AbstractContextManager[None]:
        """Turns the driver's errors into the ledger's."""

    @abstractmethod
    def create(self) -> None:
        """Make the tables, inside a writing session."""

    @abstractmethod
    def exists(self) -> bool: ...

    @abstractmethod
    def has_table(self, name: str) -> bool: ...

    @abstractmethod
    def scrub(self) -> None:
        """Remove what the database still holds of deleted rows, or warn that it must wait."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def opener(self) -> tuple[Any, ...]:
        """A function and its arguments, with which another process can read the same database."""

    @abstractmethod
    def _transaction(self, write: bool) -> AbstractContextManager[Any]:
        """A cursor that sees one state of the database. A writer's excludes other writers."""

    @abstractmethod
    def _query(self, cursor: Any, sql: str, parameters: Sequence[Any]) -> list[Any]: ...

    @abstractmethod
    def _write(self, cursor: Any, events: Sequence[StoredEvent], commit: Commit) -> None:
        """Insert all of it. Facts replace older values, and a blob's part is stored only once."""

    @contextmanager
    def session(self, *, write: bool = False) -> Iterator[Any]:
        """One transaction for all that this thread does until it ends. Sessions nest."""
        if (cursor := getattr(self._session, "cursor", None)) is not None:
            with self.errors():
                yield cursor
            return
        with self.errors(), self._transaction(write) as cursor:
            self._session.cursor = cursor
            try:
                yield cursor
            finally:
                self._session.cursor = None

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        with self.session() as cursor:
            return self._query(cursor, sql, parameters)

    def lookup(self, table: str, key: str, value: str, keys: Sequence[Any]) -> dict[Any, Any]:
        found: dict[Any, Any] = {}
        for some in batches(keys, 512):
            marks = ",".join("?" * len(some))
            found.update(
                self.query(f"SELECT {key}, {value} FROM {table} WHERE {key} IN ({marks})", some)
            )
        return found

    def insert_events(self, stored_events: Sequence[StoredEvent], **kwargs: Any) -> None:
        """Replaces the stock method whole, so that a commit is one transaction, never retried."""
        commit: Commit = kwargs["commit"]
        with self.session(write=True) as cursor:
            self._write(cursor, stored_events, commit)
            for digest in commit.erased:
                self._query(cursor, "DELETE FROM blobs WHERE digest = ?", (digest,))
