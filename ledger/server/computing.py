"""When each answer is computed, and what happens to it if its visitors leave."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from functools import partial
from typing import Any, Generic, TypeVar

from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope

from ledger.server.batches import Batches
from ledger.server.host import Host
from ledger.server.run_page import Asked, pages_of, run_asked_for
from ledger.server.stopping import Stopped, stopping_when

T = TypeVar("T")

_COMPUTING = 4  # answers at a time; more threads would only fight over the interpreter
_SLOW_RUN_PAGES = 2  # besides those; a run page that was only unlucky waits for no other kind
# Even two threads hand the interpreter back and forth at every query. So an answer has it alone for
# this many seconds, which is enough for most, and another one starts only beside a slow one.
_HEAD_START = 0.05
_CHECKPOINT = ("/checkpoint", "/api/v1/checkpoint")


class Shared(Generic[T]):
    """Work that goes on for as long as one of the visitors who asked for it is still there."""

    def __init__(self, work: Callable[[threading.Event], Coroutine[Any, Any, T]]) -> None:
        self._abandoned = threading.Event()
        self._task = asyncio.create_task(work(self._abandoned))
        self._visitors = 0

    @property
    def is_over(self) -> bool:
        return self._task.done() or self._abandoned.is_set()

    async def result(self, receive: Receive) -> T:
        """Raises ClientDisconnect if this visitor leaves first."""
        leaving = asyncio.create_task(_until_disconnected(receive))
        self._visitors += 1
        try:
            await asyncio.wait([self._task, leaving], return_when=asyncio.FIRST_COMPLETED)
        finally:
            leaving.cancel()
            self._visitors -= 1
            if not self._visitors and not self._task.done():
                self._abandoned.set()  # for a thread that has started
                self._task.cancel()  # for work that still waits its turn
        if not self._task.done():
            raise ClientDisconnect
        return self._task.result()


async def _until_disconnected(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


class _Turns:
    def __init__(self, at_a_time: int) -> None:
        self._free, self._head_start = asyncio.Semaphore(at_a_time), asyncio.Lock()

    async def take(self, start: Callable[[], Awaitable[None]]) -> None:
        """Work that has started keeps its turn until it ends, even if this call is cancelled."""
        async with self._head_start:
            await self._free.acquire()
            work = asyncio.ensure_future(start())
            work.add_done_callback(lambda _: self._free.release())
            await asyncio.wait([work], timeout=_HEAD_START)
        await asyncio.shield(work)


class Scheduler:
    """The checkpoint waits for nothing, run pages go in batches, and all else takes turns."""

    def __init__(self, app: ASGIApp, host: Host) -> None:
        self._app = app
        self._run_pages = Batches(partial(pages_of, host))
        self._slow_run_pages, self._others = _Turns(_SLOW_RUN_PAGES), _Turns(_COMPUTING)

    async def respond(self, scope: Scope, abandoned: threading.Event) -> list[Message]:
        """The ASGI messages that answer a GET."""
        messages: list[Message] = []

        async def keep(message: Message) -> None:
            messages.append(message)

        async def route() -> None:
            with suppress(Stopped), stopping_when(abandoned.is_set):
                await self._app(scope, _no_body, keep)

        request, page = Request(scope), None
        if digest := run_asked_for(request):
            # Routing each of these and giving it a thread would cost as much as making its page.
            page = await self._run_pages.submit(Asked(request, digest, abandoned))
        if page:
            await page(scope, _no_body, keep)
        elif scope["path"] in _CHECKPOINT:
            await route()
        else:
            await (self._slow_run_pages if digest else self._others).take(route)
        return messages


async def _no_body() -> Message:
    return {"type": "http.request", "body": b"", "more_body": False}
