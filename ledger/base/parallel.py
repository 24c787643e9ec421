"""Calls on other cores.

A worker is a plain subprocess that reads a pickled call and writes its outcome. `multiprocessing`
was rejected: forking is unsafe beside threads and open databases, and its other start methods run
the caller's script again. These workers also end when their parent does, even after kill -9.

A worker opens files and databases for itself. It may be refused a connection, or find a file gone
that its parent still has open. So its error is not believed: the parent ends the workers, and makes
that call and all later ones itself.
"""

import fcntl
import gc
import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from queue import SimpleQueue
from typing import Any, BinaryIO, Generic, TypeVar

from ledger.base.errors import LedgerError, Unavailable

Item = TypeVar("Item")
Result = TypeVar("Result")

_WORTH_WORKERS = 5  # pages; for fewer, starting the workers costs more than they save
_MOST_WORKERS = 8
_ITEMS_AHEAD = 3  # for each worker, so that neither side often waits for the other
_PIPE_BYTES = 1 << 20  # so that a page crosses in one turn, and not in dozens


class Workers:
    """The worker processes of one job. Until `map_pages` has started them, calls run right here."""

    def __init__(self) -> None:
        self._all: list[_Worker] = []
        self._idle: SimpleQueue[_Worker] = SimpleQueue()
        self._callers: ThreadPoolExecutor | None = None  # a thread to wait for each worker
        self._are_closed = False

    @property
    def are_running(self) -> bool:
        return bool(self._all)

    def map_pages(
        self,
        function: Callable[[Item], Result],
        pages: Iterable[Item],
        *,
        slow: bool = False,
        ahead: int = 0,
    ) -> Iterator[Result]:
        """`map`, which starts the workers if there are enough pages.

        `slow` pages take this process so long to make that workers can start in the meantime.
        """
        pages, enough = iter(pages), 2 if slow else _WORTH_WORKERS
        first = list(islice(pages, enough))
        if len(first) == enough and not (self.are_running or self._are_closed):
            self._start()
        return self.map(function, chain(first, pages), ahead=ahead)

    def map(
        self, function: Callable[[Item], Result], items: Iterable[Item], *, ahead: int = 0
    ) -> Iterator[Result]:
        """In order. Only a few items are under way at a time, or up to `ahead` if that is more."""
        calls: deque[Call[Result]] = deque()
        for item in items:
            calls.append(self.submit(function, item))
            if len(calls) > max(ahead, _ITEMS_AHEAD * len(self._all)):
                yield calls.popleft().result()
        while calls:
            yield calls.popleft().result()

    def submit(self, function: Callable[..., Result], *arguments: Any) -> "Call[Result]":
        call = partial(function, *arguments)
        sent = self._callers.submit(self._call, pickle.dumps(call)) if self._callers else None
        return Call(self, call, sent)

    def close(self) -> None:
        """Calls that are under way are cut short. Later ones run right here."""
        for worker in self._all:
            worker.kill()
        if self._callers:
            self._callers.shutdown(cancel_futures=True)
        for worker in self._all:
            worker.close()
        self._all, self._callers, self._are_closed = [], None, True

    def _start(self) -> None:
        cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
        if cores > 1:
            for _ in range(min(cores, _MOST_WORKERS)):
                self._all.append(worker := _Worker())
                self._idle.put(worker)
            self._callers = ThreadPoolExecutor(len(self._all))

    def _call(self, call: bytes) -> Any:
        worker = self._idle.get()
        try:
            return worker.call(call)
        finally:
            self._idle.put(worker)


class Call(Generic[Result]):
    def __init__(
        self, workers: Workers, here: Callable[[], Result], sent: Future[Result] | None
    ) -> None:
        self._workers, self._here, self._sent = workers, here, sent

    def result(self) -> Result:
        """A worker's, or else that of making the call here and now."""
        if self._sent and self._workers.are_running:
            try:
                return self._sent.result()
            except _Died:
                raise
            except LedgerError:
                self._workers.close()
        return self._here()

    def was_made_by_a_worker(self) -> bool:
        """Waits for it. This is for a call that only saves time, and so is not made again."""
        if self._sent and self._workers.are_running and self._sent.exception():
            self._workers.close()
        return bool(self._sent) and self._workers.are_running


class _Died(Unavailable):
    """The call is not made again, since it might end the parent in the same way."""


class _Worker:
    """Outcomes come on a pipe of their own, since any library may print to standard output."""

    def __init__(self) -> None:
        ours, theirs = os.pipe()
        self._outcomes = os.fdopen(ours, "rb")
        try:
            self._process: Any = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs],
                env={**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
                start_new_session=True,  # Ctrl-C is the parent's to handle
            )
        finally:
            os.close(theirs)
        _widen(self._process.stdin)
        _widen(self._outcomes)

    def call(self, call: bytes) -> Any:
        try:
            pickle.dump(call, self._process.stdin)
            self._process.stdin.flush()
            result, error = pickle.loads(pickle.load(self._outcomes))
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            raise _Died("a worker process died; is the machine out of memory?") from None
        if error:
            raise error
        return result

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        with suppress(BrokenPipeError), self._outcomes, self._process:
            pass


def _widen(pipe: Any) -> None:
    if sys.platform == "linux":
        with suppress(PermissionError):  # each user has only so much room for pipes
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)


def _work(outcomes: BinaryIO) -> None:
    """Calls and outcomes are pickled twice, so that each is read whole before it is opened."""
    gc.set_threshold(100_000)  # pages hold many objects and no cycles
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):  # the parent is gone
        while True:
            outcome = _outcome_of(pickle.load(sys.stdin.buffer))
            pickle.dump(pickle.dumps(outcome), outcomes)
            outcomes.flush()
            del outcome
            gc.collect(1)  # a view that the call made has cycles, and holds all that it looked up
    os._exit(0)


def _outcome_of(call: bytes) -> tuple[Any, Exception | None]:
    try:
        return pickle.loads(call)(), None
    except Exception as error:
        return None, error


if __name__ == "__main__":
    _work(os.fdopen(int(sys.argv[1]), "wb"))
