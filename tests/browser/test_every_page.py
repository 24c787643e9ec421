"""Each listed page fits the screen, works by keyboard and passes axe-core."""

import pytest

from tests.browser.checks import DESKTOP, PHONE, axe_faults, keyboard_faults, overflow, unfold
from tests.browser.pages import PAGES


@pytest.mark.parametrize("path", PAGES)
def test_a_page_suits_every_visitor(page, names, path):
    page.set_viewport_size(DESKTOP)
    assert page.goto(path.format(**names)).status == PAGES[path]
    unfold(page)
    assert overflow(page) <= 0
    page.set_viewport_size(PHONE)
    assert overflow(page) <= 0
    assert keyboard_faults(page) == []

    page.emulate_media(color_scheme="dark")
    assert axe_faults(page) == []
    page.set_viewport_size(DESKTOP)
    page.emulate_media(color_scheme="light")
    assert axe_faults(page) == []
