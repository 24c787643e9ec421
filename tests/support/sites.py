"""A ledger's site, asked in this process."""

import asyncio
import html
import re
from contextlib import closing, contextmanager

import httpx

from ledger.home import Home
from ledger.opened.ledger import OpenLedger
from ledger.opened.location import Location
from ledger.server.allowance import Allowance
from ledger.server.app import create_app
from ledger.server.host import Host


@contextmanager
def site_of(location, *, hourly=30, read_only=False):
    """Yields a function with the arguments of `httpx.request`."""
    with closing(OpenLedger(Location(str(location)), Home())) as opened, asyncio.Runner() as runner:
        opened.view()
        app = create_app(Host(opened, read_only=read_only), Allowance(hourly))
        web = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://127.0.0.1:81")
        yield lambda *arguments, **options: runner.run(web.request(*arguments, **options))


def words_of(response):
    """A page's text, on one line."""
    return " ".join(html.unescape(re.sub("<[^>]*>", "", response.text)).split())


def preformatted(response, name):
    """The text of the `<pre>` with this id."""
    return html.unescape(re.search(f'<pre id="{name}">(.*?)</pre>', response.text, re.DOTALL)[1])
