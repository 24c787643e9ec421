"""Work that is repeated in a thread while something else goes on."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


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
