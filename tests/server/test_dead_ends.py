"""A question with no answer keeps its page, says why in plain words, and offers one that works."""

import ast
import html
import pickle
import re
from urllib.parse import urljoin

import pytest

from ledger import BadInput, Ledger
from ledger.manifests.identity import group_of, manifest_digest
from tests.support import ORIGIN, ROOT, run_document, runs, write_lines
from tests.support.sites import site_of, words_of

COMMAND = re.compile(r"kledger |(?<![\w-])--[a-z]")


def _starting_alike(id_of):
    seen = {}
    for number in range(1, 70_000):
        run = run_document(100, day=10, workload=number)
        if (earlier := seen.setdefault(id_of(run)[:11], run)) is not run:
            return earlier, run
    raise AssertionError


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """Two runs and two groups whose ids start alike, and then one more run."""
    folder = tmp_path_factory.mktemp("dead_ends")
    with Ledger.create(folder / "ledger", origin=ORIGIN) as book:
        many = [
            *_starting_alike(manifest_digest),
            *_starting_alike(lambda run: group_of(run["spec"])),
        ]
        book.ingest(write_lines(folder / "many.jsonl", many))
        book.ingest(write_lines(folder / "last.jsonl", [run_document(7, day=20, workload=999_999)]))
        return folder / "ledger", runs(book)


@pytest.fixture(scope="module")
def visit(small):
    with site_of(small[0]) as ask:
        yield lambda path: ask("GET", path, follow_redirects=True)


@pytest.fixture
def last(small):
    return max(small[1], key=lambda run: run.entry)


def offers_of(page):
    section = re.search(r'<section class="dead-end".*?</section>', page.text, re.DOTALL)[0]
    links = re.findall(r'<a href="([^"]*)">(.*?)</a>', section)
    return {html.unescape(text): urljoin(str(page.url), html.unescape(url)) for url, text in links}


@pytest.mark.parametrize(
    ("path", "status", "said", "offer", "leads_to"),
    [
        (
            "/records?q=run&as_of=2026-01-15",
            400,
            "recorded nothing by 2026-01-15",
            "Show what was measured before 2026-01-15",
            "/records?q=run&observed_before=2026-01-15",
        ),
        ("/log?as_of=2001-01-01", 400, "recorded nothing", "See the first entry", "/log/0"),
        ("/?as_of=soon&q=run", 400, "View as of: 'soon' is not a time", "without", "/?q=run"),
        ("/keys?as_of=99999", 400, "there is no point 99999", "without", "/keys"),
        ("/log?as_of=3&observed_before=x", 400, "Measured before: 'x'", "without", "/log?as_of=3"),
        ("/?q=run&level=verifed", 400, "Evidence: it must be", "Use", "/?q=run&level=verified"),
        ("/records?flag=no&as_of=3", 400, "Flag: it must be", "without", "/records?as_of=3"),
        ("/records?cursor=1", 400, "Place in the list", "without", "/records"),
        ("/log?before=-1", 400, "Place in the list: it should be greater", "without", "/log"),
        ("/log?signer=nobody", 404, "no key in this ledger matches", "without", "/log"),
        ("/keys?trust=runners=['ann']", 400, "Trust file: runners[0]", "without", "/keys"),
        (
            "/groups/{group}?by=speed",
            400,
            "Order: no run in this group",
            "without",
            "/groups/{group}",
        ),
        ("/groups/{group}?as_of=2", 404, "you are at tree size 2", "present", "/groups/{group}"),
        (
            "/groups/{group}?observed_before=2026-01-20",
            404,
            "was measured on 2026-01-20",
            "measured before 2026-01-21",
            "/groups/{group}?observed_before=2026-01-21",
        ),
        (
            "/runs/{run}?as_of=2&observed_before=2026-01-02",
            404,
            "was recorded at tree size {size}",
            "when it was recorded",
            "/runs/{run}?as_of={size}",
        ),
        ("/runs/sha256:" + "0" * 64, 404, "No run has the id", "Search", "0" * 64),
        ("/groups/ffffffffff", 404, "No group has the id", "Search", "/?q=ffffffffff"),
        ("/groups/xyz", 400, "not the start of a group's id", "Search", "/?q=xyz"),
        ("/log/first", 400, "no page at this address", "Search", "/?q=first"),
        ("/operations/gemm", 404, "No operation is named", "Search", "/?q=gemm"),
        ("/Record/?as_of=2", 404, "no page at this address", "Records", "/records?as_of=2"),
        ("//example.org/x?as_of=soon", 404, "no page at this address", "home", "81/"),
    ],
)
def test_a_dead_end_offers_views_that_work(visit, last, path, status, said, offer, leads_to):
    names = {"run": last.digest, "group": last.group, "size": last.entry + 1}
    page = visit("http://127.0.0.1:81" + path.format(**names))
    assert page.status_code == status
    assert said.format(**names) in words_of(page)
    assert not COMMAND.search(words_of(page))
    assert 'aria-label="Sections"' in page.text
    offers = offers_of(page)
    [chosen] = [url for text, url in offers.items() if offer in text]
    assert chosen.replace("%3A", ":").endswith(leads_to.format(**names))
    for url in offers.values():
        assert url.startswith("http://127.0.0.1:81/")
        assert visit(url).status_code == 200, url


def test_the_forms_keep_what_was_typed(visit):
    page = visit("/records?q=<b>mine&gpu=h100&level=best&observed_before=July&trust=typed=0").text
    for typed in ('value="&lt;b&gt;mine"', 'value="h100"', 'value="July"', ">typed=0</textarea>"):
        assert typed in page


@pytest.mark.parametrize(
    ("kind", "path"),
    [
        ("digest", "/runs/{start}/history"),
        ("digest", "/compare?run={start}+{other}"),
        ("group", "/groups/{start}?as_of={size}"),
        ("group", "/log?group={start}"),
    ],
)
def test_an_ambiguous_id_offers_each_candidate(visit, small, last, kind, path):
    ids = [getattr(run, kind) for run in small[1]]
    starts = [each[7:11] for each in ids]
    start = max(starts, key=starts.count)
    candidates = sorted(each for each in ids if each[7:11] == start)
    page = visit(path.format(start=start, other=last.digest, size=last.entry + 1))
    assert page.status_code == 400
    urls = sorted(offers_of(page).values())
    assert len(urls) == len(candidates) > 1
    for url, candidate in zip(urls, candidates, strict=True):
        assert candidate[7:] in url
        assert visit(url).status_code == 200


def test_programs_still_get_the_advice_for_commands(visit, small):
    assert "--observed-before" in visit("/api/v1/status?as_of=2001-01-01").json()["detail"]
    with Ledger(small[0]) as book, pytest.raises(BadInput) as caught:
        book.view().show("ffffffffff")
    assert "`kledger runs WORD`" in str(pickle.loads(pickle.dumps(caught.value)))


def test_no_message_that_a_page_can_meet_cites_a_command():
    """Such advice belongs in `command_advice`. Errors of storage never reach a visitor."""
    folders = ("projections/model", "projections/queries", "ledger/server/pages")
    files = [file for folder in folders for file in (ROOT / folder).rglob("*.py")]
    others = ("api/view", "opened/trust_file", "base/times", "base/units", "server/params")
    files += [ROOT / f"ledger/{name}.py" for name in others]

    def texts(node):
        if isinstance(node, ast.Constant):
            yield str(node.value)
        elif getattr(node, "arg", None) != "command_advice":
            for child in ast.iter_child_nodes(node):
                yield from texts(child)

    cited = [
        (file.name, text)
        for file in files
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.Raise)
        for text in texts(node)
        if COMMAND.search(text)
    ]
    assert cited == []
