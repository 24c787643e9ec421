"""What a page names, a visitor can follow: a run by its id, and an address in a note."""

import html
import re
from urllib.parse import parse_qs, urlsplit

import pytest

from ledger.base.canonical import short
from tests.support import run_of
from tests.support.sites import site_of, words_of

ADDRESS = "https://example.org/log?a=1&b=2"


def links_of(page):
    """Where each link in the page's own part leads, by its text."""
    found = re.findall(r'<a [^>]*?href="([^"]*)"[^>]*>(.*?)</a>', page.text.partition("<main")[2])
    return {html.unescape(text): html.unescape(target) for target, text in found}


@pytest.fixture(scope="module")
def visit(story):
    with site_of(story.location) as ask:
        yield lambda path: ask("GET", path)


@pytest.mark.parametrize("path", ["/log", "/governance", "/runs/{run}/history"])
def test_the_id_of_a_run_leads_to_it_at_the_same_point(visit, story, path):
    page = visit(path.format(run=story.retracted) + f"?as_of={story.size - 1}")
    target = urlsplit(links_of(page)[short(story.retracted)])
    assert target.path == f"/runs/{story.retracted}"
    assert parse_qs(target.query) == {"as_of": [str(story.size - 1)]}
    assert f"retracted {short(story.retracted)}" in words_of(page)


def test_an_address_in_a_note_or_a_reason_is_a_link_and_the_rest_stays_text(measured):
    run, text = run_of(measured, "torch_fused"), f"<b>See</b> {ADDRESS}. javascript://x"
    note = measured.attest(run, "reproduced", text + " And more." * 100).entry
    before = measured.dispute(run, "other", text).entry
    measured.retract(run, text)
    paths = [f"/runs/{run}?as_of={before}", f"/log/{note}", "/disputes", "/governance"]
    with site_of(".kledger") as ask:
        for path in [*paths, f"/runs/{run}/history?as_of={note}"]:
            page = ask("GET", path)
            assert links_of(page).get(ADDRESS) == ADDRESS, path
            assert text in words_of(page)
            assert 'href="javascript' not in page.text
        assert f"Show all {len(text) + 1000:,} characters" in words_of(ask("GET", f"/log/{note}"))


@pytest.mark.parametrize(
    ("path", "listing"),
    [
        ("/runs", "/?kind=any"),
        ("/groups/", "/records"),
        ("/operations", "/best"),
        ("/gpus", "/"),
        ("/entrants", "/standings"),
    ],
)
def test_an_address_without_its_name_offers_the_page_that_lists_them(visit, path, listing):
    offer, target = next(iter(links_of(visit(path)).items()))
    assert (offer.split()[0], target) == ("Browse", listing)
    assert visit(listing).status_code == 200


def test_another_point_in_time_starts_at_the_top_of_a_list(visit, story):
    page = visit(f"/?q=rmsnorm&row=2&as_of={story.size - 1}").text
    assert '<a href="?q=rmsnorm">Back to the present</a>' in page
    assert 'name="row"' not in page
