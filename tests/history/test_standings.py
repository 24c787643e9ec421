import random
from collections import Counter
from contextlib import suppress

import pytest

from ledger import BadInput, Declared, NotAllowed, NotFound
from ledger.manifests.identity import manifest_digest
from projections.model import scoreboard
from projections.queries.totals import afresh as totals_afresh
from projections.queries.totals import totals
from tests.history.test_ranking import interval
from tests.support import granted, run_document, write_lines
from tests.support.histories import ENVIRONMENT, PROTOCOL
from tests.support.standings import figures_of, naive_standings


def entry(entrant, value, *, score=None, **more):
    if score is not None:
        more["sourceNative"] = {"source": "board", "metrics": {"sol_score": score}}
    document = run_document(value, environmentDigest=ENVIRONMENT[0], **more)
    return {"run": document, "project": entrant}


def enter(book, *entries, source="board"):
    book.ingest(write_lines("runs.jsonl", entries), declared=Declared(source=source))
    return [manifest_digest(each["run"]) for each in entries]


def register(book, *manifests):
    book.ingest(write_lines("manifests.jsonl", [document for _, document in manifests]))


def table(view, *figures, source="board", **filters):
    found = view.standings(source, **filters)
    return {row.entrant: tuple(getattr(row, name) for name in figures) for row in found}


def test_only_a_first_place_against_another_entrant_is_a_win(book):
    enter(book, entry("alone", 5, workload=1), entry("alone", 6, workload=1))
    enter(book, entry("ada", 5, workload=2), entry("ada", 6, workload=2))
    enter(book, entry("bob", 7, workload=2), entry("bob", 7, workload=3))
    enter(book, entry("failed", 1, workload=3, status="incorrect_numerical"))
    assert table(book.view(), "place", "entered", "rivalled", "wins") == {
        "ada": (1, 1, 1, 1),
        "bob": (None, 2, 1, 0),
        "alone": (None, 1, 0, 0),
    }
    covered = book.view().standings("board")[0].coverage
    assert (covered.groups, covered.rivalled, covered.score) == (3, 1, None)


def test_a_tie_is_a_win_for_each_and_equal_wins_share_a_place(book):
    spans = {"ada": (10, 8, 12), "bob": (11, 9, 13), "cy": (20, 19, 21)}
    enter(book, *({"run": interval(*span), "project": name} for name, span in spans.items()))
    assert table(book.view(), "place", "wins", "tied_wins") == {
        "ada": (1, 1, 1),
        "bob": (1, 1, 1),
        "cy": (None, 0, 0),
    }


def test_the_mean_score_takes_the_best_run_of_each_group_once(book):
    enter(book, entry("ada", 9, score=0.1), entry("ada", 5, score=0.9))
    enter(book, entry("ada", 5, score=0.5, workload=2), entry("ada", 5, workload=3))
    enter(book, entry("ada", 5, score=1e300, workload=4))
    assert table(book.view(), "mean_score", "scored", "entered") == {"ada": (0.7, 2, 4)}


def test_a_run_with_no_project_or_solution_stands_under_its_title(book):
    enter(book, {"run": entry("", 5, title="Nameless")["run"]}, entry("bob", 7))
    assert table(book.view(), "wins") == {"Nameless": (1,), "bob": (0,)}


def test_another_source_is_a_rival_and_a_run_of_both_counts_in_each(book):
    enter(book, entry("ada", 5), entry("cy", 5, workload=2))
    enter(book, entry("bob", 4), entry("bob", 9, workload=2), source="vendor")
    assert table(book.view(), "rivalled", "wins") == {"cy": (1, 1), "ada": (1, 0)}
    enter(book, entry("bob", 4))
    assert table(book.view(), "entered", "wins") == {"bob": (1, 1), "cy": (1, 1), "ada": (1, 0)}
    assert table(book.view(), "entered", "wins", source="vendor") == {"bob": (2, 1)}


def test_corrections_change_the_present_and_leave_earlier_points(book):
    _, bob = enter(book, entry("ada", 5, day=9), entry("bob", 7))
    with granted(book, "importer", "thief") as thief:
        since = book.view().size
        enter(thief, entry("mallory", 1, day=9))
    stolen = book.view().size
    book.revoke("thief", "Stolen", compromised_since=since)
    voided = book.view().size
    book.retract(bob, "Wrong")
    assert table(book.view(), "entered", "wins") == {"ada": (1, 0)}
    assert table(book.view(voided), "wins") == {"ada": (1,), "bob": (0,)}
    assert table(book.view(stolen), "wins") == {"mallory": (1,), "ada": (0,), "bob": (0,)}
    assert table(book.view(voided, observed_before="2026-01-05"), "wins") == {"bob": (0,)}


def test_verified_and_flagged_wins_follow_the_readers_trust(book):
    register(book, ENVIRONMENT)
    ada, _ = enter(book, entry("ada", 1000), entry("bob", 2000))
    with granted(book, "runner", "lab") as lab:
        lab.rerun_typed(ada, gpu="H100", latency="1010ns")
    figures = ("wins", "verified_wins", "flagged_wins")
    assert table(book.view(), *figures)["ada"] == (1, 1, 0)
    assert table(book.view(trust={"typed": False}), *figures)["ada"] == (1, 0, 0)
    assert table(book.view(trust={"tolerance": "0.1%"}), *figures)["ada"] == (1, 0, 1)


def test_a_gpu_or_protocol_narrows_the_groups(book):
    register(book, ENVIRONMENT, PROTOCOL)
    enter(book, entry("ada", 5, protocolDigest=PROTOCOL[0]), entry("bob", 5))
    enter(book, {"run": run_document(5), "project": "nowhere"})
    assert set(table(book.view(), gpu="h100")) == {"ada", "bob"}
    assert set(table(book.view(), gpu="h10")) == set()
    for name in ("EXAMP", PROTOCOL[0][7:15]):
        [ada] = book.view().standings("board", protocol=name)
        assert (ada.entrant, ada.coverage.groups) == ("ada", 1)


def test_a_source_with_no_run_at_an_earlier_point_is_not_called_empty_today(book):
    enter(book, entry("ada", 10))
    with pytest.raises(NotFound, match="at tree size 1"):
        book.view(1).standings("board")
    with pytest.raises(NotFound, match="among those observed by then"):
        book.view(observed_before="2001-01-01").standings("board")


def test_a_source_is_named_by_slug_or_in_print(story, kledger):
    asked = ("standings", "--ledger", story.location, "--source")
    [row] = kledger.json(*asked, "nvidia sol-execbench")
    assert [row] == kledger.json(*asked, "sol-execbench")
    printed = kledger(*asked, "sol-execbench").out
    assert "Counted over 1 group with a ranked run" in printed
    assert "First places in groups with a rival" in printed
    assert "sol-execbench (NVIDIA SOL-ExecBench)" in kledger(*asked, "sol", code=2).err
    assert "source is empty" in kledger(*asked, " ", code=2).err


def eventful(book, chance):
    """Every kind of entry that can change standings, in any order, on a few crowded groups."""
    entries = [
        entry(
            chance.choice(["ada", "bob", "cy"]),
            1000 * chance.randint(1, 4),
            score=chance.random(),
            day=n + 1,
            workload=n % 4,
        )
        for n in range(14)
    ]
    digests = enter(book, *entries[:10]) + [manifest_digest(each["run"]) for each in entries[10:]]
    spec = entries[0]["run"]["spec"]
    bound = {"source": "board", "workload": spec["workloadDigest"], "gpu": "H100"}
    with granted(book, "runner", "lab") as lab, granted(book, "importer", "thief") as thief:

        def rerun(n):
            value = entries[n]["run"]["spec"]["timing"]["latencyNs"]["median"]
            lab.rerun_typed(digests[n], gpu="H100", latency=f"{value + chance.randint(1, 70)}ns")

        def close(_):
            for dispute in book.view().disputes()[:1]:
                book.resolve(dispute.entry, "rejected", "Why")

        often = [
            lambda n: enter(book, entries[n], source=chance.choice(["board", "vendor"])),
            lambda n: enter(thief, entries[10 + n % 4]),
            lambda n: enter(book, entries[n] | {"supersedes": digests[n - 1]}),
            lambda n: book.retract(digests[n], "Why"),
            lambda n: book.reinstate(digests[n], "Why"),
            lambda n: book.dispute(digests[n], "other", "Why"),
            close,
            *[rerun] * 3,
        ]
        once = {
            6: lambda: register(book, ENVIRONMENT),
            18: lambda: book.ingest(
                write_lines("b.json", [{"bounds": [bound | {"latencyNs": 9000}]}])
            ),
            26: lambda: book.set_policy(tolerance=0.001),
            30: lambda: book.bar(spec["protocolDigest"], "Why", until="2026-01-04"),
            34: lambda: book.bar(spec["protocolDigest"], "Why", lift=True),
            40: lambda: book.revoke("thief", "Stolen", compromised_since=4),
        }
        for step in range(48):
            if step in once:
                once[step]()
                continue
            with suppress(BadInput, NotAllowed):
                chance.choice(often)(chance.randrange(14))


@pytest.mark.parametrize("seed", range(3))
def test_what_is_carried_from_entry_to_entry_is_what_a_fresh_count_gives(book, monkeypatch, seed):
    eventful(book, random.Random(seed))
    afresh, counted = scoreboard.afresh, []
    monkeypatch.setattr(scoreboard, "afresh", lambda *args: counted.append(1) or afresh(*args))
    sizes = range(1, book.view().size + 1)
    for size in sizes:
        view = book.view(size)
        runs = list(view.runs())
        sources = {r.digest: {row.source for row in view._view.ingests_of(r.digest)} for r in runs}
        expected = naive_standings(runs, lambda run, of=sources: "board" in of[run.digest])
        found = []
        with suppress(NotFound):
            found = view.standings("board")
        assert figures_of(found) == expected, size

        records = scoreboard.scoreboard(view._view, "board").records
        assert {(name, held.run) for name in records for held in records[name]} == {
            (record.project, record.run)
            for record in view.records()
            if "board" in sources[record.run]
        }
        status, by_source = view.status(), Counter(s for of in sources.values() for s in of)
        assert totals(view._view) == (status.runs, status.groups, status.reruns, by_source)
        assert totals_afresh(view._view) == totals(view._view)
    assert len(counted) < len(sizes) / 3
