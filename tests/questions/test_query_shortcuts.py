"""What keeps questions quick on a large ledger gives the answers that the plain way gives."""

import random
import threading

import pytest

from ledger import Filters, Ledger
from ledger.server import counting
from ledger.server.host import Host
from projections.model import group_keys, reach, scoreboard
from projections.queries import totals
from projections.queries.searching import finder, plan
from tests.support import run_document, runs, write_lines
from tests.support.histories import WORKLOADS

NAMES = ["fused_rms_norm_h512", "Fused RMS norm", "rms_norm_h5120", 'a "norm" é_h5', "norm:h5 x"]


def test_the_index_finds_every_name_that_contains_a_text(book, monkeypatch):
    lines = []
    for number, name in enumerate(NAMES):
        native = {"source": "board", "benchmark": name}
        lines.append({"run": run_document(5 + number, sourceNative=native), "project": name})
    book.ingest(write_lines("runs.jsonl", lines))
    view, chance, asked_of_index = book.view(), random.Random(1), set()
    hits = finder.hits
    monkeypatch.setattr(finder, "hits", lambda *args: asked_of_index.add(args[2]) or hits(*args))
    for name in NAMES * 12:
        start, stop = sorted(chance.sample(range(len(name) + 1), 2))
        if part := name[start:stop].strip():
            expected = {each for each in NAMES if part.lower() in each.lower()}
            for filters in (Filters(operation=part), Filters(project=part)):
                assert {run.project for run in view.runs(filters)} == expected, part
    assert len(asked_of_index) > 20


def test_keys_are_carried_past_new_groups_and_late_manifests(book, monkeypatch):
    def ingest(*documents):
        book.ingest(write_lines("more.jsonl", documents))

    (small, small_manifest), (large, large_manifest) = WORKLOADS
    ingest(small_manifest, run_document(5, workloadDigest=small))
    ingest(run_document(6, workloadDigest=large), run_document(7, workloadDigest=small))
    ingest(run_document(8, workloadDigest=small, environmentDigest=large))
    ingest(large_manifest)
    keys_from, starts = group_keys._keys_from, []
    monkeypatch.setattr(group_keys, "_keys_from", lambda v, n: starts.append(n) or keys_from(v, n))
    for size in range(1, book.view().size + 1):
        view = book.view(size)._view
        keyed = {run.comparison_key: run.group for run in runs(book, size) if run.comparison_key}
        assert group_keys.groups_between(view, "sha256:", "sha256:g") == set(keyed.values())
        for key, group in keyed.items():
            assert group_keys.groups_between(view, key[:15], key[:15] + "g") == {group}
    assert (len(keyed), starts.count(0)) == (3, 2)  # at first, and for the late manifest


@pytest.mark.parametrize("filters", [{"min_level": "verified"}, {"flag": "contested"}])
def test_rerun_runs_are_sifted_as_they_are_looked_up(story, monkeypatch, filters):
    with Ledger(story.location) as book:
        sizes = [entry.index + 1 for entry in book.view().log(type="rerun")]

        def answers():
            return [book.view(size).best(Filters(**filters)) for size in sizes]

        looked_up = answers()
        monkeypatch.setattr(plan, "FEW", 1)
        monkeypatch.setattr(plan, "look_up", lambda *_: None)
        monkeypatch.setattr(reach, "_RUNS_A_READ", 1)
        assert answers() == looked_up
    assert any(answer.exact for answer in looked_up)


def test_a_large_ledger_is_counted_before_anyone_asks(measured, monkeypatch):
    host, count, counted = Host(measured._opened), counting.count, threading.Event()
    monkeypatch.setattr(counting, "_LARGE", 1)
    monkeypatch.setattr(counting, "count", lambda view: count(view) or counted.set())
    with counting.counting_ahead(host):
        assert counted.wait(60)
    for module in (totals, scoreboard):
        monkeypatch.setattr(module, "afresh", lambda *_: pytest.fail("it was counted again"))
    every = runs(measured)
    assert totals.totals(host.latest()).runs == len(every)
    assert measured.view().standings(every[0].source)
