"""The bars that are in force in one view, and what they cover."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from ledger.base import times
from ledger.base.canonical import Json
from ledger.events.types import Type

if TYPE_CHECKING:
    from projections.model.view import Event, View


class Bar(NamedTuple):
    """A ban on what was observed under one protocol, from `start` up to but not at `until`."""

    entry: int
    protocol: str
    start: int | None
    until: int | None

    @classmethod
    def of(cls, entry: int, body: Json) -> "Bar":
        start, until = (times.instant_of(body[m]) if m in body else None for m in ("from", "until"))
        return cls(entry, body["protocol"], start, until)

    def covers(self, observed: int) -> bool:
        has_begun = self.start is None or self.start <= observed
        return has_begun and (self.until is None or observed < self.until)


class Bars:
    def __init__(self, bars: Iterable[Bar]) -> None:
        self._by_protocol: dict[str | None, list[Bar]] = {}
        for bar in bars:
            self._by_protocol.setdefault(bar.protocol, []).append(bar)

    @classmethod
    def in_force(cls, view: "View") -> "Bars":
        """A view leaves out what is void, so a void lifting puts its bar back in force."""
        barring: list[Event] = view.of_type(Type.BARRED)
        lifted = {event.body["bar"] for event in view.of_type(Type.LIFTED)} if barring else ()
        return cls(Bar.of(each.entry, each.body) for each in barring if each.entry not in lifted)

    def __bool__(self) -> bool:
        return bool(self._by_protocol)

    def on(self, protocol: str | None) -> list[Bar]:
        """In log order. A serving run has no protocol, and so no bar."""
        return self._by_protocol.get(protocol, [])

    def covering(self, protocol: str | None, observed: int) -> list[Bar]:
        return [bar for bar in self.on(protocol) if bar.covers(observed)]


def span_in_words(body: Json) -> str:
    """What follows a protocol's name where a bar's body has a span; else nothing."""
    ends = [f"{end} {_brief(body[end])}" for end in ("from", "until") if end in body]
    return f" for what was observed {' '.join(ends)}" if ends else ""


def _brief(time: str) -> str:
    return time.removesuffix("T00:00:00.000Z").replace(".000Z", "Z")
