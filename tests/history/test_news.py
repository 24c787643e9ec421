"""The news looks only at some entries. Here it is held to a `diff` across every commit."""

import random
from itertools import groupby, pairwise

import pytest

from ledger import BadInput, Filters, Ledger
from ledger.manifests.identity import manifest_digest
from projections.model.group import Group
from projections.model.holder import front_of
from projections.queries import scope
from projections.queries.news import watched
from tests.history.test_histories import barring, chain, tangle
from tests.support import run_document, runs, write_lines


def enter(book, *results):
    """One commit. Each result is an entrant, a latency and a workload's number."""
    documents = [run_document(ns, workload=n, title=f"{who} {ns}") for who, ns, n in results]
    lines = [{"run": d, "project": who} for d, (who, *_) in zip(documents, results, strict=True)]
    book.ingest(write_lines("entered.jsonl", lines))
    return [manifest_digest(document) for document in documents]


def by_diff(book, filters, **point):
    commits = groupby(book.view().log(), lambda entry: entry.recorded_at)
    sizes = [0, *(list(entries)[-1].index + 1 for _, entries in commits)]
    found = set()
    for before, after in pairwise(sizes):
        changes = book.view(after, **point).diff(before, filters=filters).changes
        new = {change.run for change in changes if change.kind == "new"}
        found |= {
            (c.entry, c.kind, c.group, c.before, c.after)
            for c in changes
            if c.kind != "new" and (c.kind == "leader" or c.run not in new)
        }
    return found


def by_news(book, filters, **point):
    items = book.view(**point).news(filters, limit=None).items
    assert len({item.id for item in items}) == len(items)
    return {(i.entry, i.kind, i.group, i.before, i.after) for i in items if i.topic != "disputes"}


def assert_agree(book, monkeypatch, filters):
    for each in (Filters(), filters):
        expected = by_diff(book, each)
        assert expected
        assert by_news(book, each) == expected
    monkeypatch.setattr(scope, "_FEW", 0)  # so that it reads the log backwards
    assert by_news(book, filters) == expected


@pytest.mark.parametrize(("write", "seed"), [(tangle, 1), (chain, 0), (barring, 0)])
def test_the_news_is_the_diff_of_each_commit(book, monkeypatch, write, seed):
    write(book, random.Random(seed))
    assert_agree(book, monkeypatch, Filters(entrant=runs(book)[-1].title))
    if write is chain:  # the shortest
        cut_off = {"observed_before": "2026-01-05"}
        assert by_news(book, Filters(), **cut_off) == by_diff(book, Filters(), **cut_off)
    view = book.view()._view
    for group in {run.group for run in runs(book)}:
        for then in map(view.at, range(1, view.size + 1)):
            quick, plain = front_of(then, group).holder, Group(then, group).holder
            assert (quick and quick.digest) == (plain and plain.run)


def test_leaving_out_the_groups_that_an_entrant_never_led_loses_no_news(book, monkeypatch):
    tangle(book, random.Random(1))
    entrants = [Filters(entrant=run.title) for run in runs(book)[::7]]
    sifted = [by_news(book, each) for each in entrants]
    monkeypatch.setattr(watched, "_MOST_TO_NARROW", 0)
    assert sifted == [by_news(book, each) for each in entrants]


def test_it_has_levels_bars_policies_and_compromises(story, monkeypatch):
    with Ledger(story.location) as book:
        assert_agree(book, monkeypatch, Filters(entrant="triton_8_warps"))
        items = book.view().news(topics=["disputes"]).items
    assert [(item.after, item.note) for item in reversed(items)] == [
        ("open", "My mistake"),
        ("withdrawn", "Sorry"),
        ("open", "Faster than the bound"),
        ("upheld", "Confirmed"),
        ("open", "Other clocks"),
    ]


def test_an_entrant_hears_of_a_record_lost_and_won_back(book, kledger):
    [ours] = enter(book, ("ada", 100, 1))
    enter(book, ("ada 2", 50, 2), ("bo", 120, 1))
    first, theirs = enter(book, ("bo", 90, 1), ("bo", 80, 1))
    before = book.view().news(Filters(entrant="ada")).items
    book.retract([first, theirs], "Cached")

    items = book.view().news(Filters(entrant="ada")).items
    holders = [(item.previous and item.previous.digest, item.run.digest) for item in items]
    assert holders == [(theirs, ours), (ours, theirs), (None, ours)]
    assert [item.id for item in items[1:]] == [item.id for item in before]
    assert {item.id for item in items} < {item.id for item in book.view().news().items}
    said = kledger("diff", "--news", "--entrant", "ada").out
    assert "ada lost the record to bo" in said
    assert "ada took the record from bo" in said
    assert kledger.json("diff", "--news", items[0].entry, "--entrant", "ada")["items"] == [
        items[0].model_dump()
    ]
    assert {c["run"] for c in kledger.json("diff", 1, "--entrant", "ada")["changes"]} == {ours}


def test_a_bulk_ingest_pushes_out_no_other_news(book):
    [slow] = enter(book, ("ada", 100, 1))
    enter(book, ("bo", 90, 1))
    book.dispute(slow, "other", "Why")
    book.retract(slow, "Why")
    enter(book, *(("cy", 10, workload) for workload in range(2, 60)))
    news = book.view().news(limit=3)
    topics = [item.topic for item in news.items]
    assert topics == [*["firsts"] * 3, "corrections", "disputes", "records"]
    assert news.more == ["firsts"]


def test_disputes_and_diffs_take_the_filters(book, kledger):
    ours, theirs = enter(book, ("ada", 100, 1), ("bo", 90, 2))
    for run in (ours, theirs):
        book.dispute(run, "other", "Why")
        book.retract(run, "Why")
    assert [each["run"] for each in kledger.json("disputes", "--entrant", "bo")] == [theirs]
    acts = book.view().diff(1, filters=Filters(entrant="bo")).governance
    assert [act.summary for act in acts] == [f"retracted {theirs[7:19]}"]
    group = book.view().show(ours).group
    assert book.view().diff(1, group=group) == book.view().diff(1, filters=Filters(group=group))
    with pytest.raises(BadInput, match="topic: expected one of records"):
        book.view().news(topics=["gossip"])


def test_news_that_was_left_out_is_named_in_words(book, kledger):
    enter(book, ("ada", 100, 1), ("ada", 100, 2), ("ada", 100, 3))
    said = kledger("diff", "--news", "--limit", 1).err
    assert "There may be earlier records of new groups. --limit 0 shows all." in said
