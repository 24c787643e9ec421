"""Paging by offset through a list that may change meanwhile.

If a row is removed after its page was read, the later rows move up and one of them is never seen.
Should another be added at the end, even the total stays the same. So each page starts with the
last row of the page before, and any shift shows there.
"""

from collections.abc import Callable, Hashable
from typing import NamedTuple

from ledger.jobs.sync.downloads import Download


class FetchedPage(NamedTuple):
    download: Download
    rows: list[Hashable]  # what tells each row from the others
    total: object  # as the host states it
    asked: int  # how many rows a full page has
    doubt: str | None = None  # why the host itself says that it is not all


class FetchedPages(NamedTuple):
    pages: list[Download]  # those with rows
    doubt: str | None  # why some rows may not have been seen


def to_the_end(page_at: Callable[[int], FetchedPage]) -> FetchedPages:
    pages: list[Download] = []
    doubts: list[str | None] = []
    totals: list[object] = []
    seen: set[Hashable] = set()
    offset, last = 0, None
    while True:
        page = page_at(offset)
        doubts.append(page.doubt)
        totals.append(page.total)
        if pages and page.rows[:1] != [last]:
            doubts.append("rows moved between its pages")
        if seen.issuperset(page.rows):
            break
        seen.update(page.rows)
        pages.append(page.download)
        end = offset + len(page.rows)
        # A host may cap a page below what was asked, so a short one ends only a list with no total.
        if end >= page.total if isinstance(page.total, int) else len(page.rows) < page.asked:
            break
        offset, last = end - 1, page.rows[-1]
    doubts.append(_miscount(totals, len(seen)))
    return FetchedPages(pages, next(filter(None, doubts), None))


def _miscount(totals: list[object], rows: int) -> str | None:
    if not isinstance(totals[0], int):
        return "it states no total"
    if any(total != totals[0] for total in totals):
        return "its total changed between pages"
    if rows != totals[0]:
        return f"it gave {rows:,} different rows of a total of {totals[0]:,}"
    return None
