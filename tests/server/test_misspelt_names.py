"""A parameter whose name is mistyped is ignored, so the page must not look as if it applied."""

import html
import re
from urllib.parse import parse_qsl

import pytest

from tests.support.sites import site_of, words_of


@pytest.fixture(scope="module")
def visit(story):
    with site_of(story.location) as ask:
        yield lambda path: ask("GET", path)


@pytest.mark.parametrize(
    ("path", "typed", "meant", "value"),
    [
        ("/", "levle", "level", "verified"),
        ("/best", "licence", "license", "mit"),
        ("/records", "GPU", "gpu", "h100"),
        ("/log", "signers", "signer", "maintainer"),
        ("/keys", "as-of", "as_of", "5"),
    ],
)
def test_the_page_says_so_and_offers_the_name_that_was_meant(visit, path, typed, meant, value):
    page = visit(f"{path}?observed_before=2030-01-01&{typed}={value}")
    assert f"This page has no parameter “{typed}”, so it was ignored." in words_of(page)
    offer = html.unescape(re.search(f'href="\\?([^"]*)">Use “{meant}”', page.text)[1])
    assert parse_qsl(offer) == [("observed_before", "2030-01-01"), (meant, value)]
    corrected = visit(f"{path}?{offer}")
    assert corrected.status_code == 200
    assert "was ignored" not in words_of(corrected)


@pytest.mark.parametrize("path", ["/?utm_source=chat&fbclid=1&ref=a", "/?levle=", "/no?levle=1"])
def test_what_other_sites_add_to_an_address_is_passed_over(visit, path):
    assert "was ignored" not in words_of(visit(path))


@pytest.mark.parametrize("path", ["/best", "/disputes"])
def test_a_form_adds_a_field_only_for_a_filter_that_applies(visit, path):
    page = visit(f"{path}?project=mine&utm_source=chat")
    assert '<input name="project" value="mine">' in page.text
    assert '<input name="utm_source"' not in page.text
