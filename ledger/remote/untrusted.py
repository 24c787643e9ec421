"""Reading the answer of a host that is not trusted. It may be slow, send too much, or lie."""

import time
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress
from email.utils import mktime_tz, parsedate_tz
from typing import Any

import httpx
import orjson

from ledger.base.errors import Unavailable
from ledger.remote.patience import Patience, TooSlow, watch_connections

REDIRECTS = 5
TRANSIENT = (429, 500, 502, 503, 504)
SEND_FAULTS = (TooSlow, httpx.HTTPError, httpx.InvalidURL, ValueError)
_COMPRESSIONS = ("gzip", "x-gzip", "deflate", "br", "zstd", "compress")
_PIECE = 64 * 1024
_QUOTED_CHARACTERS = 500


class UntrustedHost:
    """What the host of a ledger and that of a source share. Each has its own rules for retries."""

    def __init__(self, client: httpx.Client, label: str) -> None:
        self._client, self._label = client, label

    def close(self) -> None:
        self._client.close()

    def _send_once(self, request: httpx.Request, patience: Patience) -> httpx.Response:
        """Only the headers are read. Raises one of SEND_FAULTS."""
        request.extensions["trace"] = watch_connections
        with patience.waiting():
            return self._client.send(request, stream=True)

    def _explanation(self, response: httpx.Response, patience: Patience) -> Any:
        """The JSON with which a host explains a refusal. Raises ValueError if it is not JSON."""
        return orjson.loads(start_of(self._body(response, patience), _PIECE))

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
