"""Room for the bodies of requests, from their first byte until they are answered.

Turning newcomers away when the room is full would let a few stalled senders keep everyone out.
So an unfinished upload is dropped instead. A stalled one goes first, and otherwise one from the
address that holds the most.
"""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from io import BytesIO

from fastapi import HTTPException, Request

from ledger.base import limits

SMALL = 64 * 1024  # a body of this size, such as any note, needs none of `_BYTES`
_BYTES = 4 * limits.REQUEST
_UPLOADS = 512
PATIENCE = 20.0  # seconds that a sender may fall behind `_RATE`, or be silent
_RATE = 16 * 1024  # bytes a second
_STALLED = 2.0  # seconds behind


class Upload:
    def __init__(self, address: str, timeout: asyncio.Timeout) -> None:
        self.address, self.body, self.size = address, BytesIO(), 0
        self.deadline = asyncio.get_running_loop().time() + PATIENCE
        self.is_arriving = True
        self.timeout = timeout

    @property
    def is_large(self) -> bool:
        return self.size > SMALL

    def add(self, chunk: bytes) -> None:
        """Bytes buy time, but it cannot be saved up for a long silence."""
        self.size += self.body.write(chunk)
        latest = asyncio.get_running_loop().time() + PATIENCE
        self.deadline = min(self.deadline + len(chunk) / _RATE, latest)
        self.timeout.reschedule(self.deadline)


class Uploads:
    def __init__(
        self,
        largest: int = limits.REQUEST,
        advice: str = "ingest larger files on the server's host",
    ) -> None:
        """`advice` is for whoever sends more than `largest` bytes."""
        self._largest, self._advice = largest, advice
        self._held: set[Upload] = set()

    @asynccontextmanager
    async def received(self, request: Request, address: str) -> AsyncIterator[Upload]:
        """Raises HTTPException for a body that is too large, too slow, or dropped to make room."""
        self._check_size(int(request.headers.get("content-length", 0)))
        upload = Upload(address, asyncio.timeout(PATIENCE))
        self._held.add(upload)
        try:
            await self._receive(request, upload)
            yield upload
        finally:
            self._held.discard(upload)
            upload.body.close()  # now, since an error's traceback may keep the upload for long

    async def _receive(self, request: Request, upload: Upload) -> None:
        try:
            async with upload.timeout:
                self._make_room(lambda each: 1, _UPLOADS)
                async for chunk in request.stream():
                    if upload not in self._held:
                        break
                    self._check_size(upload.size + len(chunk))
                    upload.add(chunk)
                    if upload.is_large:
                        self._make_room(lambda each: each.size if each.is_large else 0, _BYTES)
        except TimeoutError:
            if upload in self._held:
                slow = f"the request came too slowly; send at least {_RATE // 1024} KiB a second"
                raise HTTPException(408, slow) from None
        if upload not in self._held:
            busy = "too many requests are being sent; it is safe to retry"
            raise HTTPException(503, busy, {"Retry-After": "1"})
        upload.is_arriving = False

    def _make_room(self, weight: Callable[[Upload], int], limit: int) -> None:
        """The upload that asks for room is itself arriving, so there is always one to drop."""
        while sum(map(weight, self._held)) > limit:
            shares = Counter[str]()
            for each in self._held:
                shares[each.address] += weight(each)
            arriving = (each for each in self._held if each.is_arriving and weight(each))
            on_time = asyncio.get_running_loop().time() + PATIENCE - _STALLED
            dropped = max(
                arriving,
                key=lambda each: (each.deadline < on_time, shares[each.address], -each.deadline),
            )
            self._held.remove(dropped)
            if not dropped.timeout.expired():
                dropped.timeout.reschedule(0)  # which wakes its request

    def _check_size(self, size: int) -> None:
        if size > self._largest:
            kib = self._largest // 1024
            allowed = f"{kib} KiB" if kib % 1024 else f"{kib // 1024} MiB"
            raise HTTPException(413, f"a request may have {allowed}; {self._advice}")
