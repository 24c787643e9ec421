"""What wraps every answer: security headers, and ETags with a cache of the present."""

import asyncio
import threading
from hashlib import sha256
from typing import NamedTuple

from cachetools import LRUCache
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ledger.base import limits, times
from ledger.base.errors import LedgerError
from ledger.server.address import VARY, route_to_site
from ledger.server.batches import Batches
from ledger.server.computing import Scheduler, Shared
from ledger.server.host import Host
from ledger.server.problems import explain

_POLICY = (
    b"default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    b"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_GUARDS = [
    (b"content-security-policy", _POLICY),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
]
_READABLE_ANYWHERE = [(b"access-control-allow-origin", b"*")]
_UNCACHED = ("/static/", "/tile/", "/blobs/", "/health")
_CACHE_BYTES = 32 * limits.MIB


class Guarded:
    """Also answers HEAD as GET; the HTTP server drops the body."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") == "HEAD":
            scope = {**scope, "method": "GET"}

        async def guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                is_data = scope["path"].startswith(("/checkpoint", "/cosigned/", "/tile/", "/api/"))
                shared = _READABLE_ANYWHERE if is_data and scope["method"] == "GET" else []
                message = {**message, "headers": [*message["headers"], *_GUARDS, *shared]}
            await send(message)

        await self._app(scope, receive, guarded)


class _Answer(NamedTuple):
    status: int
    headers: list[tuple[bytes, bytes]]
    body: bytes
    tag: bytes
    size: int  # about how many bytes it takes to keep


_Url = tuple[object, str, bytes]  # how the site was reached, a path and its query


class Cached:
    """An answer depends only on its URL, the latest checkpoint and what witnesses have said.

    So answers are kept until the next commit, an erasure included, and requests that arrive
    together share one. ETags are of the content, so they outlast commits that do not change it.

    That state is read only before an answer is used again. Every answer here was computed
    after `_head` was read, so if that is still the latest, they are all of the present.
    """

    def __init__(self, app: ASGIApp, host: Host) -> None:
        self._app = app
        self._heads = Batches[None, bytes](lambda asked: [_state(host)] * len(asked))
        self._scheduler = Scheduler(app, host)
        self._start_over(b"")

    def _start_over(self, head: bytes) -> None:
        self._head = head
        self._kept = LRUCache[_Url, _Answer](_CACHE_BYTES, getsizeof=lambda answer: answer.size)
        self._under_way: dict[_Url, Shared[_Answer]] = {}

    async def _answer(self, scope: Scope, receive: Receive) -> _Answer:
        url = route_to_site(scope), scope["path"], scope["query_string"]
        if url in self._kept or url in self._under_way:
            head = await self._heads.submit(None)
            if head != self._head:
                self._start_over(head)
        kept, under_way = self._kept, self._under_way  # `_start_over` may replace them meanwhile
        if url in kept:
            return kept[url]

        async def compute_and_keep(abandoned: threading.Event) -> _Answer:
            answer = _answer_of(scope, await self._scheduler.respond(scope, abandoned))
            if answer.status == 200 and answer.size <= _CACHE_BYTES:
                kept[url] = answer
            return answer

        if url not in under_way:
            under_way[url] = Shared(compute_and_keep)
        shared = under_way[url]
        try:
            return await shared.result(receive)
        finally:
            if shared.is_over and under_way.get(url) is shared:
                del under_way[url]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "GET" or scope["path"].removeprefix("/api/v1").startswith(
            _UNCACHED
        ):
            await self._app(scope, receive, send)
            return
        try:
            answer = await self._answer(scope, receive)
        except ClientDisconnect:
            return
        except LedgerError as error:
            response = await asyncio.to_thread(explain, Request(scope), error)
            await response(scope, receive, send)
            return
        status, headers, body, tag, _ = answer
        if status == 200:
            held = b",".join(value for name, value in scope["headers"] if name == b"if-none-match")
            if tag in held or held == b"*":
                status, headers, body = 304, [], b""
            headers = [*headers, (b"etag", tag), (b"cache-control", b"no-cache")]
            headers.append((b"vary", VARY))
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": body})


def _state(host: Host) -> bytes:
    """Some answers tell an age in days, so even a quiet ledger's are made again each hour."""
    return b"%b %d" % (host.state(), times.now() // 3_600_000)


def _answer_of(scope: Scope, messages: list[Message]) -> _Answer:
    body = b"".join(message.get("body", b"") for message in messages[1:])
    size = len(body) + len(scope["path"]) + len(scope["query_string"]) + 1024
    size += len(route_to_site(scope)[1])
    tag = b'"%b"' % sha256(body).hexdigest()[:32].encode()
    return _Answer(messages[0]["status"], messages[0]["headers"], body, tag, size)
