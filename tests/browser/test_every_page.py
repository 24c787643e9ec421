"""Each page fits the screen, works by keyboard and passes axe-core."""

import pytest

from ledger.server import governance
from ledger.server.pages import ROUTERS
from tests.browser.checks import (
    DESKTOP,
    PHONE,
    axe_faults,
    drop_repeats,
    keyboard_faults,
    overflow,
    unfold,
)
from tests.browser.pages import PAGES

NOT_PAGES = {"/feed.xml", "/runs/{name}/badge.svg", "/runs/{name}/code/{number}"}
# The rules whose verdict can change with the width or the colours. The others need only one run.
OF_APPEARANCE = ["color-contrast", "link-in-text-block", "scrollable-region-focusable"]
# Pages share their header and footer. These show them with no banner, with two, and with an error.
WHOLE = ["/", *(path for path in PAGES if "trust=" in path or "as_of=" in path)]


@pytest.mark.parametrize("path", PAGES)
def test_a_page_suits_every_visitor(page, names, path):
    page.emulate_media(color_scheme="dark")
    assert page.goto(path.format(**names)).status == PAGES[path]
    unfold(page)
    assert overflow(page) <= 0
    page.set_viewport_size(PHONE)
    assert overflow(page) <= 0

    drop_repeats(page)
    part = "body" if path in WHOLE else "main"
    assert keyboard_faults(page, part) == []
    assert axe_faults(page, *OF_APPEARANCE, part=part) == []
    page.set_viewport_size(DESKTOP)
    page.emulate_media(color_scheme="light")
    assert axe_faults(page) == []


def test_every_route_of_a_page_is_listed():
    routes = [route for router in (*ROUTERS, governance.pages) for route in router.routes]
    answering = {
        next(route.path for route in routes if route.path_regex.match(path.partition("?")[0]))
        for path, status in PAGES.items()
        if status == 200
    }
    assert {route.path for route in routes} - NOT_PAGES == answering


def test_the_checks_notice_what_is_wrong(page):
    page.set_viewport_size(PHONE)
    page.goto("/compare")
    page.evaluate("""() => {
      document.querySelector(".skip").remove();
      document.querySelector("main").innerHTML = "<button></button><div><p>A</p></div><p>B</p>";
      const [button, region, inside, outside] = document.querySelectorAll("main *");
      button.style.outline = "none";
      region.style.overflowX = "auto";
      inside.style.width = outside.style.width = "2000px";
      document.querySelector("footer a").addEventListener("keydown", (key) => key.preventDefault());
    }""")
    assert overflow(page) > 0
    faults = {fault.partition(":")[0] for fault in keyboard_faults(page)}
    assert len(faults) == 4, faults
    assert any(fault.startswith("button-name") for fault in axe_faults(page))
    assert any(fault.startswith("button-name") for fault in axe_faults(page, part="main"))


def test_the_checks_notice_what_is_wrong_in_one_row_of_many(page):
    page.goto("/log")
    page.locator("main td a").nth(20).evaluate("link => link.style.outline = 'none'")
    rows = page.locator("main tr").count()
    drop_repeats(page)
    assert page.locator("main tr").count() < rows / 2
    [fault] = keyboard_faults(page, "main")
    assert fault.startswith("its focus cannot be seen")
