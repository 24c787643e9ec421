"""An open ledger: its store, its projections, and the way to append to it.

A ledger that is only reachable as tiles is read through a mirror under the user's home, which
takes nothing in without the checks of an audit.
"""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from ledger.base import times
from ledger.base.errors import NotAllowed
from ledger.base.files import locked
from ledger.base.progress import Progress, silent
from ledger.base.warn import warn
from ledger.home import Home, KeyFolder
from ledger.log import Blobs, Sink, head_of, ledger_id
from ledger.opened import trust_file
from ledger.opened.location import Location
from ledger.store.sqlite import is_writable
from ledger.store.store import Store
from projections.model.view import Point, Time, View
from projections.tables.database import Projections
from projections.tables.file import FILE, Damaged

if TYPE_CHECKING:
    from ledger.opened.mirror import Mirror

T = TypeVar("T")


class OpenLedger:
    def __init__(
        self,
        location: Location,
        home: Home,
        progress: Progress = silent,
        *,
        offline: bool = False,
        confirm_clock: bool = False,
    ) -> None:
        self._offline = offline or os.environ.get("KLEDGER_OFFLINE") == "1"
        self._confirm_clock = confirm_clock
        self.location, self.home, self.progress = location, home, progress
        self.source = location.open()

    @cached_property
    def mirror(self) -> "Mirror":
        from ledger.opened.mirror import Mirror

        assert not isinstance(self.source, Store)
        return Mirror(self.location, self.source, self.home, self.progress)

    @cached_property
    def store(self) -> Store:
        return self.source if isinstance(self.source, Store) else self.mirror.store

    @cached_property
    def id(self) -> str:
        return ledger_id(self.store)

    @cached_property
    def blobs(self) -> Blobs:
        return self.mirror if self.location.is_remote else self.store

    @cached_property
    def projections(self) -> Projections:
        folder = self.location.folder
        beside = self.location.kind == "folder" and folder and is_writable(folder, folder / FILE)
        return Projections(folder if beside and folder else self.cache, self.store)

    @cached_property
    def sink(self) -> Sink:
        if isinstance(self.source, Store):
            return self._appender()
        from ledger.remote.http import LedgerHost
        from ledger.remote.sink import HttpSink

        if not isinstance(self.source.files, LedgerHost):
            raise NotAllowed(f"{self.location.label} is a published copy, which is read-only")
        return HttpSink(self.source.files, self.mirror)

    def _appender(self) -> Sink:
        from ledger.opened.fact_check import FactCheck
        from ledger.store.append import Appender, Guards

        guards = Guards(
            understood=self.held_view().size,
            confirm_clock=self._confirm_clock,
            catch_up=self._catch_up,
            check_facts=FactCheck(self.held_view),
        )
        return Appender(self.store, self.home, guards=guards)

    def catch_up(self) -> None:
        """Take in what other hosts have published, so that a write can name it.

        Each commit does so again, since a plan may take long to make.
        """
        if isinstance(self.source, Store) and (keys := self.home.keys(self.id)).published_at():
            with keys.writers_lock():
                self._catch_up(keys)

    def _catch_up(self, keys: KeyFolder) -> None:
        if not self._offline and (place := keys.published_at()):
            from ledger.opened.published import catch_up

            catch_up(self.store, Location(place), self.progress)

    def warn_of_clock(self) -> None:
        size = head_of(self.store).size
        [latest] = self.store.entries(size - 1, size)
        if text := times.clock_warning(latest.recorded_at):
            warn(text)

    def warn_if_time(self, point: Point | None) -> None:
        """A time may leave out entries that a wrong clock dated later. A tree size cannot."""
        if point is not None and not str(point).strip().isdecimal():
            self.warn_of_clock()

    def refresh(self) -> None:
        """Bring a mirror up to date. A store is always so."""
        if self.location.is_remote:
            self.mirror.refresh()

    def view(
        self,
        as_of: Point | None = None,
        observed_before: Time | None = None,
        trust: trust_file.GivenTrust | None = None,
    ) -> View:
        standard = None if trust is None else trust_file.standard_of(trust)
        self.refresh()
        self.warn_if_time(as_of)
        view = self.held_view(as_of, observed_before)
        if standard is None:
            return view
        now = self.held_view().under(standard)
        for surprise in self.mended(lambda: list(trust_file.surprises(now))):
            warn(surprise)
        return view.under(standard)

    def held_view(self, as_of: Point | None = None, observed_before: Time | None = None) -> View:
        """A view of what is here already, with no look at a remote source."""
        head = self.mended(lambda: self.projections.catch_up(self.progress))
        before = None if observed_before is None else times.meant_by(observed_before)
        view = View(self.projections, self.store, self.blobs, head.size, before)
        return view if as_of is None else view.at(self.mended(lambda: view.size_at(as_of)))

    def ingesting(self) -> AbstractContextManager[None]:
        """One ingest at a time for this user, so that they do not outdate each other's plans."""
        return locked(self.cache / "ingest.lock")

    def mended(self, read: Callable[[], T]) -> T:
        """Read, and if the projection file turns out to be corrupt, rebuild it and read again."""
        try:
            return read()
        except Damaged:
            self.projections.discard()
            self.projections.catch_up(self.progress)
            return read()

    def close(self) -> None:
        if "projections" in vars(self):
            self.projections.close()
        if "mirror" in vars(self):
            self.mirror.store.close()
        self.source.close()

    @property
    def cache(self) -> Path:
        """This user's folder for what only saves time."""
        return self.home.cache(self.location.identity)
