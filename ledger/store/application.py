"""The eventsourcing application: one stream, whose version is the entry's index.

An aggregate for each run, ordered by the notification log, was rejected: PostgreSQL's notification
ids have gaps, and a Merkle tree cannot.
"""

import struct
import threading
from binascii import a2b_base64, b2a_base64
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import starmap
from typing import Any, NamedTuple, cast

import zstandard
from eventsourcing.application import Application
from eventsourcing.persistence import (
    ApplicationRecorder,
    Compressor,
    JSONTranscoder,
    Mapper,
    StoredEvent,
)
from eventsourcing.utils import Environment

from ledger.base import limits
from ledger.base.errors import BadEntry
from ledger.events.entry import Entry, Envelope
from ledger.store.recorder import LedgerTables

STREAM = "log"
_TOPIC = "entry/1"
_HEADER = struct.Struct(">q32s64s")  # recorded at, the key's fingerprint, the signature
_LAST_INSTANT = 253_402_300_799_999  # of the year 9999


class Zstandard(Compressor, threading.local):
    """Plain frames, with no dictionary to keep. Each thread has contexts of its own."""

    def __init__(self) -> None:
        self._compressor = zstandard.ZstdCompressor(level=1)
        self._decompressor = zstandard.ZstdDecompressor()

    def compress(self, data: bytes) -> bytes:
        return self._compressor.compress(data)

    def decompress(self, data: bytes) -> bytes:
        """Raises ValueError for anything but one frame of at most a blob's part."""
        try:
            if 0 <= zstandard.frame_content_size(data) <= limits.MIB:
                return self._decompressor.decompress(data, allow_extra_data=False)
        except (zstandard.ZstdError, TypeError):
            pass
        raise ValueError("damaged")


ZSTANDARD = Zstandard()


@dataclass(slots=True)
class Recorded:
    """An entry, as the domain event that eventsourcing stores."""

    entry: Entry

    @property
    def originator_id(self) -> str:
        return STREAM

    @property
    def originator_version(self) -> int:
        return self.entry.position


class EntryMapper(Mapper[str]):
    """Stores an entry's parts as bytes under a fixed topic. No class path enters the database."""

    def to_stored_event(self, domain_event: Any) -> StoredEvent:
        position, recorded_at, (payload, key_id, signature) = domain_event.entry
        header = _HEADER.pack(recorded_at, a2b_base64(key_id[7:] + "="), signature)
        return StoredEvent(STREAM, position, _TOPIC, header + ZSTANDARD.compress(payload))

    def to_domain_event(self, stored_event: StoredEvent) -> Recorded:
        position = stored_event.originator_version
        return Recorded(_decoded(position, stored_event.topic, stored_event.state))


def _decoded(position: int, topic: str, state: bytes) -> Entry:
    try:
        recorded_at, key, signature = _HEADER.unpack_from(state)
        if topic != _TOPIC or not 0 <= recorded_at <= _LAST_INSTANT:
            raise ValueError("damaged")
        payload = ZSTANDARD.decompress(state[_HEADER.size :])
    except (struct.error, ValueError, TypeError):
        raise BadEntry(position, "its stored bytes are damaged") from None
    key_id = "SHA256:" + b2a_base64(key)[:43].decode()
    return Entry(position, recorded_at, Envelope(payload, key_id, signature))


_MAPPER = EntryMapper(JSONTranscoder())


class StoredRows(NamedTuple):
    """A `StoredPage`: the position, topic and state of each row."""

    start: int
    stop: int
    rows: list[tuple[int, str, bytes]]

    def entries(self) -> Iterator[Entry]:
        return without_gaps(starmap(_decoded, self.rows), self.start, self.stop)


def without_gaps(entries: Iterable[Entry], start: int, stop: int) -> Iterator[Entry]:
    """Recorders accept gaps, so this raises BadEntry at one."""
    expected = start
    for entry in entries:
        if entry.position != expected:
            break
        yield entry
        expected += 1
    if expected < stop:
        raise BadEntry(expected, "it is missing")


class LogApplication(Application[str]):
    def __init__(self, recorder: LedgerTables) -> None:
        self._given = recorder
        super().__init__()

    def construct_env(self, name: str, env: Any = None) -> Environment:
        """Empty: the stock method lets any environment variable redirect the store."""
        return Environment(name, {})

    def construct_mapper(self) -> Mapper[str]:
        return _MAPPER

    def construct_recorder(self) -> ApplicationRecorder:
        return cast(ApplicationRecorder, self._given)
