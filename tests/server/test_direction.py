"""Users' text cannot reorder a page. test_browser.py checks where the words end up."""

import html
import json
import re
import sys
import unicodedata

import httpx

from ledger.server.bidi import isolated
from tests.support import granted, run_document, runs, write_lines
from tests.support.commands import serving

MARKS = "\u061c\u200e\u200f\u2029\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"


def test_no_mark_reaches_a_page_and_shown_json_still_holds_them(book):
    text = f"a{MARKS}b"
    book.ingest(write_lines("runs.json", [run_document(n, title=text) for n in (1, 2)]))
    run, other = runs(book)
    with granted(book, "contributor", text) as named:
        note = named.attest(run.digest, "reproduced", text, environment=text).entry
        named.dispute(run.digest, "other", text)
    book.retract(other.digest, text)
    paths = ["", "records", "log", f"log/{note}", "keys", "disputes", f"groups/{run.group}"]
    paths += [f"runs/{run.digest}{end}" for end in ("", "/history", "/badge.svg")]
    paths += [f"runs/{other.digest}", f"compare?run={run.digest}&run={other.digest}"]
    with serving(".kledger") as url, httpx.Client(base_url=url) as web:
        for path in (*paths, f"?q={text}&gpu={text}&{text}=1", f"runs/{text}", f"?as_of={text}"):
            answer = web.get(f"/{path}")
            assert answer.status_code == 200 or path not in paths
            assert not set(MARKS) & set(answer.text), path
        shown = re.findall("<pre>(.*?)</pre>", web.get(f"/runs/{run.digest}").text, re.DOTALL)[-1]
    assert json.loads(html.unescape(shown))["run"]["metadata"]["title"] == text


def test_every_right_to_left_character_is_isolated():
    for character in map(chr, range(sys.maxunicode + 1)):
        if unicodedata.bidirectional(character) in ("R", "AL", "AN") and character not in MARKS:
            assert isolated(f"<p>{character}: 1") == f"<p><bdi>{character}</bdi>: 1"


def test_fields_keep_their_words_and_titles_get_no_elements():
    field = '<input value="שלום עולם"><option>שלום</option>'
    assert isolated(field) == field
    name = "שלום עולם"
    assert isolated(f"<title>{name}: 1</title>") == f"<title>\u2068{name}\u2069: 1</title>"
