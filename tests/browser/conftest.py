"""One Chromium for all these tests, and one server for those that only read."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.pages import write_ledger
from tests.support import require
from tests.support.commands import serving

expect.set_options(timeout=30_000)  # the default of 5 seconds fails on a busy machine


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.is_relative_to(Path(__file__).parent):
            item.add_marker(pytest.mark.xdist_group("browser"))


@pytest.fixture(scope="package")
def playwright():
    """A process can run only one of these, so tests in another browser use it too."""
    with sync_playwright() as started:
        yield started


@pytest.fixture(scope="package")
def chromium(playwright):
    require(program := shutil.which("chromium"), "Chromium")
    # Where there is no GPU, Chromium would spend most of its time on emulating one.
    quicker = ["--disable-gpu", "--disable-software-rasterizer", "--disable-smooth-scrolling"]
    return playwright.chromium.launch(executable_path=program, args=quicker)


@pytest.fixture(scope="package")
def names(tmp_path_factory):
    """Where the ledger that tests only read is, and the ids of some things in it."""
    return write_ledger(tmp_path_factory.mktemp("site"))


@pytest.fixture(scope="package")
def site(names):
    with serving(names["location"]) as url:
        yield url


@contextmanager
def watched_page(browser, url):
    """A new tab. A script's error, a console message or a request to elsewhere fails the test."""
    faults = []

    def note_message(message):
        if not message.text.startswith("Failed to load resource"):  # tests look at statuses
            faults.append(message.text)

    with browser.new_context(base_url=url) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", note_message)
        page.on("request", lambda asked: asked.url.startswith(url) or faults.append(asked.url))
        yield page
    assert faults == []


@pytest.fixture
def page(chromium, site):
    """A tab on the shared site. Tests must not write through it."""
    with watched_page(chromium, site) as opened:
        yield opened


@pytest.fixture
def own_page(chromium, measured):
    """A tab on a server of the test's own `measured` ledger, for tests that write."""
    with serving(".kledger") as url, watched_page(chromium, url) as opened:
        yield opened
