"""Work that is done in threads while something else goes on."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import TypeVar

K = TypeVar("K")
T = TypeVar("T")


@contextmanager
def repeating(
    work: Callable[[], None], *, every: float, patience: float | None = None
) -> Iterator[None]:
    """Call `work` every so many seconds until the block ends.

    The end waits for a call that is under way, for at most `patience` seconds if that is given.
    """
    ended = threading.Event()

    def repeat() -> None:
        while not ended.wait(every):
            work()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join(patience)


def all_at_once(calls: Mapping[K, Callable[[], T]], seconds: float) -> Iterator[tuple[K, T]]:
    """Each call's key and result as it ends. Those that take longer than `seconds` are left out.

    A thread pool would keep the process from ending while one hangs, as in a name lookup.
    """
    deadline, ended = time.monotonic() + seconds, SimpleQueue[tuple[K, Future[T]]]()

    def call(key: K) -> None:
        result = Future[T]()
        try:
            result.set_result(calls[key]())
        except Exception as error:
            result.set_exception(error)
        ended.put((key, result))

    for key in calls:
        threading.Thread(target=call, args=[key], daemon=True).start()
    with suppress(Empty):
        for _ in calls:
            key, result = ended.get(timeout=max(0, deadline - time.monotonic()))
            yield key, result.result()
