from itertools import pairwise

from playwright.sync_api import expect

from tests.browser.checks import PHONE
from tests.support import granted, run_of


def test_search_and_go_back_in_time(measured, own_page):
    page = own_page
    run, before = run_of(measured, "torch_fused"), measured.view().size
    page.goto("/")
    page.get_by_label("Search words").fill("fused 32768")
    page.get_by_role("button", name="Search").click()
    page.get_by_role("link", name="torch_fused").click()
    assert page.url.endswith(f"/runs/{run}")

    measured.attest(run, "reproduced", "Same here")
    page.reload()
    expect(page.locator("blockquote")).to_have_text("Same here")

    page.get_by_text("The two clocks").click()
    page.get_by_role("spinbutton", name="Tree size").fill(str(before))
    page.get_by_role("button", name="Go to that tree size").click()
    expect(page.get_by_role("status")).to_contain_text(f"as of tree size {before}")
    expect(page.get_by_text("No attestations yet.")).to_be_visible()
    page.get_by_role("link", name="Compare with #1").click()
    expect(page.get_by_text("wins")).to_be_visible()
    expect(page.get_by_role("status")).to_be_visible()


def test_the_links_of_the_navigation_stand_apart_on_a_phone(page):
    page.set_viewport_size(PHONE)
    page.goto("/")
    boxes = [link.bounding_box() for link in page.locator("nav a").all()]
    for left, right in pairwise(boxes):
        assert right["y"] > left["y"] or right["x"] - left["x"] - left["width"] >= 8


LEFT_EDGES = """(element, words) => words.map(word => {
  const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  while (!texts.nextNode().data.includes(word));
  const range = new Range(), start = texts.currentNode.data.indexOf(word);
  range.setStart(texts.currentNode, start);
  range.setEnd(texts.currentNode, start + word.length);
  return range.getBoundingClientRect().left;
})"""


def test_right_to_left_text_reads_well_and_moves_nothing_else(measured, own_page):
    page = own_page

    def shows_from_left(selector, *words):
        edges = page.locator(selector).first.evaluate(LEFT_EDGES, words)
        return edges == sorted(edges)

    run = run_of(measured, "torch_fused")
    with granted(measured, "maintainer", "דנה לוי\u202e") as named:
        note = named.attest(run, "reproduced", "جربته على H100 ونجح").entry
        named.retract(run, "12 טעויות")
    page.goto(f"/runs/{run}")
    assert shows_from_left(".banner", "word of", "לוי", "דנה", ":", "12", "טעויות", "entry")
    assert shows_from_left("blockquote", "ونجح", "H100", "على", "جربته")
    page.goto(f"/log/{note}")
    assert shows_from_left("blockquote", "ونجح", "H100", "على", "جربته")
    assert shows_from_left("dd:has(bdi)", "לוי", "דנה", "(", "maintainer", ")")
