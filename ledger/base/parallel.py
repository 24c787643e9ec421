"""Map a pure function over pages of work on several cores, in order and in bounded memory.

`multiprocessing` was rejected: forking is unsafe beside threads and open databases, and spawning
runs the caller's script again. These workers import only the function that they are sent, and
end when their parent does.
"""

import gc
import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from queue import SimpleQueue
from typing import Any, TypeVar

from ledger.base.errors import Unavailable

Page = TypeVar("Page")
Result = TypeVar("Result")

_WORTH_WORKERS = 6_000  # entries; below this, starting the workers costs more than they save
_MOST_WORKERS = 8


def workers_for(entries: int) -> int:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min(cores, _MOST_WORKERS) if entries >= _WORTH_WORKERS and cores > 1 else 0


class Workers:
    """Calls come back in the order that they went in. With no workers, they run in this process."""

    def __init__(self, count: int) -> None:
        self._processes = [_start() for _ in range(count)]
        self._idle: SimpleQueue[subprocess.Popen[bytes]] = SimpleQueue()
        for process in self._processes:
            self._idle.put(process)
        self._threads = ThreadPoolExecutor(count or 1)
        self._waiting: deque[Future[bytes]] = deque()

    def submit(self, function: Callable[[Page], Result], page: Page) -> list[Result]:
        """Returns the earliest results once enough calls are waiting to keep every worker busy."""
        if not self._processes:
            return [function(page)]
        self._waiting.append(self._threads.submit(self._call, pickle.dumps((function, page))))
        is_full = len(self._waiting) > 4 * len(self._processes)
        return [_outcome(self._waiting.popleft())] if is_full else []

    def rest(self) -> Iterator[Any]:
        while self._waiting:
            yield _outcome(self._waiting.popleft())

    def close(self) -> None:
        for process in self._processes:
            process.kill()
        self._threads.shutdown(cancel_futures=True)
        for process in self._processes:
            with suppress(BrokenPipeError), process:
                pass

    def _call(self, request: bytes) -> bytes:
        process = self._idle.get()
        try:
            _send(process.stdin, request)
            return _receive(process.stdout)
        except (EOFError, BrokenPipeError):
            raise Unavailable("a worker process died; is the machine out of memory?") from None
        finally:
            self._idle.put(process)


def ordered_map(
    function: Callable[[Page], Result], pages: Iterable[Page], count: int
) -> Iterator[Result]:
    """`map(function, pages)`, on `count` workers."""
    with closing(Workers(count)) as workers:
        for page in pages:
            yield from workers.submit(function, page)
        yield from workers.rest()


def _start() -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        pipesize=1 << 20,  # else a page crosses in dozens of turns at the interpreter's lock
        env={**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        start_new_session=True,  # Ctrl-C is the parent's to handle
    )


def _outcome(future: "Future[bytes]") -> Any:
    result, error = pickle.loads(future.result())
    if error:
        raise error
    return result


def _send(pipe: Any, message: bytes) -> None:
    pipe.write(len(message).to_bytes(8) + message)
    pipe.flush()


def _receive(pipe: Any) -> bytes:
    size = int.from_bytes(pipe.read(8))
    message: bytes = pipe.read(size)
    if not size or len(message) != size:
        raise EOFError
    return message


def _serve() -> None:
    gc.set_threshold(100_000)  # pages hold many objects and no cycles
    with suppress(EOFError, BrokenPipeError):
        while True:
            function, page = pickle.loads(_receive(sys.stdin.buffer))
            outcome: tuple[Any, Exception | None]
            try:
                outcome = function(page), None
            except Exception as error:
                outcome = None, error
            _send(sys.stdout.buffer, pickle.dumps(outcome))
    os._exit(0)


if __name__ == "__main__":
    _serve()
