"""The bars that are in force in one view, and what they cover."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from ledger.base import times
from ledger.base.canonical import Json
from ledger.events.types import Type

if TYPE_CHECKING:
    from projections.model.view import View


class BarInForce(NamedTuple):
    """A ban on what was observed under one protocol, from `start` up to but not at `until`."""

    entry: int
    protocol: str
    start: int | None
    until: int | None

    @classmethod
    def of(cls, entry: int, body: Json) -> "BarInForce":
        start, until = (times.instant_of(body[m]) if m in body else None for m in ("from", "until"))
        return cls(entry, body["protocol"], start, until)

    def covers(self, observed: int) -> bool:
        has_begun = self.start is None or self.start <= observed
        return has_begun and (self.until is None or observed < self.until)

    def span_in_words(self) -> str:
        ends = {"from": self.start, "until": self.until}
        words = [f"{word} {_brief(end)}" for word, end in ends.items() if end is not None]
        return f"observed {' '.join(words) or 'at any time'}"


class Bars:
    def __init__(self, bars: Iterable[BarInForce]) -> None:
        self._by_protocol: dict[str | None, list[BarInForce]] = {}
        for bar in bars:
            self._by_protocol.setdefault(bar.protocol, []).append(bar)

    @classmethod
    def in_force(cls, view: "View") -> "Bars":
        """A view leaves out what is void, so a void lifting puts its bar back in force."""
        barring = view.of_type(Type.BARRED)
        lifted = {event.body["bar"] for event in view.of_type(Type.LIFTED)} if barring else ()
        return cls(
            BarInForce.of(each.entry, each.body) for each in barring if each.entry not in lifted
        )

    def __bool__(self) -> bool:
        return bool(self._by_protocol)

    def __iter__(self) -> Iterator[BarInForce]:
        """In log order."""
        return iter(sorted(bar for bars in self._by_protocol.values() for bar in bars))

    def on(self, protocol: str | None) -> list[BarInForce]:
        """In log order. A serving run has no protocol, and so no bar."""
        return self._by_protocol.get(protocol, [])

    def covering(self, protocol: str | None, observed: int) -> list[BarInForce]:
        return [bar for bar in self.on(protocol) if bar.covers(observed)]

    def entry_barring(self, protocol: str | None, observed: int) -> int | None:
        """The earliest bar that covers a measurement."""
        return next((bar.entry for bar in self.covering(protocol, observed)), None)

    def entry_barring_new_reruns(self, view: "View", protocol: str | None) -> int | None:
        """The same for a rerun made now. A view has no clock, so now is its last entry's time."""
        if not self.on(protocol):
            return None
        return self.entry_barring(protocol, view.recorded_at(view.size - 1))


def _brief(instant: int) -> str:
    return times.iso(instant).removesuffix("T00:00:00.000Z").replace(".000Z", "Z")
