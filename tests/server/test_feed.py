"""The Atom feed, and what citations and comparisons say on the site."""

import re
import shutil
from html import unescape
from xml.etree.ElementTree import fromstring

import feedparser
import httpx
import pytest

from ledger import BadInput, Key, Ledger, cite_snapshot
from ledger.manifests.identity import manifest_digest
from tests.history.test_news import enter
from tests.support import (
    ORIGIN,
    TRACES,
    as_key,
    granted,
    lines_of,
    run_document,
    run_of,
    write_lines,
)
from tests.support.commands import serving

pytestmark = pytest.mark.xdist_group("feed")


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """Each test writes to workloads of its own."""
    location = tmp_path_factory.mktemp("feed") / "ledger"
    with (
        Ledger.create(location, origin=ORIGIN) as book,
        serving(location, "--proxy", "127.0.0.1") as url,
        httpx.Client(base_url=url) as web,
    ):
        yield book, web


def feed_of(web, **query):
    answer = web.get("/feed.xml", params=query)
    assert answer.headers["content-type"].startswith("application/atom+xml")
    fromstring(answer.content)  # which is strict, where a feed reader forgives
    found = feedparser.parse(answer.content)
    assert (found.bozo, found.version) == (False, "atom10")
    assert all(found.feed[name] for name in ("id", "title", "updated_parsed", "author"))
    return found


def test_an_entrants_feed_tells_of_a_lost_record(served):
    book, web = served
    enter(book, ("ada", 100, 1))
    size = book.view().size
    [first] = feed_of(web, entrant="ada").entries
    tag = web.get("/feed.xml?entrant=ada").headers["etag"]
    enter(book, ("cy", 5, 2))
    assert web.get("/feed.xml?entrant=ada", headers={"If-None-Match": tag}).status_code == 304

    [theirs] = enter(book, ("bo", 80, 1))
    assert web.get("/feed.xml?entrant=ada", headers={"If-None-Match": tag}).status_code == 200
    lost, still = feed_of(web, entrant="ada").entries
    assert lost.title.startswith("ada lost the record to bo")
    assert "Change: -20.0%" in lost.content[0].value
    assert still.id == first.id
    assert feed_of(web, group=book.view().show(theirs).group).entries[0].id == lost.id
    assert [each.id for each in feed_of(web, entrant="ada", as_of=size).entries] == [first.id]
    assert web.get(lost.link).status_code == 200
    items = web.get("/api/v1/news?entrant=ada").json()["items"]
    assert [item["topic"] for item in items] == ["records", "firsts"]
    changes = web.get("/api/v1/diff", params={"since": size, "entrant": "ada"}).json()["changes"]
    assert [(change["kind"], change["after"]) for change in changes] == [("leader", theirs)]


def test_users_text_stays_text_until_it_is_erased(served):
    book, web = served
    name = "<b>di</b> & ]]>"
    [run] = enter(book, (name, 100, 3))
    entry = book.dispute(run, "other", "<script>x</script> \uffff\u202e 555-0100").entry
    [item] = feed_of(web, entrant=name, topic="disputes").entries
    assert (item.title_detail.type, item.content[0].type) == ("text/plain", "text/plain")
    assert item.title.startswith(name)
    assert r"<script>x</script> \uffff\u202e 555-0100" in item.content[0].value
    assert feed_of(web, entrant="\x01\x1b").entries == []
    assert "555-0100" in web.get("/disputes", params={"entrant": name}).text
    assert "555-0100" not in web.get("/disputes?entrant=nobody").text
    book.erase(entry, "Private")
    assert "555-0100" not in web.get("/feed.xml", params={"as_of": entry + 1}).text


def test_a_link_to_an_earlier_point_says_what_happened_since(served, kledger):
    book, web = served
    with granted(book, "importer", "thief") as thief:
        [stolen] = enter(thief, ("ed", 70, 5))
    [run] = enter(book, ("ed", 100, 4))
    size, then = book.view().size, book.view().show(run)
    assert "Since this point" not in web.get(f"/runs/{run}?as_of={size}").text
    book.dispute(run, "other", "Odd")
    book.retract(run, "Cached")
    book.revoke("thief", "Stolen", compromised_since=book.view().show(stolen).entry)

    assert "Retracted on the word of" in web.get(f"/runs/{run}?as_of={size}").text
    assert "Voided, since the key" in web.get(f"/runs/{stolen}?as_of={size}").text
    since = web.get(f"/api/v1/runs/{run}/since/{size}").json()
    assert [why["code"] for why in since] == ["RETRACTED", "disputed"]
    assert book.view(size).show(run) == then
    for command in ("show", "cite"):
        said = kledger(command, run, "--as-of", size, "--ledger", book._opened.location._given)
        assert "Since this point. Retracted" in said.err
    size = book.view().size
    book.reinstate(run, "Fine")
    assert [why.code for why in book.view().since(run, size)] == ["reinstated"]


def test_two_submissions_are_compared_in_a_click(served):
    book, web = served
    lines = [
        {"run": run_document(ns + n, workload=n), "externalId": f"submission/{submission}"}
        for submission, ns, workloads in [(21578, 100, (6, 7, 8)), (25672, 200, (7, 8, 9))]
        for n in workloads
    ]
    book.ingest(write_lines("submissions.jsonl", lines))
    page = web.get("/compare", params={"run": "21578 25672"}).text
    assert 'value="21578 25672"' in page
    links = re.findall(r'href="(/compare\?run=[^"]+)"', page)
    assert len(links) == 2
    assert all("These runs are comparable" in web.get(unescape(link)).text for link in links)
    with pytest.raises(BadInput, match="These can be compared"):
        book.view().compare("21578", "25672")


def test_links_carry_the_address_of_their_own_request_until_the_policy_has_one(served):
    book, web = served
    [run] = enter(book, ("fay", 100, 10))
    paths = "/feed.xml", f"/runs/{run}", f"/api/v1/runs/{run}/citation"
    for path in paths:
        proxied = web.get(path, headers={"Host": "other.example", "X-Forwarded-Proto": "https"})
        assert "https://other.example/" in proxied.text
        assert "Host" in proxied.headers["vary"]
        assert "other.example" not in (plain := web.get(path).text)
        assert str(web.base_url) in plain
    ids = [each.id for each in feed_of(web).entries]
    book.set_policy(url="https://kernels.example.org")
    assert all("https://kernels.example.org/" in web.get(path).text for path in paths)
    assert [each.id for each in feed_of(web).entries] == ids


def test_a_citation_carries_its_cut_off_and_trust_file(book):
    documents = [run_document(100 - day, day=day) for day in range(1, 5)]
    book.ingest(write_lines("runs.jsonl", documents))
    book.set_policy(url="https://kernels.example.org")
    view = book.view(observed_before="2026-01-02", trust={"typed": False})
    citation = view.cite(manifest_digest(documents[0]))
    assert citation.url.endswith(
        f"?as_of={view.size}&observed_before=2026-01-02&trust=typed+%3D+false"
    )
    for form in (citation.text, citation.markdown, citation.bibtex):
        assert "rank 1 of 1; reported, counting only what was measured before 2026-01-02" in form
        assert "counting everything at this tree size: rank 4 of 4" in form
        assert citation.url in form
    book.export("snapshot", observed_before="2026-01-02")
    cited = cite_snapshot("snapshot")
    assert "measured before 2026-01-02" in cited.text
    assert cited.url == f"https://kernels.example.org/?as_of={view.size}&observed_before=2026-01-02"


def test_a_leader_is_quoted_with_its_flags(story, kledger):
    with Ledger(story.location) as book:
        second = run_of(book, "triton_4_warps")
    for command in (["show", second], ["rank", second], ["compare", second, story.run]):
        said = kledger(*command, "--ledger", story.location).out
        assert "(flagged: faster than bound)" in said


def test_compare_names_every_difference(measured):
    traces = lines_of(TRACES / "h100-card-b-pass-1.jsonl")[:8]
    for trace in traces:
        trace["evaluation"]["environment"]["hardware"] = "NVIDIA H200"
    shutil.copytree(TRACES.parent, "rmsnorm")  # for the definition
    measured.ingest(write_lines("rmsnorm/h200.jsonl", traces))
    ours, theirs = (
        next(run for run in measured.view().runs() if gpu in run.gpu and run.title.endswith(rows))
        for gpu, rows in [("H100", "=32768"), ("H200", "=512")]
    )
    found = measured.view().compare(ours.digest, theirs.digest)
    differences = {each.label: each.values for each in found.differences}
    assert differences["size rows"] == [32768, 512]
    assert differences["GPU"] == [ours.gpu, theirs.gpu]
    assert "not comparable: they differ in the size rows" in found.explanation


def test_status_counts_only_what_pages_list(book):
    [run] = enter(book, ("ada", 100, 1))
    with granted(book, "importer", "thief") as thief, as_key(book, Key()) as visitor:
        since = book.view().size
        [stolen] = enter(thief, ("bo", 90, 1))
        visitor.attest(stolen, "reproduced", "Of a run that will be voided")
        thief.attest(run, "reproduced", "Voided")
        visitor.withdraw(visitor.attest(run, "reproduced", "Withdrawn").entry, "Sorry")
        book.hide(visitor.attest(run, "environment_note", "Hidden").entry, "Spam")
        visitor.attest(run, "regression_observed", "Stands")
    assert book.view().status().attestations == 3
    book.revoke("thief", "Stolen", compromised_since=since)
    assert book.view().status().attestations == 1
    assert book.view(observed_before="2025-01-01").status().attestations == 0
