"""The forms on a run's page. Tests share a tab; each has its own run, key and address."""

import re
from itertools import count

import pytest
from playwright.sync_api import expect

from ledger import Ledger
from tests.browser.checks import DESKTOP, PHONE, axe_faults, overflow, preload_axe
from tests.browser.conftest import INSECURE_HOST, watched_page
from tests.support import ORIGIN, TRACES, runs
from tests.support.commands import serving

NOTE = " Größe 😀 <img src=x onerror=alert(1)>\n\tsecond line \n"
EVENTS, CHECK = "**/api/v1/events", "**/api/forms/check"
A_KEY_AN_HOUR = 3
_visitors = count(1)


@pytest.fixture(scope="module")
def location(tmp_path_factory):
    return tmp_path_factory.mktemp("forms") / "ledger"


@pytest.fixture(scope="module")
def book(location):
    with Ledger.create(location, origin=ORIGIN) as ledger:
        ledger.ingest(TRACES / "h100-card-a-pass-1.jsonl")
        yield ledger


@pytest.fixture(scope="module")
def url(book, location):
    with serving(location, "--limit", 3 * A_KEY_AN_HOUR, "--proxy", "127.0.0.1") as served:
        yield served


class Visit:
    def __init__(self, page, book):
        number = next(_visitors)
        self.page, self.book, self.start = page, book, book.view().size
        self.run = runs(book)[number].digest
        self.news, self.trouble = page.locator("#signing-news"), page.locator(".trouble:visible")
        page.set_extra_http_headers({"X-Forwarded-For": f"192.0.2.{number}"})
        page.goto(f"/runs/{self.run}")

    def field(self, label):
        return self.page.get_by_role("textbox", name=label)

    def press(self, name):
        self.page.get_by_role("button", name=name).press("Enter")

    def write(self, note):
        self.page.get_by_text("Add a reproduction or note").press("Enter")
        self.field("Note").fill(note)

    def added(self):
        return list(self.book.view().log(start=self.start))

    def expect_added(self, number=1):
        """That this is how many entries the visit has added, and that the page says so."""
        expect(self.news).to_contain_text(f"was added as entry {self.start + number - 1}.")
        expect(self.news).to_be_focused()
        assert len(self.added()) == number
        return self.added()[-1]

    def expect_error(self, label, words):
        expect(self.field(label)).to_have_attribute("aria-invalid", "true")
        expect(self.field(label)).to_have_accessible_description(words)


@pytest.fixture(scope="module")
def tab(chromium, url):
    with watched_page(chromium, url) as opened:
        preload_axe(opened)
        yield opened


@pytest.fixture
def visit(tab, url, book):
    yield Visit(tab, book)
    tab.unroute_all()
    tab.set_viewport_size(DESKTOP)
    tab.emulate_media(color_scheme="light")
    tab.evaluate("sessionStorage.clear()")
    its_key = {"origin": url, "storageTypes": "indexeddb"}
    tab.context.new_cdp_session(tab).send("Storage.clearDataForOrigin", its_key)


def lose_the_answer(route):
    route.fetch()
    route.abort()


def test_a_note_a_report_and_a_withdrawal_by_keyboard(visit):
    page, keys = visit.page, visit.page.keyboard
    page.get_by_text("Add a reproduction or note").press("Enter")
    for typed in ("c", NOTE.replace("\n", "\r\n"), "0.5ms", "H100\nCUDA 13", "https://a.example/é"):
        keys.press("Tab")
        keys.press(typed) if typed == "c" else keys.insert_text(typed)
    expect(page.get_by_text("It will be signed as 500,000 ns")).to_be_visible()
    keys.press("Enter")
    note = visit.expect_added()
    assert note.text == {"note": NOTE, "environment": "H100\nCUDA 13", "url": "https://a.example/é"}
    assert note.body["measured"] == {"value": 500_000, "unit": "ns"}
    assert (note.body["type"], note.signer.role) == ("could_not_reproduce", None)
    expect(page.locator("blockquote")).to_have_text(NOTE)
    expect(page.locator("#attest-note")).to_have_value("")

    page.get_by_text("Report an issue with this run").press("Enter")
    visit.field("Reason").fill("Cached")
    visit.press("Sign and report")
    report = visit.expect_added(2)
    assert visit.book.view().show(visit.run).disputes[0].signer == note.signer

    visit.press(withdraw := f"Withdraw entry {report.index}")
    expect(visit.field("Why do you withdraw it?")).to_be_focused()
    keys.press("Escape")
    expect(page.get_by_role("button", name=withdraw)).to_be_focused()
    keys.press("Enter")
    visit.press("Sign and withdraw")
    visit.expect_error("Why do you withdraw it?", saying("Write a few words"))
    assert len(visit.added()) == 2
    keys.type("My mistake")
    visit.press("Sign and withdraw")
    assert visit.expect_added(3).text == {"note": "My mistake"}
    expect(page.get_by_text("withdrawn dispute")).to_be_visible()


def saying(words):
    return re.compile(re.escape(words))


def test_what_cannot_be_signed_as_typed_is_refused_beside_its_field(visit):
    page, report = visit.page, "x" * 3253
    page.set_viewport_size(PHONE)
    visit.write("")
    page.keyboard.insert_text(report)
    page.get_by_text("Report an issue with this run").press("Enter")
    assert axe_faults(page, part="#notes") == []
    page.locator("#attest-measured").fill("12,5")
    page.locator("#attest-environment").evaluate("(field) => field.value = 'H100 \\ud83d'")
    page.locator("#attest-url").fill("example.org/log")
    visit.press("Sign and add")
    visit.expect_error("Note", saying("3,253 characters, and the limit is 2,000"))
    expect(visit.field("Note")).to_be_focused()
    for field, words in ("measured", "comma"), ("environment", "broken"), ("url", "https://"):
        expect(page.locator(f"#attest-{field}-error")).to_contain_text(words)
    assert overflow(page) <= 0
    assert axe_faults(page, part="#notes") == []
    page.emulate_media(color_scheme="dark")
    assert axe_faults(page, "color-contrast", part="#notes") == []

    page.reload()
    expect(visit.field("Note")).to_have_value(report)
    expect(page.locator("#attest-measured")).to_have_value("12,5")
    visit.field("Note").fill(report * 30)
    visit.press("Sign and add")
    visit.expect_error("Note", saying("far too long"))
    assert visit.added() == []

    visit.field("Note").fill("😀" * 2000)
    expect(page.get_by_text("2,000 of 2,000 characters")).to_be_visible()
    for field in ("measured", "environment", "url"):
        page.locator(f"#attest-{field}").fill("")
    visit.press("Sign and add")
    assert visit.expect_added().text == {"note": "😀" * 2000}

    folded = page.locator("blockquote").bounding_box()["height"]
    page.get_by_text("Show all 2,000 characters").press("Enter")
    assert page.locator("blockquote").bounding_box()["height"] > 3 * folded


def test_a_reading_that_is_not_what_was_typed_is_not_signed(visit):
    visit.write("Same")
    for typed, value, unit in ("5us", 6000, "ns"), ("", 5, "ns"), ("5 GB/s", 5, "buy_now"):
        answer = {"errors": {}, "measured": {"value": value, "unit": unit}}
        visit.page.route(CHECK, lambda route, _, answer=answer: route.fulfill(json=answer))
        visit.page.locator("#attest-measured").fill(typed)
        visit.press("Sign and add")
        expect(visit.trouble).to_contain_text("a measurement that you did not type")
    visit.page.unroute(CHECK)
    visit.press("Sign and add")
    assert visit.expect_added().body["measured"] == {"value": 5, "unit": "gb_s"}


def test_a_form_is_sent_once_while_it_waits(visit):
    held = []
    visit.page.route(EVENTS, lambda route: held.append(route))
    visit.write("Once")
    with visit.page.expect_request(EVENTS):
        visit.press("Sign and add")
    expect(visit.page.get_by_text("Sending…")).to_be_visible()
    expect(visit.page.get_by_role("button", name="Sign and add")).to_be_disabled()
    visit.page.keyboard.press("Enter")
    visit.page.locator("#attest-url").press("Enter")
    expect(visit.field("Note")).not_to_be_editable()
    [route] = held
    route.continue_()
    visit.expect_added()


@pytest.mark.parametrize("afterwards", ["answers", "refuses writes"])
def test_a_lost_answer_is_asked_for_again(visit, afterwards):
    if afterwards == "refuses writes":
        visit.page.route(EVENTS, lambda route: route.fulfill(status=403, json={"detail": "No"}))
    visit.page.route(EVENTS, lose_the_answer, times=1)
    visit.write("Once")
    visit.press("Sign and add")
    visit.expect_added()


def test_unknown_is_said_only_while_it_is_and_outlasts_a_reload(visit):
    page, sent = visit.page, set()
    page.on("request", lambda asked: asked.url.endswith("/events") and sent.add(asked.post_data))
    page.route(CHECK, lambda route: route.abort())
    visit.write("Once")
    visit.press("Sign and add")
    expect(visit.trouble).to_contain_text("nothing was signed or added")
    page.unroute(CHECK)

    page.route("**/api/v1/**", lambda route: route.fulfill(status=502, body="Bad gateway"))
    page.route(EVENTS, lose_the_answer, times=1)
    visit.press("Sign and add")
    expect(visit.trouble).to_contain_text("unknown whether this was added")
    expect(visit.trouble).to_be_focused()
    expect(page.get_by_role("button", name="Ask again")).to_be_enabled()
    expect(visit.field("Note")).not_to_be_editable()
    page.unroute("**/api/v1/**")
    page.reload()
    visit.expect_added()
    assert len(sent) == 1


def test_the_hourly_limit_stops_a_note_but_no_withdrawal(visit):
    for number in range(1, A_KEY_AN_HOUR + 1):
        visit.write("Again")
        visit.press("Sign and add")
        visit.expect_added(number)
    visit.write("One too many")
    visit.press("Sign and add")
    expect(visit.trouble).to_contain_text("It was not added: this site takes only so many")
    expect(visit.trouble).to_contain_text(re.compile("Try again in (5.|60) minutes"))
    expect(visit.news).to_be_hidden()
    visit.press(f"Withdraw entry {visit.start}")
    visit.field("Why do you withdraw it?").fill("A repeat")
    assert axe_faults(visit.page, part="#notes") == []
    visit.press("Sign and withdraw")
    visit.expect_added(A_KEY_AN_HOUR + 1)
    expect(visit.field("Note")).to_have_value("One too many")


def expect_no_form(page, why):
    expect(page.locator("#notes .notice:visible")).to_contain_text(why)
    expect(page.locator("#signing-forms summary:visible")).to_have_count(0)


def test_a_closed_policy_is_explained_and_a_granted_browser_may_write(visit):
    page, book = visit.page, visit.book
    book.set_policy(attesters="granted")
    try:
        page.reload()
        visit.press("Show this browser's public key")
        expect_no_form(page, "only from keys that a maintainer has granted")
        expect(page.locator("#signing-key")).to_be_focused()
        book.grant(page.locator("#signing-key").inner_text(), role="contributor", name="Ada")
        page.reload()
        visit.write("Granted")
        visit.press("Sign and add")
        assert visit.expect_added(3).signer.name == "Ada"
        book.revoke("Ada", "Left")
        page.reload()
        expect_no_form(page, "revoked this browser's key")
    finally:
        book.set_policy(attesters="any")


def test_a_browser_that_cannot_sign_is_told_so_first(visit, chromium, url):
    page, path = visit.page, f"/runs/{visit.run}"
    page.goto(f"{path}?as_of={visit.start}")
    expect_no_form(page, "shows an earlier point")
    for lack, why in (
        ("IDBFactory.prototype.open", "does not let the site keep a signing key"),
        ("SubtleCrypto.prototype.generateKey", "cannot make Ed25519 signatures"),
    ):
        with page.add_init_script(f"{lack} = () => {{ throw new DOMException() }}"):
            page.goto(path)
            expect_no_form(page, why)
    with chromium.new_context(java_script_enabled=False) as without_scripts:
        (page := without_scripts.new_page()).goto(url + path)
        expect_no_form(page, "needs JavaScript")
    with chromium.new_context() as other:
        (page := other.new_page()).goto(url.replace("127.0.0.1", INSECURE_HOST) + path)
        expect_no_form(page, "plain http")


def test_the_audit_command_is_copied_by_keyboard(visit, url):
    page, vkey = visit.page, visit.book.view().status().first_vkey
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto("/keys")
    visit.press("Copy the command")
    expect(page.get_by_text("Copied", exact=True)).to_be_visible()
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied == f"kledger audit --ledger {url} --vkey {vkey}"
