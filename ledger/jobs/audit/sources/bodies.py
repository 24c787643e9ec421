"""The bodies of entries, read a stretch at a time. A file's runs lie in the log in its order."""

from functools import lru_cache

from ledger.base.canonical import Json
from ledger.events.entry import Entry
from ledger.rules.event_types import plain_event
from projections.model.view import View

_STRETCH = 128  # entries, since most of the cost of a read is its transaction


class Bodies:
    def __init__(self, view: View) -> None:
        self._view = view
        self._stretch = lru_cache(8)(self._read)

    def __getitem__(self, entry: int) -> Json:
        number, offset = divmod(entry, _STRETCH)
        return plain_event(self._stretch(number)[offset]).body

    def spec(self, entry: int) -> Json:
        """That of the run which this entry ingests."""
        spec: Json = self[entry]["manifest"]["spec"]
        return spec

    def _read(self, number: int) -> list[Entry]:
        start = number * _STRETCH
        return list(self._view.log.page(start, min(start + _STRETCH, self._view.size)).entries())
