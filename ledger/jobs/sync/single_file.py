"""The kind `url`: one file, in any format that `ingest` reads."""

import httpx

from ledger.base import limits
from ledger.jobs.sync.config import FileAtUrl
from ledger.jobs.sync.downloads import Download, Downloads
from ledger.jobs.sync.fetched import Fetched

_PART = "the file"


def fetch(source: FileAtUrl, downloads: Downloads) -> Fetched:
    def get(url: str) -> Download:
        name = httpx.URL(url).path.rstrip("/").rpartition("/")[2] or source.name
        return downloads.get(url, name, limits.INPUT)

    file = get(source.url)
    fetched = Fetched([(_PART, file)], [get(url) for url in source.definitions + source.solutions])
    if not file.is_framed:
        fetched.partial[_PART] = "its host did not say where it ends, so it may be cut off"
    return fetched
