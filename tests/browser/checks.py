"""What every page must pass, in whatever state a test has put it."""

import os
import re
from functools import cache
from pathlib import Path

from tests.support import ROOT, require

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 700}

# Notes each control that takes the focus, and whether a visitor could see that it has.
_WATCH_FOCUS = """(part) => {
  const kinds = "a[href], button, input, select, textarea, summary, [tabindex='0']";
  const shown = (each) => each.checkVisibility({visibilityProperty: true});
  const controls = [...document.querySelector(part).querySelectorAll(kinds)].filter((each) =>
    shown(each) && !each.matches(":disabled, [tabindex='-1'], [type=radio]:not(:checked)"));
  window.unreached = new Set(controls);
  window.unseen = [];
  window.noteFocus = () => {
    const focused = document.activeElement, box = focused.getBoundingClientRect();
    if (!window.unreached.delete(focused)) return;
    const onScreen = box.bottom > 0 && box.top < innerHeight
      && box.right > 0 && box.left < innerWidth;
    if (!onScreen || getComputedStyle(focused).outlineStyle === "none") window.unseen.push(focused);
  };
  document.addEventListener("keydown", window.noteFocus);  // just before the focus moves on
  return controls.length;
}"""
_KEYBOARD_FAULTS = """() => {
  window.noteFocus();
  const scrolls = (each) => each.scrollWidth > each.clientWidth + 1
    && ["auto", "scroll"].includes(getComputedStyle(each).overflowX);
  const stuck = [...document.querySelectorAll("body :not(textarea)")]
    .filter((each) => scrolls(each) && !each.hasAttribute("tabindex"));
  const said = (fault) => (each) => `${fault}: ${each.outerHTML.slice(0, 120)}`;
  return [
    ...[...window.unreached].map(said("Tab does not reach")),
    ...window.unseen.map(said("its focus cannot be seen")),
    ...stuck.map(said("it scrolls, and has no tabindex")),
  ];
}"""
_DROP_REPEATS = """() => {
  const build = (item) => [item, ...item.querySelectorAll("*")]
    .map((each) => [each.tagName, each.getAttribute("class"), each.getAttributeNames()]).join();
  for (const list of document.querySelectorAll("main :is(tbody, ol, ul)")) {
    const builds = [];
    for (const item of [...list.children]) {
      builds.push(build(item));
      if (builds.filter((each) => each === builds.at(-1)).length > 2) item.remove();
    }
  }
}"""
_AXE_FAULTS = """async ([part, options]) => {
  if (!window.axe) loadAxe();
  const lean = {preload: false, iframes: false, selectors: false, resultTypes: ["violations"]};
  const {violations} = await axe.run(part ?? document, {...options, ...lean});
  return violations.flatMap((rule) =>
    rule.nodes.map((node) => `${rule.id}: ${node.html.slice(0, 120)}: ${node.failureSummary}`));
}"""


def unfold(page):
    page.evaluate("document.querySelectorAll('details').forEach((each) => each.open = true)")


def drop_repeats(page):
    """Keeps two of the rows that are built alike. A third would only repeat their verdict."""
    page.evaluate(_DROP_REPEATS)


def overflow(page):
    """By how many pixels the page is wider than the screen."""
    return page.evaluate("document.documentElement.scrollWidth") - page.viewport_size["width"]


def keyboard_faults(page, part="body"):
    """Tabs through a page that has just been loaded, or skips to `main` and tabs through that."""
    unreached = page.evaluate(_WATCH_FOCUS, part)
    page.keyboard.press("Tab")
    skips = page.evaluate("document.activeElement.hash === '#' + document.querySelector('main').id")
    if part == "main":
        page.keyboard.press("Enter")
    before = unreached + 1
    while 0 < unreached < before:
        # Some controls take several stops, as a date field does. The key is held, to save calls.
        page.keyboard.press("+".join(["Tab"] * (unreached + 4)))
        before, unreached = unreached, page.evaluate("window.unreached.size")
    return page.evaluate(_KEYBOARD_FAULTS) + ([] if skips else ["the skip link is not first"])


def preload_axe(page):
    """Chromium compiles a script once for all pages if it is given in this way."""
    page.add_init_script(f"window.loadAxe = () => {{ {_axe_source()} }}")


def axe_faults(page, *rules, part=None):
    """Violations of axe-core's rules, or only of those that are named. It needs `preload_axe`."""
    return page.evaluate(_AXE_FAULTS, [part, {"runOnly": list(rules)} if rules else {}])


@cache
def _axe_source():
    version = re.search(r"AXE_VERSION := (\S+)", (ROOT / "Makefile").read_text())[1]
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    file = caches / f"kernel-ledger-ci/axe-core-{version}/node_modules/axe-core/axe.min.js"
    require(file.is_file(), "axe-core, which `make axe` fetches with npm")
    return file.read_text()
