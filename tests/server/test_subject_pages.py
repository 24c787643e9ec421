"""The home, standings, entrant and GPU pages."""

import html
import re

import httpx
import pytest

from ledger import Ledger
from ledger.server.links import entrant_path, gpu_path
from projections.queries import highlights
from tests.history.test_standings import enter, entry
from tests.support import ORIGIN, TRACES, run_document, write_lines
from tests.support.commands import serving
from tests.support.histories import manifest

pytestmark = pytest.mark.xdist_group("subjects")
ODD_NAMES = ("a/b?c#d%2F <i>e</i>", "..", "ağaç 速")
CASES = 55  # more than a page of an entrant's holds
RIVALS = 101  # more than a page of standings holds


def environment(product):
    hardware = {"vendor": "nvidia", "product": product, "architecture": "blackwell"}
    return manifest("ExecutionEnvironment", hardware=hardware, software={})


B200, GB200 = environment("NVIDIA B200"), environment("NVIDIA GB200")


def measured(entrant, value, case, on=B200, **more):
    """Two cases share an operation."""
    native = {"source": "board", "benchmark": f"op{case // 2}"}
    run = run_document(value, workload=case, environmentDigest=on[0], sourceNative=native, **more)
    return {"run": run, "project": entrant}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Ada wins case 0 against a crowd, and is alone in the others. The newest run failed."""
    folder = tmp_path_factory.mktemp("subjects")
    with Ledger.create(folder / "ledger", origin=ORIGIN) as book:
        empty = book.view().size
        entries = [measured("ada", 10, case, day=9) for case in range(CASES)]
        entries += [measured(f"rival {n}", 20 + n, 0) for n in range(RIVALS)]
        entries += [measured(name, 5 + n, 100, on=GB200) for n, name in enumerate(ODD_NAMES)]
        entries += [measured("unlucky", 1, 200, day=20, status="incorrect_numerical")]
        book.ingest(write_lines(folder / "runs.jsonl", [B200[1], GB200[1], *entries]))
    with serving(folder / "ledger", "--read-only") as url, httpx.Client(base_url=url) as client:
        client.empty = empty
        yield client


def text_of(page, status=200):
    assert page.status_code == status
    main = page.text.partition("<main")[2].partition("</main>")[0]
    return " ".join(html.unescape(re.sub(r"</?bdi>", "", main)).split())


def words_of(page, status=200):
    return " ".join(re.sub(r"<[^>]*>", " ", text_of(page, status)).split())


def links(page, start):
    return [
        found for found in re.findall(r'href="([^"]*)"', text_of(page)) if found.startswith(start)
    ]


def pages_from(site, path, label):
    """The page, and each that its link of this label leads on to."""
    page = site.get(path)
    yield page
    while found := re.search(rf'href="([^"]*)">{label}<', text_of(page)):
        yield (page := site.get(page.url.join(found[1])))


def test_the_home_page_has_totals_contests_and_records_and_no_failed_run(site):
    said = words_of(site.get("/"))
    assert f"{CASES + RIVALS + 4} runs {CASES + 2} groups 0 reruns" in said
    assert re.findall(r"(\d+) entrants", said) == [str(RIVALS + 1), "3"]
    assert "ada on 2026-01-09 reported 10 ns -50.0%" in said
    assert "unlucky" not in said
    assert "among the latest" not in said
    assert words_of(site.get("/?q=&gpu=")) == said
    assert "unlucky" in words_of(site.get("/?kind=any"))
    assert "holds no result" in words_of(site.get("/", params={"as_of": site.empty}))


def test_an_empty_ledger_says_how_to_begin_and_then_offers_searches_that_find_runs(book):
    with serving(".kledger") as url, httpx.Client(base_url=url) as web:
        assert "kledger ingest" in words_of(web.get("/"))
        assert "No source has a run yet" in words_of(web.get("/standings"))
        book.ingest(TRACES / "h100-card-a-pass-1.jsonl")
        examples = links(web.get("/"), "/?q=")
        assert len(examples) == 4
        assert all(links(web.get(example), "/runs/") for example in examples)


def test_highlights_keep_to_their_window_and_leave_out_what_was_retracted(book, monkeypatch):
    enter(book, *(entry(name, 5) for name in "abcd"))
    first, *_ = enter(book, *(entry(name, ord(name), workload=2) for name in "efg"))
    book.retract(first, "Wrong")
    monkeypatch.setattr(highlights, "WINDOW", 3)
    found = highlights.highlights(book.view()._view)
    assert [(each.leader.project, each.entrants) for each in found.contests] == [("f", 2)]
    assert [record.project for record in found.records] == ["f"]
    assert not found.is_whole


def test_standings_list_every_entrant_once_and_say_how_they_are_counted(site):
    pages = list(pages_from(site, "/standings?source=board", "More entrants"))
    listed = [path for page in pages for path in links(page, "/entrants/")]
    answer = site.get("/api/v1/standings?source=board&limit=500").json()["items"]
    assert (len(pages), listed) == (2, [entrant_path(row["entrant"]) for row in answer])
    assert len(listed) == RIVALS + 4
    said = words_of(pages[0])
    assert f"Counted over {CASES + 1} groups with a ranked run. 2 of them hold" in said
    assert "First places in groups with a rival" in said
    assert len(links(site.get("/standings?source=board&gpu=GB200"), "/entrants/")) == 3
    assert "No ranked run of this source" in words_of(site.get("/standings?source=board&gpu=L4"))


def test_standings_offer_the_sources_for_none_or_a_mistyped_one(site):
    assert links(site.get("/standings"), "/standings") == ["/standings?source=board"]
    assert 'href="/standings?source=board"' in text_of(site.get("/standings?source=bord"), 404)
    assert "the sources are board" in site.get("/api/v1/standings?source=bord").json()["detail"]


@pytest.mark.parametrize("listed", ["records", "runs"])
def test_an_entrants_lists_go_on_to_their_end(site, listed):
    overview = site.get("/entrants/ada")
    assert f"Records held: {CASES}" in words_of(overview)
    [whole] = links(overview, f"/entrants/ada?list={listed}")
    pages = list(pages_from(site, whole, f"More {listed}"))
    runs = [path for page in pages for path in links(page, "/runs/")]
    assert (len(pages), len(runs), len(set(runs))) == (2, CASES, CASES)


@pytest.mark.parametrize("name", [*ODD_NAMES, "unlucky"])
def test_an_entrant_of_any_name_has_a_page_and_a_feed(site, name):
    page = site.get(entrant_path(name))
    assert f"<h1>{name}</h1>" in text_of(page)
    assert "<i>" not in page.text
    [feed] = re.findall(r'<link rel="alternate"[^>]* href="([^"]*)"', page.text)
    assert httpx.URL(feed).params["entrant"] == name
    [run] = set(links(page, "/runs/"))
    assert entrant_path(name) in links(site.get(run), "/entrants/")


def test_a_gpus_page_has_its_own_operations_and_leaders(site):
    pages = list(pages_from(site, "/gpus/b200", "More operations"))
    groups = [path for page in pages for path in links(page, "/groups/")]
    assert len(groups) == len(set(groups)) == CASES + 1
    assert "1 ada 1 win" in words_of(pages[0])
    assert f"ada is first of {RIVALS + 1} runs" in words_of(pages[0])
    assert "No run is ranked" in words_of(pages[0])
    assert not any("GB200" in page.text for page in pages)
    assert len(links(site.get(gpu_path("NVIDIA GB200")), "/groups/")) == 1


def test_an_unknown_name_offers_those_that_are_known(site):
    assert 'href="/entrants/ada"' in text_of(site.get("/entrants/Adda"), 404)
    assert 'href="/gpus/NVIDIA%20B200"' in text_of(site.get("/gpus/B20"), 404)
    for path in ("/entrants/ada", "/gpus/B200"):
        assert "See it in the present" in words_of(site.get(f"{path}?as_of={site.empty}"), 404)
    for path in ("/gpus/%20", "/entrants/%00"):
        assert "No such" in words_of(site.get(path), 404)


@pytest.mark.parametrize("section", ["entrants", "gpus", "operations", "runs"])
def test_an_address_without_a_name_leads_to_the_list_of_them(site, section):
    assert "no page at this address. Browse" in words_of(site.get(f"/{section}/"), 404)
