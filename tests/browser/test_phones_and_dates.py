"""What a phone must not hide, and travelling by the date pickers."""

from playwright.sync_api import expect

from tests.browser.checks import PHONE


def test_a_phone_shows_the_whole_chart_and_the_score_that_orders_a_ranking(page, names):
    page.set_viewport_size(PHONE)
    page.goto(f"/groups/{names['scored']}?by=sol_score")
    expect(page.get_by_role("cell", name="0.7512")).to_be_visible()
    card = page.locator("figure").bounding_box()
    marks = page.locator("figure circle, figure text:visible, figure .stairs").all()
    assert len(marks) > 8
    for box in (mark.bounding_box() for mark in marks):
        assert card["x"] <= box["x"] <= box["x"] + box["width"] <= card["x"] + card["width"]


def test_a_date_before_the_ledger_leads_to_what_was_measured_by_then(page):
    page.goto("/records?gpu=&history=true")
    picker = page.get_by_role("textbox", name="View as of")
    expect(picker).to_have_attribute("type", "date")
    picker.fill("2020-08-01")
    picker.press("Enter")
    page.get_by_role("link", name="Show what was measured before 2020-08-01").click()
    expect(page.get_by_role("textbox", name="Measured before")).to_have_value("2020-08-01")

    page.get_by_text("The two clocks").click()
    page.get_by_role("spinbutton", name="Tree size").fill("30")
    page.get_by_role("button", name="Go to that tree size").click()
    expect(page).to_have_url("/records?history=true&observed_before=2020-08-01&as_of=30")
