"""The page and route of `best`, and an operation's page with its chart."""

import html
import re
import shlex
from pathlib import Path
from urllib.parse import urljoin

import httpx
import pytest

from ledger import Ledger
from ledger.server.links import operation_path
from tests.support import ORIGIN, TRACES, run_document, write_lines
from tests.support.commands import serving
from tests.support.sized import add_table

pytestmark = pytest.mark.xdist_group("best pages")
ODD_NAMES = ["a/b?c#d%20e <i>", "..", "~.", "卷积"]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("best")
    with Ledger.create(folder / "ledger", origin=ORIGIN) as book:
        rows = [("scan", "a", m, n, m + n) for m in (1, 2, 4) for n in (10, 20)]
        add_table(book, folder / "a.csv", [*rows, ("scan", "slow", 1, 10, 99)])
        first = book.view().size
        add_table(book, folder / "b.csv", [("scan", "a", m, 10, 50) for m in (8, 16)], gpu="H200")
        add_table(book, folder / "c.csv", [("scan", "a", 32, 10, 60)], harness="second")
        others = [(name, "a", 1, 1, 1) for name in (*ODD_NAMES, "scan_backward")]
        others += [("twin", "a", 1, "causal", 1), ("twin", "a", 2, "full", 1)]
        add_table(book, folder / "d.csv", others)
        book.ingest(TRACES / "h200-pass-1.jsonl", public=True)
        native = {"source": "lab", "benchmark": "unspecified op"}
        book.ingest(write_lines(folder / "bare.jsonl", [run_document(7, sourceNative=native)]))
        leader = next(
            run for run in book.view().runs() if run.value == 11_000 and run.solution == "a"
        )
        book.dispute(leader.digest, "incorrect_result", "It skips rows")
    with serving(folder / "ledger", "--read-only") as url, httpx.Client(base_url=url) as client:
        yield client, folder / "ledger", first


def lines_of_chart(page):
    """What the dots of each line say, and those of the dots that no line joins."""
    drawn = re.findall(r'<g class="(series|loose)[^>]*>(.*?)</g>', page.text, re.DOTALL)
    said = [(kind, re.findall(r"<title>(.*?)</title>", dots)) for kind, dots in drawn]
    return sorted(dots for kind, dots in said if kind == "series"), dict(said)["loose"]


def test_a_line_joins_only_groups_that_differ_in_the_axis_alone(site):
    web, _, _ = site
    lines, loose = lines_of_chart(web.get("/operations/scan", params={"along": "M"}))
    assert lines == [
        ["m=1: 11.0 µs, a, disputed", "m=2: 12.0 µs, a", "m=4: 14.0 µs, a"],
        ["m=1: 21.0 µs, a", "m=2: 22.0 µs, a", "m=4: 24.0 µs, a"],
        ["m=8: 50.0 µs, a", "m=16: 50.0 µs, a"],
    ]
    assert loose == ["m=32: 60.0 µs, a"]


def test_the_form_and_the_point_choose_what_is_drawn(site):
    web, _, first = site
    on_h200, _ = lines_of_chart(web.get("/operations/scan?gpu=H200"))
    assert on_h200 == [["m=8: 50.0 µs, a", "m=16: 50.0 µs, a"]]
    along_n, loose = lines_of_chart(web.get(f"/operations/scan?along=n&as_of={first}"))
    assert (len(along_n), along_n[0], loose) == (3, ["n=10: 11.0 µs, a", "n=20: 21.0 µs, a"], [])
    assert "Nothing has been measured on that GPU" in web.get("/operations/scan?gpu=B200").text


def test_two_specifications_of_one_name_share_a_page_and_no_line(site):
    web, _, _ = site
    page = web.get("/operations/twin")
    assert "2 specifications go by this name" in page.text
    assert lines_of_chart(page) == ([], ["m=1: 1.00 µs, a", "m=2: 1.00 µs, a"])


def test_an_operations_page_has_its_own_groups_and_no_longer_names(site):
    web, _, _ = site
    page = web.get("/operations/scan").text
    assert len(set(re.findall(r'href="(/groups/[^"]*)', page))) == 9
    assert '<link rel="alternate" type="application/atom+xml"' in page
    assert 'href="/feed.xml?operation=scan"' in page
    assert web.get("/operations/sca").status_code == 404


def test_an_operations_whole_name_selects_no_longer_one_for_best_or_the_feed(site):
    web, _, _ = site

    def operations(name):
        groups = web.get("/api/v1/best", params={"operation": name}).json()["exact"]
        return {group["operation"] for group in groups}

    assert operations("scan") == {"scan"}
    assert operations("sca") == {"scan", "scan_backward"}
    assert "scan_backward" not in web.get("/feed.xml?operation=scan").text
    assert "scan_backward" in web.get("/feed.xml?operation=sca").text
    assert "scan_backward" in web.get("/api/v1/runs?operation=scan").text  # as in release 1.0


@pytest.mark.parametrize("path", ["/operations/scan", "/entrants/a", "/gpus/H100", "/disputes"])
def test_a_feed_is_followed_from_now_on_under_the_readers_trust(site, path):
    web, _, first = site
    point = {"as_of": first, "observed_before": "2026-06-01", "trust": "typed = false"}
    links = re.findall(r'href="(/feed.xml[^"]*)', web.get(path, params=point).text)
    assert links
    assert not [link for link in links if "as_of" in link or "observed_before" in link]
    assert all("trust=" in link for link in links)


@pytest.mark.parametrize("name", [*ODD_NAMES, "unspecified op"])
def test_any_name_has_a_page_with_or_without_a_specification(site, name):
    web, _, _ = site
    page = web.get(urljoin(str(web.base_url), operation_path(name)))
    assert html.unescape(re.search("<h1><bdi>(.*)</bdi>", page.text)[1]) == name
    assert "1 group, and who leads" in page.text


def test_the_page_quotes_a_leader_with_its_flag_and_offers_the_next(site):
    web, _, _ = site
    page = web.get("/best", params={"q": "scan", "axis": "M=1 N=10"}).text
    leader, unflagged = re.findall(r'<span class="sense.*?</li>', page, re.DOTALL)
    assert "11.0 µs" in leader
    assert "disputed" in leader
    assert "Fastest without a flag" in unflagged
    assert "+800.0%" in unflagged


def test_the_pages_command_fetches_the_code_from_the_site(site, kledger):
    web, _, _ = site
    [command] = re.findall(r"<code>kledger (checkout .*?)</code>", web.get("/best?q=rows=8").text)
    kledger(*shlex.split(html.unescape(command)))
    assert "rmsnorm" in Path("work/solution.json").read_text()


def test_the_page_says_what_is_nearest_and_keeps_its_form_after_a_mistake(site):
    web, _, _ = site
    assert "m=2 is the nearest size below 3." in web.get("/best?q=scan M=3 N=20").text
    assert "No run has GPU b200." in web.get("/best?q=scan&gpu=b200").text
    mistaken = web.get("/best?q=scan&axis=M")
    assert mistaken.status_code == 400
    assert 'name="axis" value="M"' in mistaken.text


@pytest.mark.parametrize(("words", "part"), [("scan", "exact"), ("scan M=3", "nearest")])
def test_the_api_pages_through_what_the_command_gives(site, kledger, words, part):
    web, location, _ = site
    whole, groups, cursor = kledger.json("best", words, "--ledger", location), [], ""
    while cursor is not None:
        page = web.get("/api/v1/best", params={"q": words, "limit": 2, "cursor": cursor}).json()
        groups, cursor = groups + page[part], page["next"]
        assert page["query"] == whole["query"]
    assert groups == whole[part]
    assert len(groups) > 2
