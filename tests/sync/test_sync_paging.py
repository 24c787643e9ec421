"""Paging through a list that changes meanwhile."""

from hypothesis import example, given
from hypothesis import strategies as st

from ledger.jobs.sync.paging import FetchedPage, to_the_end

ROWS = st.sets(st.integers(0, 20))


@given(ROWS, st.lists(st.sets(st.integers(0, 20), max_size=2)), st.integers(2, 5))
@example({0, 1, 2, 3, 4, 5}, [{0, 6}], 3)
def test_a_list_is_called_whole_only_if_every_lasting_row_was_seen(start, changes, length):
    """After each page, the rows of one change come or go."""
    rows, lasting, left = set(start), set(start), iter(changes)

    def page_at(offset):
        page, total = sorted(rows)[offset : offset + length], len(rows)
        rows.symmetric_difference_update(next(left, ()))
        lasting.intersection_update(rows)
        return FetchedPage(page, page, total, length)

    pages, doubt = to_the_end(page_at)
    assert doubt or lasting <= {row for page in pages for row in page}
    assert any(changes) or not doubt
