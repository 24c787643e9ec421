"""Each page fits the screen, works by keyboard and passes axe-core."""

import pytest

from ledger.server import governance
from ledger.server.pages import ROUTERS
from tests.browser.checks import DESKTOP, PHONE, axe_faults, keyboard_faults, overflow, unfold
from tests.browser.conftest import watched_page
from tests.browser.pages import PAGES

NOT_PAGES = {"/feed.xml", "/runs/{name}/badge.svg", "/runs/{name}/code/{number}"}
# The rules whose verdict can change with the width or the colours. The others need only one run.
OF_APPEARANCE = ["color-contrast", "link-in-text-block", "scrollable-region-focusable"]


@pytest.fixture(scope="module")
def tab(chromium, site):
    """One for all pages, since a new tab costs as much as a check."""
    with watched_page(chromium, site) as opened:
        yield opened


@pytest.mark.parametrize("path", PAGES)
def test_a_page_suits_every_visitor(tab, names, path):
    tab.set_viewport_size(PHONE)
    tab.emulate_media(color_scheme="dark")
    assert tab.goto(path.format(**names)).status == PAGES[path]
    unfold(tab)
    assert overflow(tab) <= 0
    assert keyboard_faults(tab) == []
    assert axe_faults(tab, *OF_APPEARANCE) == []

    tab.set_viewport_size(DESKTOP)
    tab.emulate_media(color_scheme="light")
    assert overflow(tab) <= 0
    assert axe_faults(tab) == []


def test_every_route_of_a_page_is_listed():
    routes = [route for router in (*ROUTERS, governance.pages) for route in router.routes]
    answering = {
        next(route.path for route in routes if route.path_regex.match(path.partition("?")[0]))
        for path, status in PAGES.items()
        if status == 200
    }
    assert {route.path for route in routes} - NOT_PAGES == answering


def test_the_checks_notice_what_is_wrong(tab):
    tab.set_viewport_size(PHONE)
    tab.goto("/compare")
    tab.evaluate("""() => {
      document.querySelector(".skip").remove();
      document.querySelector("main").innerHTML = "<button></button><div><p>A</p></div><p>B</p>";
      const [button, region, inside, outside] = document.querySelectorAll("main *");
      button.style.outline = "none";
      region.style.overflowX = "auto";
      inside.style.width = outside.style.width = "2000px";
      document.querySelector("footer a").addEventListener("keydown", (key) => key.preventDefault());
    }""")
    assert overflow(tab) > 0
    faults = {fault.partition(":")[0] for fault in keyboard_faults(tab)}
    assert len(faults) == 4, faults
    assert any(fault.startswith("button-name") for fault in axe_faults(tab))
