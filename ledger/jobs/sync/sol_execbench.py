"""The kind `sol-execbench`: each kernel's detail and boards, and perhaps its submissions."""

from functools import partial
from typing import Any
from urllib.parse import quote, urlencode

from ledger.base.canonical import Json
from ledger.base.errors import BadInput, Unavailable
from ledger.base.model import validated
from ledger.jobs.sync.config import SolExecBenchConfig
from ledger.jobs.sync.downloads import Download, Downloads
from ledger.jobs.sync.fetched import Fetched
from ledger.jobs.sync.paging import FetchedPage, to_the_end
from ledger.remote.source_host import NotOnHost
from ledger.sources.values import Foreign

_PAGE = 100


class _Kernel(Foreign):
    id: int
    gpu_types: list[str] | None = None


class _Kernels(Foreign):
    kernels: list[_Kernel]


def fetch(source: SolExecBenchConfig, downloads: Downloads) -> Fetched:
    listed = downloads.get(f"{source.url}/kernels", "kernels.json")
    try:
        kernels = {each.id: each for each in validated(_Kernels, _data(listed, "kernels")).kernels}
    except BadInput as error:
        raise Unavailable(f"{listed.name}: {error}") from None
    fetched = Fetched(asked={_part(each) for each in source.kernels} if source.kernels else None)
    for number in sorted(set(source.kernels or kernels)):
        if number in kernels:
            _fetch_kernel(source, kernels[number], downloads, fetched)
        else:
            fetched.notices.append(f"the site does not list kernel {number}")
    return fetched


def _part(kernel: int) -> str:
    return f"kernel {kernel}"


def _fetch_kernel(
    source: SolExecBenchConfig, kernel: _Kernel, downloads: Downloads, fetched: Fetched
) -> None:
    part = _part(kernel.id)
    detail = downloads.get(f"{source.url}/kernels/{kernel.id}", f"kernel-{kernel.id}.json")
    _data(detail, "workloads")
    fetched.files.append((part, detail))
    if source.submissions:  # before the boards, whose rows would otherwise come as provisional
        pages, doubt = to_the_end(partial(_submissions, source, kernel.id, downloads))
        fetched.files += [(part, page) for page in pages]
        if doubt:
            fetched.partial[part] = f"its list of submissions is not whole: {doubt}"
    if not kernel.gpu_types:
        fetched.partial[part] = "the list of kernels names no GPU for it"
    for gpu in sorted(kernel.gpu_types or ()):
        for stack in source.stack_versions:
            path = f"/leaderboard/kernel/{kernel.id}/{quote(gpu, safe='')}"
            url = f"{source.url}{path}?evaluation_stack_version={stack}"
            try:
                board = downloads.get(url, f"board-{kernel.id}-{gpu}-{stack}.json")
            except NotOnHost:
                fetched.partial[part] = f"it has no board for {gpu} and stack {stack}"
            else:
                _data(board, "rankings")
                fetched.files.append((part, board))


def _submissions(
    source: SolExecBenchConfig, kernel: int, downloads: Downloads, offset: int
) -> FetchedPage:
    query = urlencode({"kernel_id": kernel, "offset": offset, "limit": _PAGE})
    page = downloads.get(f"{source.url}/submissions?{query}", f"submissions-{kernel}-{offset}.json")
    data = _data(page, "submissions")
    ids = [repr(row.get("id") if isinstance(row, dict) else row) for row in data["submissions"]]
    return FetchedPage(page, list(ids), data.get("total"), _PAGE)


def _data(download: Download, rows: str) -> Json:
    """An error that comes with status 200 must not pass for an empty list."""
    answer: Any = download.json()
    data = answer.get("data") if isinstance(answer, dict) else None
    if not (isinstance(data, dict) and isinstance(data.get(rows), list)):
        raise Unavailable(f"{download.name}: the response has no list at data.{rows}")
    return data
