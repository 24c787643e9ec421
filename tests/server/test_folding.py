"""Pages show the passes of one implementation as one row."""

import re

import httpx
import pytest

from ledger import Ledger
from tests.support import ORIGIN, run_document, write_lines
from tests.support.commands import serving

pytestmark = pytest.mark.xdist_group("folding")
KERNELS = 130  # more than a page holds


def measured_by(kernel, value, **spec):
    digest = f"sha256:{kernel:064x}"
    return run_document(value, title=f"kernel {kernel}", implementationDigest=digest, **spec)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Kernel 0 has twelve passes, ahead of all others. The rest have two, far apart."""
    folder = tmp_path_factory.mktemp("folding")
    documents = [measured_by(0, value) for value in range(100, 112)]
    documents += [measured_by(n, start + n) for n in range(1, KERNELS) for start in (200, 600)]
    documents += [measured_by(0, 50), measured_by(0, 60, status="incorrect_numerical")]
    with Ledger.create(folder / "ledger", origin=ORIGIN) as book:
        before = book.ingest(write_lines(folder / "runs.jsonl", documents)).size
        luckiest = next(book.view().runs())
        unlucky = next(run for run in book.view().runs() if run.value == 601)
        book.dispute(unlucky.digest, "incorrect_result", "It skips rows")
        book.retract(luckiest.digest, "It read a cached output")
    with serving(folder / "ledger", "--read-only") as url, httpx.Client(base_url=url) as client:
        yield client, f"/groups/{luckiest.group}", before


def rows_of(page):
    """The rank, kernel and passes of each row of a ranking."""
    rows = re.findall(r'<td class="rank">(.*?)</td>(.*?)</tr>', page.text, re.DOTALL)
    return [
        (
            rank,
            int(re.search(r"kernel (\d+)", rest)[1]),
            "".join(re.findall(r"\d+ passes[^<]*", rest)),
        )
        for rank, rest in rows
    ]


@pytest.mark.parametrize("by", ["", "measured"])
def test_each_kernel_has_one_row_over_all_pages_and_keeps_its_rank(site, by):
    web, group, _ = site
    first, second = (web.get(group, params={"skip": skip, "by": by}) for skip in (0, 100))
    assert rows_of(first) + rows_of(second) == [
        ("1", 0, "12 passes, 100 ns to 111 ns"),
        *((f"{12 + n}", n, f"2 passes, {200 + n} ns to {600 + n} ns") for n in range(1, KERNELS)),
        ("–", 0, ""),
        ("–", 0, ""),
    ]
    assert "skip=100" in first.text
    assert "skip=200" not in second.text


def test_a_row_shows_the_flag_of_a_pass_that_it_hides(site):
    web, group, _ = site
    summaries = re.findall(r"<summary>(.*?)</summary>", web.get(group).text)
    [flagged] = [summary for summary in summaries if "disputed" in summary]
    assert flagged.startswith("2 passes, 201 ns to 601 ns")


def test_every_pass_can_be_reached(site):
    web, group, _ = site
    assert "4 more, in the ranking of every pass" in web.get(group).text
    rows = rows_of(web.get(group, params={"passes": "each"}))
    assert rows[:13] == [*((str(rank), 0, "") for rank in range(1, 13)), ("13", 1, "")]


def test_a_retracted_pass_was_in_the_range_until_then(site):
    web, group, before = site
    rows = rows_of(web.get(group, params={"as_of": before}))
    assert rows[0] == ("1", 0, "13 passes, 50 ns to 111 ns")


def test_a_result_card_shows_rivals_and_not_one_kernel_three_times(site):
    web, _, _ = site
    assert [row[:2] for row in rows_of(web.get("/?q=kernel"))] == [("1", 0), ("13", 1), ("14", 2)]
