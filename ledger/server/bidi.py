"""Keeping users' text from reordering the text around it in a page.

Control characters can do that, and so can honest letters: after a Hebrew name, `: 12 µs` is shown
as `12 :` before the name. Our sentences are put together far from the templates, so this works on
the finished page. The controls are left out, and each right-to-left phrase is isolated.

A template that has one user's whole text puts it in `<bdi>`, or under `dir="auto"`. That is left
in one piece, so that an Arabic sentence with `H100` in its middle still reads from the right.
"""

import re

from ledger.base.characters import BIDI_CONTROLS, UNSAFE, json_escaped, spelled_out

_LETTERS = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefe\U00010800-\U00010fff\U0001e800-\U0001efff"
# What joins the words of a phrase. Our own separators, such as `:` and `·`, end one.
_BETWEEN = "[ 0-9,.!?\u200c\u200d\u0300-\u036f-]+|&#3[49];"
_PHRASE = re.compile(f"[{_LETTERS}]+(?:(?:{_BETWEEN})[{_LETTERS}]+)*")
_CONTROL = re.compile(f"[{BIDI_CONTROLS}]")
# Some of these end a paragraph, and with it any isolation.
_UNSAFE_IN_PAGES = re.compile(UNSAFE.pattern.replace("\x00-\x1f", "\x00-\x08\v\f\x0e-\x1f"))
_NEEDS_CARE = re.compile(_UNSAFE_IN_PAGES.pattern.replace("]", f"{_LETTERS}]"))
_USUAL = bytes(code for code in range(128) if not _NEEDS_CARE.match(chr(code)))
_TAG_AND_TEXT = re.compile("(<[^>]*>)([^<]*)")  # users' `<` and `>` are escaped by now


def isolated(page: str) -> str:
    unusual = page.encode().translate(None, _USUAL).decode()  # few, and so quick to search
    if not _NEEDS_CARE.search(unusual):
        return page
    page = spelled_out(_CONTROL.sub("", page), _UNSAFE_IN_PAGES)
    return _TAG_AND_TEXT.sub(lambda found: found[1] + _isolated_after(found[1], found[2]), page)


def _isolated_after(tag: str, text: str) -> str:
    if tag.startswith(("<bdi", "<option")) or ' dir="auto"' in tag:
        return text
    if tag.startswith(("<title", "<text")):  # they cannot hold elements; these do what <bdi> does
        return _PHRASE.sub("\u2068\\g<0>\u2069", text)
    return _PHRASE.sub(r"<bdi>\g<0></bdi>", text)


def escaped_in_json(document: str) -> str:
    """What was signed is shown whole, so there the controls become JSON's own escapes."""
    return json_escaped(document, _UNSAFE_IN_PAGES)
