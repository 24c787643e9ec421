"""Requests to the host of a ledger: its server, or a web host with a published copy."""

import secrets
import time
from collections.abc import Iterator
from contextlib import closing, suppress

import httpx

from ledger.base import limits
from ledger.base.errors import BadInput, LedgerError, NotAllowed, Outdated, Unavailable
from ledger.remote.patience import WRITING, Patience
from ledger.remote.untrusted import (
    REDIRECTS,
    SEND_FAULTS,
    TRANSIENT,
    UntrustedHost,
    quoted,
    retry_after,
    start_of,
)

_PAUSES = (0.2, 0.5, 1, 2)  # seconds between attempts
_LONGEST_PAUSE = 10
_MISSING = (403, 404, 410)  # object stores answer 403 for a missing key
_REFUSALS: dict[int, type[LedgerError]] = {403: NotAllowed, 409: Outdated}
_RECEIPTS = 16 * limits.MIB  # 4,096 of them, each with a path of 64 hashes


class LedgerHost(UntrustedHost):
    """Every request is safe to repeat: files never change, and a known event is not appended."""

    is_cached = True

    def __init__(self, url: str, label: str) -> None:
        try:
            client = httpx.Client(
                base_url=url,
                headers={"Accept-Encoding": "gzip"},
                timeout=httpx.Timeout(WRITING, connect=10),
            )
        except (httpx.InvalidURL, ValueError):
            raise BadInput(f"{label} is not a URL") from None
        super().__init__(client, label)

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
        for pause in (*_PAUSES, None):
            try:
                response = self._send_once(request, patience)
            except SEND_FAULTS as error:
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
                detail = self._explanation(response, patience)["detail"]
        if detail is None and code in (403, 404, 405, 501):
            return NotAllowed(f"{label} is a published copy, which is read-only")
        kind = _REFUSALS.get(code, BadInput if code < 429 else Unavailable)
        said = "" if detail is None else f", and said: {quoted(detail)}"
        return kind(f"{label} answered {code}{said}")
