"""The kind `url`: one file, in any format that `ingest` reads."""

from codecs import BOM_UTF8
from pathlib import Path

import httpx

from ledger.base import limits
from ledger.base.errors import Unavailable
from ledger.jobs.sync.config import UrlConfig
from ledger.jobs.sync.downloads import Download, Downloads
from ledger.jobs.sync.fetched import Fetched

_PART = "the file"
_COMPRESSED = (b"\x1f\x8b", b"\x28\xb5\x2f\xfd")  # how gzip and Zstandard start
_EDGE = 64  # bytes


def fetch(source: UrlConfig, downloads: Downloads) -> Fetched:
    def get(url: str) -> Download:
        name = httpx.URL(url).path.rstrip("/").rpartition("/")[2] or source.name
        return downloads.get(url, name, limits.INPUT)

    file = get(source.url)
    fetched = Fetched([(_PART, file)], [get(url) for url in source.definitions + source.solutions])
    if not file.is_framed:
        if _may_end_within_a_row(file.path):
            raise Unavailable(
                f"{file.name}: its last line may be cut off. It has no line break at its end, "
                "and its host did not say where it ends"
            )
        fetched.partial[_PART] = "its host did not say where it ends, so it may be cut off"
    return fetched


def _may_end_within_a_row(path: Path) -> bool:
    """`5678` cut to `5` is still a number. JSON and compressed data show their readers a cut."""
    with path.open("rb") as file:
        start = file.read(_EDGE)
        file.seek(max(0, path.stat().st_size - _EDGE))
        end = file.read().rstrip(b"\0")  # in UTF-16 a zero byte may follow the line break
    opens = start.removeprefix(BOM_UTF8).lstrip().startswith((b"{", b"["))
    is_json = opens and end.rstrip().endswith((b"}", b"]"))
    return not (end.endswith((b"\n", b"\r")) or is_json or start.startswith(_COMPRESSED))
