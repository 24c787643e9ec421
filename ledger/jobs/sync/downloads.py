"""One source's responses, each in a file of a scratch folder.

A conditional request saves only the download. On a 304 the body comes from the cache, and all else
goes on as if it had been sent. So nothing here can make a sync skip work that is still to do.
"""

import mmap
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import httpx
from pydantic import BaseModel

from ledger.base import limits, times
from ledger.base.errors import BadInput, Unavailable
from ledger.base.files import file_digest
from ledger.base.progress import Progress
from ledger.base.strict import load_json
from ledger.events.synced import Response
from ledger.jobs.sync.config import SourceConfig
from ledger.remote.source_host import SourceHost


class Download(NamedTuple):
    response: Response
    name: str
    path: Path
    is_framed: bool  # whether the host said where the body ends, so that a cut would have shown

    def json(self) -> Any:
        try:
            return load_json(self.path.read_bytes())
        except BadInput as error:
            raise Unavailable(f"{self.name} is cut off, or is not JSON: {error}") from None


class TooLarge(BadInput):
    """One response is over its own limit. A smaller page may do."""


class _CacheEntry(BaseModel):
    """What the cache knows of the body that lies beside it."""

    conditions: dict[str, str]
    digest: str
    is_framed: bool


class Downloads:
    def __init__(
        self, source: SourceConfig, scratch: Path, cache: Path, progress: Progress
    ) -> None:
        self._source, self._folder, self._cache = source, scratch, cache
        self._progress, self._token = progress, _token_of(source)
        self._room = int(source.max_mib * limits.MIB)
        self._asked: set[str] = set()
        self._host = SourceHost(
            source.url, self._token, seconds=source.max_seconds, pause=source.pause_seconds
        )
        self.all: list[Download] = []

    def get(self, url: str, name: str, limit: int = limits.DOCUMENT) -> Download:
        """`name` is the file's name in the ledger, and never a path on disk."""
        if self._token and self._token in url:
            raise BadInput(
                "the URL contains the token. URLs are published in the ledger, so take the token "
                "out of it"
            )
        self._progress(f"fetching {self._source.name}", len(self.all), None)
        key = sha256(url.encode()).hexdigest()
        self._asked.add(key)
        path = self._folder / str(len(self.all))
        kept = self._from_cache(key, path)
        take = partial(self._take, path, limit, kept)
        try:
            now = self._host.get(url, kept.conditions if kept else {}, take)
            self._check(path, limit)
        except Unavailable as error:
            raise type(error)(f"{name}: {error}") from None
        if now is not kept:
            self._to_cache(key, path, now)
        size = path.stat().st_size
        self._room -= size
        when = times.iso(times.now())
        response = Response(url=url, fetchedAt=when, digest=now.digest, size=size)
        self.all.append(Download(response, name, path, now.is_framed))
        return self.all[-1]

    def prune_cache(self) -> None:
        """Call it once the source is fetched whole."""
        for file in self._cache.iterdir():
            if file.stem not in self._asked:
                file.unlink(missing_ok=True)

    def close(self) -> None:
        self._host.close()

    def _take(
        self,
        path: Path,
        limit: int,
        kept: _CacheEntry | None,
        response: httpx.Response,
        body: Iterator[bytes],
    ) -> _CacheEntry:
        if response.status_code == 304:
            if not kept:
                raise Unavailable(
                    "the host answered 304 (not modified), though it was asked for the whole file"
                )
            return kept
        with path.open("wb") as file:
            for chunk in body:
                file.write(chunk)
                self._check_size(file.tell(), limit)
        headers = response.headers
        is_framed = "Content-Length" in headers or "Transfer-Encoding" in headers
        is_framed |= "gzip" in headers.get("Content-Encoding", "")
        conditions = _conditions(headers) if is_framed else {}  # or a cut body would be kept
        return _CacheEntry(conditions=conditions, digest=file_digest(path), is_framed=is_framed)

    def _check(self, path: Path, limit: int) -> None:
        self._check_size(size := path.stat().st_size, limit)
        if self._token and size:
            with (
                path.open("rb") as file,
                mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as body,
            ):
                if body.find(self._token.encode()) >= 0:
                    raise Unavailable("the response contains your token, so it cannot be kept")

    def _check_size(self, size: int, limit: int) -> None:
        if size > self._room:
            raise BadInput(f"the source is larger than its max_mib of {self._source.max_mib:g}")
        if size > limit:
            raise TooLarge(f"a response is larger than the limit of {limit // limits.MIB} MiB")

    def _from_cache(self, key: str, path: Path) -> _CacheEntry | None:
        """Copies the body to `path`. A damaged cache is as good as none."""
        with suppress(OSError, ValueError):
            kept = _CacheEntry.model_validate_json((self._cache / f"{key}.json").read_bytes())
            shutil.copyfile(self._cache / f"{key}.body", path)
            if file_digest(path) == kept.digest:
                return kept
        return None

    def _to_cache(self, key: str, path: Path, kept: _CacheEntry) -> None:
        with suppress(OSError):  # it would only have saved time
            (self._cache / f"{key}.json").unlink(missing_ok=True)
            if kept.conditions:
                shutil.copyfile(path, self._cache / f"{key}.body")
                (self._cache / f"{key}.json").write_text(kept.model_dump_json())


def _conditions(headers: httpx.Headers) -> dict[str, str]:
    """A date counts only once its second is over, or an edit in that second would be missed."""
    if (tag := headers.get("ETag")) and tag.isascii():
        return {"If-None-Match": tag}
    with suppress(KeyError, ValueError, TypeError, OverflowError):
        modified = headers["Last-Modified"]
        is_over = parsedate_to_datetime(modified) < parsedate_to_datetime(headers["Date"])
        if is_over and modified.isascii():
            return {"If-Modified-Since": modified}
    return {}


def _token_of(source: SourceConfig) -> str | None:
    if not source.token_env:
        return None
    token = os.environ.get(source.token_env, "").strip()
    if not token:
        raise BadInput(f"token_env: the variable {source.token_env} is not set")
    if not (token.isascii() and token.isprintable()) or " " in token:
        raise BadInput(
            f"token_env: {source.token_env} holds characters that are not allowed in a token"
        )
    return token
