"""What wraps every answer: security headers, and ETags with a cache of the present."""

import asyncio
from hashlib import sha256
from typing import NamedTuple

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ledger.base import limits
from ledger.base.errors import LedgerError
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
_COMPUTING = 2  # answers at a time; more threads would only fight over the interpreter


class Guarded:
    """Also answers HEAD as GET; the HTTP server drops the body."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") == "HEAD":
            scope = {**scope, "method": "GET"}

        async def guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                is_data = scope["path"].startswith(("/checkpoint", "/tile/", "/api/"))
                shared = _READABLE_ANYWHERE if is_data and scope["method"] == "GET" else []
                message = {**message, "headers": [*message["headers"], *_GUARDS, *shared]}
            await send(message)

        await self._app(scope, receive, guarded)


class _Answer(NamedTuple):
    status: int
    headers: list[tuple[bytes, bytes]]
    body: bytes
    tag: bytes


class Cached:
    """An answer depends only on its URL and the latest checkpoint, which each request reads.

    So answers are kept until the next commit, an erasure included, and requests that arrive
    together share one. ETags are of the content, so they outlast commits that do not change it.
    """

    def __init__(self, app: ASGIApp, host: Host) -> None:
        self._app, self._host = app, host
        self._head, self._bytes = b"", 0
        self._turns = asyncio.Semaphore(_COMPUTING)
        self._answers: dict[tuple[str, bytes], asyncio.Future[_Answer]] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "GET" or scope["path"].removeprefix("/api/v1").startswith(
            _UNCACHED
        ):
            await self._app(scope, receive, send)
            return
        try:
            head = await run_in_threadpool(self._host.checkpoint)
        except LedgerError as error:
            await explain(Request(scope), error)(scope, receive, send)
            return
        if head != self._head or self._bytes > _CACHE_BYTES:
            self._head, self._bytes, self._answers = head, 0, {}
        key, answers = (scope["path"], scope["query_string"]), self._answers
        if key not in answers:
            answers[key] = asyncio.ensure_future(self._compute(scope, receive))
        answer = None
        try:
            answer = await asyncio.shield(answers[key])
        finally:
            if not answer or answer.status != 200:
                answers.pop(key, None)
        status, headers, body, tag = answer
        if status == 200:
            held = b",".join(value for name, value in scope["headers"] if name == b"if-none-match")
            if tag in held or held == b"*":
                status, headers, body = 304, [], b""
            headers = [*headers, (b"etag", tag), (b"cache-control", b"no-cache")]
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": body})

    async def _compute(self, scope: Scope, receive: Receive) -> _Answer:
        messages: list[Message] = []

        async def keep(message: Message) -> None:
            messages.append(message)

        async with self._turns:
            await self._app(scope, receive, keep)
        body = b"".join(message.get("body", b"") for message in messages[1:])
        self._bytes += len(body) + len(scope["query_string"]) + 1024
        tag = b'"%b"' % sha256(body).hexdigest()[:32].encode()
        return _Answer(messages[0]["status"], messages[0]["headers"], body, tag)
