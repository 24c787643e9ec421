"""A group's ranking: its gaps, its failed runs, its title and its ids."""

import json
import re

import pytest

from ledger.base.canonical import short
from ledger.present import words
from ledger.server.pages import group as group_page
from tests.support import run_document, runs, write_lines
from tests.support.problems import CLAIM, measured_again, problem
from tests.support.sites import site_of, words_of


def scored(value, score):
    native = {"source": "board", "externalId": f"s{value}", "metrics": {"sol_score": score}}
    return run_document(value, sourceNative=native, implementationDigest=f"sha256:{value:064x}")


def failure(day, **spec):
    document = run_document(1, day=day, title=f"crash {day}", status="runtime_error", **spec)
    del document["spec"]["timing"]
    return document


def gaps(page):
    table = re.search(r'<table class="ranking">.*?</table>', page.text, re.DOTALL)[0]
    return re.findall(r'<td class="number wide soft">([+-][\d.]+%|)</td>', table)


def test_the_gap_is_to_the_run_that_is_first_in_the_order_shown(book, monkeypatch):
    book.ingest(write_lines("a.jsonl", [scored(100, 0.5), scored(200, 0.9), scored(300, 0.7)]))
    path = f"/groups/{runs(book)[0].group}"
    with site_of(".kledger") as ask:
        assert gaps(ask("GET", path)) == ["", "+100.0%", "+200.0%"]
        assert gaps(ask("GET", f"{path}?by=sol_score")) == ["", "+50.0%", "-50.0%"]
        monkeypatch.setattr(group_page, "_ROWS", 2)
        assert gaps(ask("GET", f"{path}?by=sol_score&skip=2")) == ["-50.0%"]
        assert "The ranking ends before" in ask("GET", f"{path}?by=sol_score&skip=9").text


def test_a_ranking_shows_the_groups_id_and_each_submissions(story, kledger):
    run = kledger.json("show", "submission/21578", "--ledger", story.location)
    with site_of(story.location, read_only=True) as ask:
        page = words_of(ask("GET", f"/groups/{run['group']}"))
    for text in (page, kledger("rank", run["digest"], "--ledger", story.location).out):
        assert f"group {short(run['group'])}" in text.lower()
        assert "submission/21578" in text


def test_failed_runs_appear_beside_their_ranking(book, kledger):
    book.ingest(write_lines("ranked.jsonl", [run_document(100)]))
    before = book.view().size
    elsewhere = [failure(4, workload=2), failure(5, environmentDigest="sha256:" + "b" * 64)]
    book.ingest(write_lines("failed.jsonl", [failure(2), failure(3), *elsewhere]))
    ranked, crash, other = (
        next(run for run in runs(book) if run.title == title)
        for title in ("run of 100", "crash 2", "crash 5")
    )

    def failed(*options):
        found = kledger.json("rank", ranked.digest, *options)
        assert (found["total"], len(found["runs"])) == (1, 1)
        return [run["title"] for run in found["failed"]], found["failed_total"]

    assert failed() == (["crash 3", "crash 2"], 2)
    assert failed("--limit", 1) == (["crash 3"], 2)
    assert failed("--observed-before", "2026-01-03") == (["crash 2"], 1)
    assert failed("--as-of", before) == ([], 0)
    assert re.search(r"2 runs .*\n.*\n.*crash 3.*runtime error", kledger("rank", ranked.digest).out)
    assert f"--group {short(ranked.group)}" in kledger("rank", crash.digest).out
    assert book.view().rank(other.digest).measured_groups == []

    with site_of(".kledger") as ask:
        page = ask("GET", f"/groups/{ranked.group}")
        assert "crash 3 runtime error" in words_of(page)
        assert "crash 5" not in page.text
        assert ask("GET", f"/api/v1/groups/{ranked.group}").json()["failed_total"] == 2
        for path in (f"/runs/{crash.digest}", f"/groups/{crash.group}"):
            assert f'href="/groups/{ranked.group}"' in ask("GET", path).text


@pytest.mark.parametrize(
    ("edit", "variants"),
    [
        (lambda env: env["libs"].update(torch="9.9"), {"pytorch {torch}", "pytorch 9.9"}),
        (lambda env: env.update(hardware="NVIDIA H200"), {None}),
    ],
)
def test_a_title_gains_a_variant_once_it_has_a_namesake(book, edit, variants):
    book.ingest(problem("first"))
    before = book.view().size
    environment = json.loads(json.dumps(CLAIM["evaluation"]["environment"]))
    torch = environment["libs"]["torch"]
    edit(environment)
    book.ingest(problem("second", measured_again(environment=environment)))
    found = runs(book)
    assert {run.variant for run in found} == {v and v.format(torch=torch) for v in variants}
    assert len({words.problem(run) for run in found}) == 2
    assert [run.variant for run in runs(book, before)] == [None]
    for run in found:
        [record] = [each for each in book.view().records() if each.run == run.digest]
        ranking = book.view().rank(run.digest)
        assert words.problem(run) == words.problem(record) == words.problem(ranking)


def test_a_later_namesake_changes_no_earlier_title(book):
    """This one names no new manifest, so only its own entry keeps it out of the past."""
    book.ingest(problem("first"))
    before, [first] = book.view().size, runs(book)
    other = book.view().show(first.digest).manifest
    other["spec"]["timing"] = {"primaryStatistic": "mean", "latencyNs": {"mean": 5}}
    book.ingest(write_lines("mean.json", [other]))
    assert {run.variant for run in runs(book)} == {"mean latency", "median latency"}
    assert [run.variant for run in runs(book, before)] == [None]
