"""One Chromium for all these tests, and one server for those that only read."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.checks import DESKTOP, preload_axe
from tests.browser.pages import write_ledger
from tests.support import require
from tests.support.commands import serving

expect.set_options(timeout=30_000)  # the default of 5 seconds fails on a busy machine

INSECURE_HOST = "kernels.test"  # loopback, under a name that a browser does not trust over http
_QUICKER = [
    # Where there is no GPU, Chromium would spend most of its time on emulating one.
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--in-process-gpu",
    "--num-raster-threads=1",
    "--disable-smooth-scrolling",
    # No page stays open long enough to repay optimizing its scripts, or collecting their garbage.
    "--js-flags=--no-opt --no-maglev --no-flush-bytecode --min-semi-space-size=32",
]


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
    # The whole browser draws its own toolbar for each tab, which costs as much as the page.
    program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    require(program, "Chromium")
    insecure = [f"--host-resolver-rules=MAP {INSECURE_HOST} 127.0.0.1", "--no-proxy-server"]
    return playwright.chromium.launch(executable_path=program, args=_QUICKER + insecure)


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


@pytest.fixture(scope="package")
def shared_tab(chromium, site):
    """A new tab costs as much as a page's checks, so the tests that only read take turns."""
    with watched_page(chromium, site) as opened:
        preload_axe(opened)
        yield opened


@pytest.fixture
def page(shared_tab):
    """A tab on the shared site. Tests must not write through it."""
    shared_tab.set_viewport_size(DESKTOP)
    return shared_tab


@pytest.fixture
def own_page(chromium, measured):
    """A tab on a server of the test's own `measured` ledger, for tests that write."""
    with serving(".kledger") as url, watched_page(chromium, url) as opened:
        yield opened
