"""Asking a witness to cosign, or what it last cosigned, by C2SP tlog-witness. It is not trusted."""

from collections.abc import Callable
from contextlib import closing
from http import HTTPStatus
from typing import NamedTuple

import httpx

from ledger.base import limits
from ledger.base.errors import BadInput, Unavailable
from ledger.remote.patience import Patience, TooSlow, watch_connections
from ledger.remote.untrusted import quoted, start_of
from ledger.tlog.checkpoint import decimal
from ledger.witnessing.protocol import AddCheckpoint, origin_hash

_TRIES = 3
_HEADERS = {"Accept-Encoding": "identity", "Content-Type": "text/plain; charset=utf-8"}


class Accepted(NamedTuple):
    """The witness accepted the checkpoint. Its lines are unchecked."""

    body: bytes


class Disagrees(NamedTuple):
    """It says that it holds a tree of this size, and that the checkpoint does not extend it."""

    size: int


class Declined(NamedTuple):
    status: int
    said: str  # in quotes, or empty


Reply = Accepted | Disagrees | Declined


class CosignRequest(NamedTuple):
    """One checkpoint, as every witness gets it."""

    note: bytes
    size: int
    prove_from: Callable[[int], list[bytes]]

    def send(self, url: str, old: int, seconds: float) -> Reply:
        """`old` is a guess at the witness's size, which a 409 corrects. Raises Unavailable."""
        patience = Patience(None, seconds)
        with httpx.Client(headers=_HEADERS, timeout=seconds) as client:
            for _ in range(_TRIES):
                proof = self.prove_from(old) if 0 < old < self.size else []
                request = AddCheckpoint(old, proof, self.note).encode()
                status, body = _ask(client, f"{url}/add-checkpoint", request, patience)
                if status == HTTPStatus.OK:
                    return Accepted(body)
                if status == HTTPStatus.UNPROCESSABLE_ENTITY:
                    return Disagrees(old)
                if status != HTTPStatus.CONFLICT:
                    said = body.decode(errors="replace").strip()
                    return Declined(status, said and quoted(said[:200]))
                if (held := _size_in(body)) is None:  # how version 1.0.0 reports another root
                    return Disagrees(old)
                if held > self.size:
                    return Disagrees(held)
                old = held
        raise Unavailable(
            f"it answered 409 {_TRIES} times, even when it was sent the tree size that it asked for"
        )


def latest_cosigned(url: str, origin: str, seconds: float) -> bytes:
    """What the monitoring route gives for a log, unchecked. Raises Unavailable."""
    route = f"{url.rstrip('/')}/{origin_hash(origin)}/checkpoint"
    with httpx.Client(headers=_HEADERS, timeout=seconds) as client:
        status, body = _ask(client, route, None, Patience(None, seconds))
    if status == HTTPStatus.NOT_FOUND:
        raise Unavailable("it has no checkpoint of this log, or no monitoring route")
    if status != HTTPStatus.OK:
        raise Unavailable(f"it answered {status}")
    return body


def _ask(
    client: httpx.Client, url: str, body: bytes | None, patience: Patience
) -> tuple[int, bytes]:
    """With no body it is a GET. No redirect is followed, and nothing is decompressed."""
    try:
        with patience.waiting():
            trace = {"trace": watch_connections}
            method = "GET" if body is None else "POST"
            request = client.build_request(method, url, content=body, extensions=trace)
            with closing(client.send(request, stream=True)) as response:
                answer = start_of(response.iter_raw(), limits.WITNESS_ANSWER + 1)
    except (TooSlow, httpx.TimeoutException):
        raise Unavailable("it gave no answer in time") from None
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise Unavailable(f"it cannot be reached: {quoted(error)}") from None
    if len(answer) > limits.WITNESS_ANSWER:
        raise Unavailable(f"its answer is longer than {limits.WITNESS_ANSWER:,} bytes")
    return response.status_code, answer


def _size_in(body: bytes) -> int | None:
    try:
        return decimal(body.decode(errors="replace").strip())
    except BadInput:
        return None
