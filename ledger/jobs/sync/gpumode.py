"""The kind `gpumode`: the ranked rows of some boards, from the server of GPU MODE's dataset."""

from collections.abc import Hashable
from functools import cached_property
from urllib.parse import quote, urlencode

from ledger.base import limits
from ledger.base.canonical import Json
from ledger.base.errors import BadInput, Unavailable
from ledger.jobs.sync.config import GpuModeConfig
from ledger.jobs.sync.downloads import Downloads, TooLarge
from ledger.jobs.sync.fetched import Fetched
from ledger.jobs.sync.paging import FetchedPage, FetchedPages, to_the_end

_PER_CASE_TABLE = "amd_successful_submissions"  # all the others have flat rows
_LONGEST, _SHORTEST = 100, 3  # rows in a page
_PAGE_BYTES = 8 * limits.MIB
_IDENTITY = ("id", "submission_id", "run_id", "runner")  # a row has some of these
_TRUNCATED = "the host cut some cells short"


def fetch(source: GpuModeConfig, downloads: Downloads) -> Fetched:
    dataset, fetched = _Dataset(source, downloads), Fetched()
    fetched.asked, fetched.code_cut = set(), dataset.code_cut
    if _PER_CASE_TABLE in source.boards:  # its rows name their board only by a number
        fetched.files += [("leaderboards", page) for page in dataset.leaderboards.pages]
    for table, boards in source.boards.items():
        for board in dict.fromkeys(boards):
            part = f"{table}/{board}"
            pages, doubt = dataset.ranked_rows(table, board)
            fetched.asked.add(part)
            fetched.files += [(part, page) for page in pages]
            if doubt:
                fetched.partial[part] = doubt
            elif not pages:
                fetched.notices.append(f"{part} has no ranked rows")
    return fetched


class _Dataset:
    def __init__(self, source: GpuModeConfig, downloads: Downloads) -> None:
        self._source, self._downloads = source, downloads
        self._length = _LONGEST
        self.code_cut: set[str] = set()

    @cached_property
    def leaderboards(self) -> FetchedPages:
        return self._paged("rows", "leaderboards", {"config": "leaderboards"})

    def ranked_rows(self, table: str, board: str) -> FetchedPages:
        """A board's name has no quotes: the configuration allows none."""
        if table == _PER_CASE_TABLE:
            which, prefix = f'"leaderboard_id" = {self._id_of(board)}', "run_"
        else:
            which, prefix = f"\"problem_name\" = '{board}'", ""
        where = f"""{which} AND "{prefix}passed" = true AND "{prefix}mode" = 'leaderboard'"""
        query = {"config": table, "where": where, "orderby": f'"{prefix}score" ASC'}
        return self._paged("filter", board, query)

    def _id_of(self, board: str) -> int:
        for page in self.leaderboards.pages:
            for row in (each["row"] for each in page.json()["rows"]):
                if row.get("name") == board and isinstance(number := row.get("id"), int):
                    return number
        raise BadInput(f"boards: the dataset's leaderboards have no {board!r}")

    def _paged(self, route: str, name: str, query: Json) -> FetchedPages:
        self._length = _LONGEST
        query = {"dataset": self._source.dataset, "split": "train"} | query
        return to_the_end(lambda offset: self._page(route, name, query | {"offset": offset}))

    def _page(self, route: str, name: str, query: Json) -> FetchedPage:
        """A page that is too large, for us or for the host, is asked for again with fewer rows."""
        while True:
            can_shrink = self._length > _SHORTEST
            asked = urlencode(query | {"length": self._length}, quote_via=quote)
            try:
                page = self._fetch(
                    f"{self._source.url}/{route}?{asked}",
                    f"{name}-{query['offset']}.json",
                    _PAGE_BYTES if can_shrink else limits.DOCUMENT,
                )
                if not (can_shrink and page.doubt == _TRUNCATED):
                    return page
            except TooLarge:
                if not can_shrink:
                    raise
            self._length = max(_SHORTEST, self._length // 4)

    def _fetch(self, url: str, name: str, limit: int) -> FetchedPage:
        download = self._downloads.get(url, name, limit)
        answer = download.json()
        rows = answer.get("rows") if isinstance(answer, dict) else None
        if not isinstance(rows, list) or not all(map(_is_row, rows)):
            raise Unavailable(f"{name}: the response is not a page of rows")
        doubt = None
        if any(map(_lost_figures, rows)):
            doubt = _TRUNCATED
        elif answer.get("partial"):
            doubt = "the host searched only the start of the table"
        if doubt != _TRUNCATED or self._length == _SHORTEST:  # any other is asked for again
            cut = (each["row"] for each in rows if each.get("truncated_cells"))
            self.code_cut.update(f"submission/{row.get('submission_id')}" for row in cut)
        identities = [_identity(each["row"]) for each in rows]
        return FetchedPage(download, identities, answer.get("num_rows_total"), self._length, doubt)


def _is_row(entry: object) -> bool:
    return isinstance(entry, dict) and isinstance(entry.get("row"), dict)


def _lost_figures(entry: Json) -> bool:
    """A row whose code alone is cut short still gives its runs."""
    return entry.get("truncated_cells") not in (None, [], ["code"])


def _identity(row: Json) -> Hashable:
    return repr([row.get(column) for column in _IDENTITY])
