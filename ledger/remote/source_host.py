"""Requests to the host of a source. Unlike a ledger's host, it may ask for long waits."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from functools import cache
from ipaddress import ip_address
from time import monotonic, sleep
from typing import TypeVar

import httpx

from ledger.base.errors import BadInput, LedgerError, NotAllowed, Unavailable
from ledger.remote.patience import READING, Patience
from ledger.remote.untrusted import (
    REDIRECTS,
    SEND_FAULTS,
    TRANSIENT,
    UntrustedHost,
    quoted,
    retry_after,
)

T = TypeVar("T")

_PAUSES = (1, 2, 4, 8)  # seconds between attempts, where the host names none
_COLD_PAUSE = 15  # while a dataset's index is built, which can take a quarter of an hour
_certificates = cache(httpx.create_ssl_context)  # they are slow to load, and all sources share them


class NotOnHost(Unavailable):
    """The host has nothing at this URL."""


class _TryAgain(Exception):
    """With `wait`, the host said when. Such attempts go on for as long as there is time."""

    def __init__(self, error: LedgerError, wait: float = 0) -> None:
        self.error, self.wait = error, wait


def check_url(text: str) -> str:
    """Raises ValueError. It never repeats the URL, which may hold a password."""
    try:
        url = httpx.URL(text)
        has_host = bool(url.host) and (url.port or 0) <= 65535
    except (httpx.InvalidURL, ValueError):
        raise ValueError("this is not a URL") from None
    if url.userinfo:
        raise ValueError(
            "URLs are published in the ledger, so they must not hold a password; use token_env"
        )
    if not has_host or url.scheme not in ("http", "https"):
        raise ValueError("this is not an https:// URL")
    if url.scheme == "http" and not _is_loopback(url):
        raise ValueError("plain http is only for this machine's own addresses; use https://")
    return text


def _is_loopback(url: httpx.URL) -> bool:
    with suppress(ValueError):
        return ip_address(url.host).is_loopback
    return url.host == "localhost"


class SourceHost(UntrustedHost):
    def __init__(self, url: str, token: str | None, *, seconds: float, pause: float) -> None:
        """All requests together may take `seconds`, and each waits `pause` after the one before."""
        self._home, self._token = httpx.URL(url), token
        self._seconds, self._deadline = seconds, monotonic() + seconds
        self._pause, self._is_first = pause, True
        client = httpx.Client(
            headers={"Accept-Encoding": "gzip", "User-Agent": "kernel-ledger"},
            timeout=httpx.Timeout(READING, connect=10),
            verify=_certificates(),
            # A proxy would carry plain http, and the token with it, off this machine.
            mounts={"http://": None},
        )
        super().__init__(client, self._home.netloc.decode())

    def get(
        self,
        url: str,
        headers: Mapping[str, str],
        take: Callable[[httpx.Response, Iterator[bytes]], T],
    ) -> T:
        """`take` gets a 200 or 304 and its body. It is called again if the body is cut off."""
        self._wait(0 if self._is_first else self._pause)
        self._is_first = False
        pauses = iter(_PAUSES)
        while True:
            try:
                return self._attempt(url, headers, take)
            except _TryAgain as failure:
                if not (wait := failure.wait or next(pauses, 0)):
                    raise failure.error from None
                self._wait(wait, f"{failure.error}; ")

    def _wait(self, seconds: float, why: str = "") -> None:
        if seconds >= self._deadline - monotonic():
            raise Unavailable(f"{why}the source needs longer than its {self._seconds:g} s")
        if seconds:
            sleep(seconds)

    def _attempt(
        self,
        url: str,
        headers: Mapping[str, str],
        take: Callable[[httpx.Response, Iterator[bytes]], T],
    ) -> T:
        patience = Patience(None, min(READING, max(0.001, self._deadline - monotonic())))
        with closing(self._redirected(self._request(url, headers), patience)) as response:
            if response.status_code not in (200, 304):
                raise self._objection(response, patience)
            return take(response, self._in_time(response, patience))

    def _request(self, url: str, headers: Mapping[str, str]) -> httpx.Request:
        request = self._client.build_request("GET", url, headers=headers)
        is_home = (request.url.scheme, request.url.netloc) == (self._home.scheme, self._home.netloc)
        if self._token and is_home:
            request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def _redirected(self, request: httpx.Request, patience: Patience) -> httpx.Response:
        """httpx's `next_request` carries no token to another origin, or back from one."""
        for _ in range(REDIRECTS + 1):
            try:
                response = self._send_once(request, patience)
            except SEND_FAULTS as error:
                raise _TryAgain(self._failure("cannot be reached", error)) from None
            if not (moved := response.next_request):
                return response
            response.close()
            self._check_redirect(request.url, moved.url)
            request = moved
        raise Unavailable(f"{self._label} redirected more than {REDIRECTS} times")

    def _check_redirect(self, old: httpx.URL, new: httpx.URL) -> None:
        stays_here = new.scheme == old.scheme == "http" and _is_loopback(new)
        if new.scheme != "https" and not stays_here:
            raise Unavailable(f"{self._label} redirected away from https, which is not followed")

    def _in_time(self, response: httpx.Response, patience: Patience) -> Iterator[bytes]:
        try:
            for chunk in self._body(response, patience):
                self._wait(0)
                yield chunk
        except Unavailable as error:
            self._wait(0)
            raise _TryAgain(error) from None

    def _objection(self, response: httpx.Response, patience: Patience) -> Exception:
        code = response.status_code
        text = f"{self._label} answered {code}{self._said(response, patience)}"
        if response.headers.get("X-Error-Code") == "ResponseNotReady":
            usual = _COLD_PAUSE
            text += "; its index is not ready"
        else:
            usual = 0
        asked = retry_after(response.headers.get("Retry-After", ""))
        # Some hosts say "too many requests" with a 403 and a time to come back.
        if code in TRANSIENT or (code == 403 and asked > 0):
            return _TryAgain(Unavailable(text), max(asked, 1) if asked > 0 else usual)
        if code in (401, 403):
            hint = "check its token" if self._token else "if it wants a token, set token_env"
            return NotAllowed(f"{text}; {hint}")
        if code in (404, 410):
            return NotOnHost(text)
        return BadInput(text) if 400 <= code < 500 else Unavailable(text)

    def _said(self, response: httpx.Response, patience: Patience) -> str:
        with suppress(ValueError, AttributeError, Unavailable):
            answer = self._explanation(response, patience)
            if cause := answer.get("detail") or answer.get("message") or answer.get("error"):
                return f", and said: {quoted(self._hidden(cause))}"
        return ""

    def _failure(self, what: str, error: Exception) -> Unavailable:
        """httpx quotes a malformed header or line, and a host may have put the token in it."""
        if self._token and self._token in str(error):
            error = ValueError(self._hidden(error))
        return super()._failure(what, error)

    def _hidden(self, words: object) -> str:
        return str(words).replace(self._token, "[token]") if self._token else str(words)
