"""Requests to a host that is not trusted: it may be slow, send too much, or say anything."""

import secrets
import time
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress
from email.utils import mktime_tz, parsedate_tz

import httpx
import orjson

from ledger.base import limits
from ledger.base.errors import BadInput, LedgerError, NotAllowed, Outdated, Unavailable
from ledger.remote.patience import WRITING, Patience, TooSlow, watch_connections

_PAUSES = (0.2, 0.5, 1, 2)  # seconds between attempts
_LONGEST_PAUSE = 10
REDIRECTS = 5
TRANSIENT = (429, 500, 502, 503, 504)
_MISSING = (403, 404, 410)  # object stores answer 403 for a missing key
_REFUSALS: dict[int, type[LedgerError]] = {403: NotAllowed, 409: Outdated}
_COMPRESSIONS = ("gzip", "x-gzip", "deflate", "br", "zstd", "compress")
_PIECE = 64 * 1024
_QUOTED_CHARACTERS = 500
_RECEIPTS = 16 * limits.MIB  # 4,096 of them, each with a path of 64 hashes


class LedgerHost:
    """Every request is safe to repeat: files never change, and a known event is not appended."""

    is_cached = True

    def __init__(self, url: str, label: str) -> None:
        self._label = label
        try:
            self._client = httpx.Client(
                base_url=url,
                headers={"Accept-Encoding": "gzip"},
                timeout=httpx.Timeout(WRITING, connect=10),
            )
        except (httpx.InvalidURL, ValueError):
            raise BadInput(f"{label} is not a URL") from None

    def chunks(self, path: str, *, fresh: bool = False) -> Iterator[bytes] | None:
        """The caller stops reading once it has more than the file can hold."""
        # Many CDNs ignore a request's Cache-Control, but have never seen this query.
        query = f"?fresh={secrets.token_hex(8)}" if fresh else ""
        headers = {"Cache-Control": "no-cache"} if fresh else {}
        request = self._client.build_request("GET", path + query, headers=headers)
        patience = Patience(None)
        response = self._follow(request, patience)
        if response.status_code in _MISSING:
            response.close()
            return None
        if response.status_code != 200:
            raise self._refusal(response, patience)
        return self._body(response, patience)

    def post(self, path: str, content: bytes) -> bytes:
        """Send JSON. An answer that is too long is cut, and so will not parse."""
        headers = {"Content-Type": "application/json"}
        request = self._client.build_request("POST", path, content=content, headers=headers)
        patience = Patience(content)
        try:
            response = self._send(request, patience)
            if response.status_code == 200:
                return start_of(self._body(response, patience), _RECEIPTS)
        except Unavailable as error:
            raise Unavailable(f"{error}; the events may have been logged") from None
        raise self._refusal(response, patience)

    def close(self) -> None:
        self._client.close()

    def _follow(self, request: httpx.Request, patience: Patience) -> httpx.Response:
        """httpx's own loop would read each redirect's body, and go from https to http.

        Its `next_request` is used, since that carries no credentials to another origin.
        """
        response = self._send(request, patience)
        for _ in range(REDIRECTS):
            moved = response.next_request
            if not moved or moved.url.scheme not in ("https", response.url.scheme):
                break
            response.close()
            response = self._send(moved, patience)
        return response

    def _send(self, request: httpx.Request, patience: Patience) -> httpx.Response:
        request.extensions["trace"] = watch_connections
        for pause in (*_PAUSES, None):
            try:
                with patience.waiting():
                    response = self._client.send(request, stream=True)
            except (TooSlow, httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
                if pause is None or not isinstance(error, httpx.TransportError):
                    raise self._failure("cannot be reached", error) from None
            else:
                asked = retry_after(response.headers.get("Retry-After", ""))
                is_final = response.status_code not in TRANSIENT or asked > _LONGEST_PAUSE
                if pause is None or is_final:
                    break
                response.close()
                pause = max(pause, asked)
            time.sleep(pause)
        return response

    def _body(self, response: httpx.Response, patience: Patience) -> Iterator[bytes]:
        """Decoded a piece at a time. httpx would inflate all that has arrived at once."""
        held = bytearray()
        try:
            with closing(response):
                pieces = self._decoded(response)
                while True:
                    with patience.waiting():
                        piece = next(pieces, None)
                    if piece is None:
                        break
                    patience.earn(len(piece))
                    held += piece
                    if len(held) >= _PIECE:  # a mirror stores a row for each chunk
                        yield bytes(held)
                        held.clear()
        except (TooSlow, httpx.HTTPError) as error:
            raise self._failure("cut its answer off", error) from None
        except zlib.error:
            raise Unavailable(f"{self._label} sent damaged gzip data") from None
        if held:
            yield bytes(held)

    def _decoded(self, response: httpx.Response) -> Iterator[bytes]:
        """Hosts also put words such as `utf-8` in this header, and those mean nothing."""
        named = response.headers.get_list("Content-Encoding", split_commas=True)
        codings = [name.lower() for name in named if name.lower() in _COMPRESSIONS]
        if codings not in ([], ["gzip"], ["x-gzip"]):
            listed = quoted(", ".join(codings))
            raise Unavailable(f"{self._label} sent the encoding {listed}, which was not asked for")
        return _inflated(response.iter_raw()) if codings else response.iter_raw()

    def _failure(self, what: str, error: Exception) -> Unavailable:
        if isinstance(error, (TooSlow, httpx.ReadTimeout, httpx.WriteTimeout)):
            return Unavailable(f"{self._label} is too slow, and was given up")
        return Unavailable(f"{self._label} {what}: {quoted(error)}")

    def _refusal(self, response: httpx.Response, patience: Patience) -> LedgerError:
        code, label = response.status_code, self._label
        with closing(response):
            if response.has_redirect_location:
                target = quoted(response.headers["Location"])
                return Unavailable(
                    f"{label} has moved to {target}, which is not followed. Redirects are followed "
                    f"only for reads, at most {REDIRECTS} times, and never away from https"
                )
            detail = None
            with suppress(ValueError, LookupError, TypeError):
                detail = orjson.loads(start_of(self._body(response, patience), _PIECE))["detail"]
        if detail is None and code in (403, 404, 405, 501):
            return NotAllowed(f"{label} is a published copy, which is read-only")
        kind = _REFUSALS.get(code, BadInput if code < 429 else Unavailable)
        said = "" if detail is None else f", and said: {quoted(detail)}"
        return kind(f"{label} answered {code}{said}")


def quoted(words: object) -> str:
    """A host's words as one line between quotes, which they cannot close."""
    return repr(str(words)[:_QUOTED_CHARACTERS])


def start_of(chunks: Iterator[bytes], size: int) -> bytes:
    data = bytearray()
    for chunk in chunks:
        data += chunk
        if len(data) >= size:
            break
    return bytes(data)


def _inflated(packed: Iterator[bytes]) -> Iterator[bytes]:
    inflater = zlib.decompressobj(16 + zlib.MAX_WBITS)
    for data in packed:
        while piece := inflater.decompress(data, _PIECE):
            yield piece
            data = b"" if inflater.eof else inflater.unconsumed_tail
        if inflater.unused_data:
            raise zlib.error("there is more after the end")
    if not inflater.eof:
        raise zlib.error("it ends early")


def retry_after(header: str) -> float:
    """Seconds to wait, from a number or a date. 0 if it is neither."""
    with suppress(ValueError, OverflowError):
        if header.isdecimal():
            return int(header)
        if date := parsedate_tz(header):
            return mktime_tz(date) - time.time()
    return 0
