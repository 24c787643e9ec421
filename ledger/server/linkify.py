"""Making links of the web addresses in a text, which may be anybody's."""

import re

from markupsafe import Markup, escape

from ledger.base.characters import UNSAFE

# Only these two schemes. An address ends before a quote, and before a sentence's punctuation.
_ADDRESS = re.compile(r"""\bhttps?://[^\s<>"'`]*[^\s<>"'`.,;:!?]""", re.IGNORECASE)
_LINK = Markup('<a href="{0}" rel="nofollow ugc noopener">{0}</a>')


def linked(value: object) -> object:
    """The text as HTML, with each address as a link whose text is the whole address.

    A value with no address is returned as it is, for the template to escape.
    """
    if isinstance(value, Markup) or "://" not in (text := str(value)):
        return value
    html, done = Markup(), 0
    for found in _ADDRESS.finditer(text):
        address = found[0]
        if address.endswith(")") and "(" not in address:  # the address was in brackets
            address = address.rstrip(").,;:!?")
        if not UNSAFE.search(address):
            html += escape(text[done : found.start()]) + _LINK.format(address)
            done = found.start() + len(address)
    return html + text[done:]
