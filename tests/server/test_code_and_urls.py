"""A run's page shows its public code as code, and its addresses as links."""

import html
import re

import pytest

from ledger.server import code
from ledger.server.render import TEMPLATES
from tests.support import runs
from tests.support.problems import SOLUTION, problem
from tests.support.sites import site_of, words_of

MAIN = SOLUTION["sources"][0]
HEADER = 'if (a < b) {\r\n\treturn "</pre><script>"; // \u202e\r\n}\r\n'
SOURCES = [MAIN, {"path": '../include/größe"; x=\n.cuh', "content": HEADER}]


def shown(page):
    blocks = re.findall(r'<pre tabindex="0" dir="ltr">(.*?)</pre>', page.text, re.DOTALL)
    return [html.unescape(re.sub("<[^>]*>", "", block)) for block in blocks]


def test_each_public_file_is_shown_and_downloads_under_its_own_name(book):
    trace = problem("mine", sources=SOURCES)
    book.ingest(trace)
    private, path = book.view().size, f"/runs/{runs(book)[0].digest}"
    with site_of(".kledger") as ask:

        def is_withheld(query=""):
            page, file = ask("GET", path + query), ask("GET", f"{path}/code/1{query}")
            return (page.status_code, shown(page), file.status_code) == (200, [], 404)

        assert is_withheld()
        book.ingest(trace, public=True)
        page = ask("GET", path)
        assert shown(page) == [
            MAIN["content"],
            'if (a < b) {\n\treturn "</pre><script>"; // \\u202e\n}\n',
        ]
        first, second = (ask("GET", url) for url in re.findall(r'"(/runs/\S+/code/\d)"', page.text))
        assert (first.text, second.text) == (MAIN["content"], HEADER)
        assert f'filename="{MAIN["path"]}"' in first.headers["content-disposition"]
        assert second.headers["content-disposition"] == (
            'attachment; filename="gr__e___x__.cuh"; '
            "filename*=UTF-8''gr%C3%B6%C3%9Fe%22%3B%20x%3D_.cuh"
        )
        assert [ask("GET", f"{path}/code/{n}").status_code for n in (0, 3)] == [404, 404]
        whole = re.search(r'href="(/blobs/\S+)" download="torch_eager.json"', page.text)[1]
        assert ask("GET", whole).json()["sources"] == SOURCES

        assert is_withheld(f"?as_of={private}")
        public = book.view().size
        book.erase(f"sha256:{whole[-64:]}", "Its author asked")
        assert is_withheld() and is_withheld(f"?as_of={public}")


def test_a_long_file_is_cut_on_the_page_and_whole_in_its_download(book):
    content = "x = 1\n" * 1_200
    book.ingest(problem("long", sources=[MAIN | {"content": content}]), public=True)
    path = f"/runs/{runs(book)[0].digest}"
    with site_of(".kledger") as ask:
        assert "200 more lines in the download" in words_of(ask("GET", path))
        assert ask("GET", f"{path}/code/1").text == content


@pytest.mark.parametrize(("path", "name"), [("a\\b\\k.cu", "k.cu"), ("..", "source.txt")])
def test_a_files_name_leads_nowhere_else(path, name):
    assert code.CodeFile(path, b"").name == name


@pytest.mark.parametrize(
    ("text", "addresses"),
    [
        ("see https://a.example/x?b=1&c=2.", ["https://a.example/x?b=1&c=2"]),
        (
            "(http://a.example), HTTPS://b.example/F_(x)",
            ["http://a.example", "HTTPS://b.example/F_(x)"],
        ),
        ('https://a.example/"onclick="x <b>', ["https://a.example/"]),
        ("javascript://a.example ftp://a.example data:text/html,x www.a.example", []),
        ("<b>no address</b>", []),
        ("https://a.example/\u202egpj.exe <b>", []),
    ],
)
def test_only_web_addresses_become_links(text, addresses):
    link = re.compile(r'<a href="([^"]*)" rel="nofollow ugc noopener">\1</a>')
    result = TEMPLATES.from_string("{{ text | linked }}").render(text=text)
    assert [html.unescape(found) for found in link.findall(result)] == addresses
    rest = link.sub(r"\1", result)
    assert "<" not in rest
    assert html.unescape(rest) == text


def test_a_run_page_links_the_addresses_in_its_facts_and_reasons(measured):
    run = runs(measured)[0].digest
    measured.set_policy(url="https://kernels.example.org")
    measured.ingest(problem("public"), public=True)
    measured.retract(run, "See https://example.org/why")
    with site_of(".kledger") as ask:
        pages = "".join(ask("GET", f"/runs/{each.digest}").text for each in runs(measured))
    assert '<a href="https://example.org/why" rel=' in pages
    assert re.search('<dd>[^<]*<a href="https://[^"]+" rel="nofollow ugc noopener">', pages)
