"""How long a host may keep one request waiting, from its first connection to its last byte.

httpx limits each read, so a host that sends a byte now and then is never late. Here a request has
a few seconds to spend on waiting, and earns them back with the bytes of its answer. A large file
on a slow link keeps earning. Headers and padding earn nothing, so no answer can take longer than
those seconds plus its size at the slowest rate.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

READING = 30.0  # seconds
WRITING = 120.0  # a commit may have to wait for others
SLOWEST = 8 * 1024  # bytes a second

_UPLOAD_PIECE = 64 * 1024
_deadline = ContextVar[float]("deadline")  # of the wait that this thread is in


class TooSlow(Exception):
    """The request has used up its time."""


class Patience:
    def __init__(self, upload: bytes | None, seconds: float | None = None) -> None:
        usual = WRITING + len(upload) / SLOWEST if upload else READING
        self._most = self._left = seconds or usual

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Only time in here counts, so the host is not blamed for a reader that is busy."""
        deadline = time.monotonic() + self._left
        token = _deadline.set(deadline)
        try:
            _within(None)
            yield
        finally:
            _deadline.reset(token)
            self._left = deadline - time.monotonic()

    def earn(self, size: int) -> None:
        """Time cannot be saved up, or a fast start would excuse a long stall."""
        self._left = min(self._most, self._left + size / SLOWEST)


def watch_connections(event: str, details: dict[str, Any]) -> None:
    """httpx's `trace` extension: makes each new connection keep to the deadline.

    Headers are read in a loop inside the library, and this is the public way to get into it.
    """
    if not event.endswith((".connect_tcp.complete", ".start_tls.complete")):
        return
    stream = details["return_value"]
    read, write = stream.read, stream.write

    def read_in_time(max_bytes: int, timeout: float | None = None) -> Any:
        return read(max_bytes, _within(timeout))

    def write_in_time(buffer: bytes, timeout: float | None = None) -> None:
        for start in range(0, len(buffer), _UPLOAD_PIECE):
            write(buffer[start : start + _UPLOAD_PIECE], _within(timeout))

    stream.read, stream.write = read_in_time, write_in_time


def _within(timeout: float | None) -> float:
    left = _deadline.get() - time.monotonic()
    if left <= 0:
        raise TooSlow
    return min(left, timeout or left)
