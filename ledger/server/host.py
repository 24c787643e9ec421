"""The ledger that a server hosts, and the point in its history that a request asks for."""

import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Annotated

from fastapi import Depends, Query, Request

from ledger.api.view import LedgerView
from ledger.base.background import repeating
from ledger.base.errors import LedgerError, NotAllowed
from ledger.opened import trust_file
from ledger.opened.ledger import OpenLedger
from ledger.opened.witnessing import Present, Witnessing
from ledger.server.descriptions import KeptDescriptions
from ledger.server.point import Point
from ledger.server.stopping import make_stoppable
from ledger.store.append import Appender
from ledger.witnessing.policy import WitnessPolicy
from projections.answers import Witnessed
from projections.model import beside_level
from projections.model.following import Following
from projections.model.view import View

logger = logging.getLogger("kledger")

_MIRROR_SECONDS = 2


class Host:
    def __init__(
        self, opened: OpenLedger, *, read_only: bool = False, witnesses: WitnessPolicy | None = None
    ) -> None:
        self.opened, self._read_only = opened, read_only or opened.store is not opened.source
        self.witnessing = Witnessing(opened.store, witnesses)
        self._following = Following(opened.projections, opened.store, opened.blobs)
        self.descriptions = KeptDescriptions()
        make_stoppable(opened.projections)

    def appender(self) -> Appender | None:
        """None for a mirror. Asked each time, since the log key may be rotated on another host."""
        if not self._read_only and isinstance(sink := self.opened.sink, Appender):
            with suppress(NotAllowed):
                sink.log_key(self.opened.store.facts())
                return sink
        return None

    def latest(self) -> View:
        """Requests share one view, and what it has looked up, until the next commit."""
        return self.opened.mended(self._following.latest)

    @contextmanager
    def one_transaction(self) -> Iterator[None]:
        """For many reads of a view that is made already."""
        opened = self.opened
        # A mirror's store has none, as it stores texts while reading.
        in_store = nullcontext() if opened.location.is_remote else opened.store.session()
        with in_store, opened.projections.reading():
            yield

    def state(self) -> bytes:
        """It changes with each commit, cosignature and alarm, and as a witnessed time ages."""
        store = self.opened.store
        with store.session():
            return b"%b%r" % (store.checkpoint(), self.witnessing.state())

    def following(self) -> AbstractContextManager[None]:
        """A mirror looks at its source every few seconds, and outlasts the source's faults."""

        def follow() -> None:
            try:
                self.opened.refresh()
            except (LedgerError, OSError) as error:
                logger.warning("the mirror stays as it is: %s", error)

        return repeating(follow, every=_MIRROR_SECONDS, patience=10)


class Visit:
    """One request's view. Empty parameters, as forms send them, count as absent."""

    def __init__(
        self, host: Host, as_of: str | None, observed_before: str | None, trust: str | None = None
    ) -> None:
        self.host, self.as_of, self.observed_before = host, as_of or None, observed_before or None
        self._standard = trust_file.parse(trust, "trust") if trust else None
        self._latest: View | None = None
        self._asked: View | None = None
        self._witnessed: Present | None = None
        self._has_witnesses: bool | None = None

    @property
    def latest(self) -> View:
        """Read when the route first asks, in the route's own thread."""
        if self._latest is None:
            host, before = self.host, self.observed_before
            view = host.opened.held_view(None, before) if before else host.latest()
            self._latest = view.under(self._standard) if self._standard else view
        return self._latest

    @property
    def witnessed(self) -> Present:
        """Of the point that was asked for. A batch of pages looks it up once."""
        if self._witnessed is None:
            self._witnessed = self.host.witnessing.present(self.view().size)
        return self._witnessed

    def existed_by(self, entry: int) -> Witnessed | None:
        """A batch of pages asks once whether any witness has spoken."""
        if self._has_witnesses is None:
            self._has_witnesses = self.host.witnessing.state() is not None
        return self.host.witnessing.existed_by(entry) if self._has_witnesses else None

    @property
    def point(self) -> Point:
        view = self.view()
        trust = beside_level.trust(view)
        return Point(
            as_of=view.size if self.as_of else None,
            observed_before=self.observed_before,
            trust=trust.as_text() if trust else None,
        )

    def view(self, size: int | None = None) -> View:
        """At `size`, which a cursor names, else at the point that was asked for."""
        if size:
            return self.latest.at(self.latest.size_at(size))
        if self.as_of and not self._asked:
            self._asked = self.latest.at(self.latest.size_at(self.as_of))
        return self._asked or self.latest

    def answers(self, size: int | None = None) -> LedgerView:
        return LedgerView(self.host.opened, self.view(size), self.host.witnessing)


def host_of(request: Request) -> Host:
    host: Host = request.app.state.host
    return host


async def _reading(
    request: Request,
    as_of: Annotated[str | None, Query(description="A tree size, or a time")] = None,
    observed_before: Annotated[
        str | None, Query(description="Only what was measured by then")
    ] = None,
    trust: Annotated[
        str | None,
        Query(max_length=16_384, description="The text of a trust file, for levels and flags"),
    ] = None,
) -> Visit:
    return Visit(host_of(request), as_of, observed_before, trust)


Read = Annotated[Visit, Depends(_reading)]
