"""Which kernel is fastest: the choice in a group, the nearest sizes, and earlier points."""

import shlex
from pathlib import Path

import pytest

from ledger import Filters, Ledger
from ledger.manifests.kinds import make_manifest
from projections.queries.best import answer, nearest
from tests.support import ORIGIN, TRACES, granted, run_document, run_of, runs, write_lines
from tests.support.sized import add_table

pytestmark = pytest.mark.xdist_group("best")


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    """`small` is faster up to M=64, and `large` beyond. The other harness measured other sizes."""
    folder = tmp_path_factory.mktemp("grid")
    with Ledger.create(folder / "ledger", origin=ORIGIN) as book:
        sizes = [(m, n) for m in (16, 64, 256, 1024) for n in (512, 2048)]
        rows = [("scan", "small", m, n, m) for m, n in sizes]
        rows += [("scan", "large", m, n, 100) for m, n in sizes]
        add_table(book, folder / "a.csv", rows)
        others = [("scan", "other", m, 512, 1) for m in (64, 90)]
        add_table(book, folder / "b.csv", others, harness="second")
        yield book


def best(book, words=None, as_of=None, **filters):
    return book.view(as_of).best(Filters(words=words, **filters))


def location_of(book):
    return book._opened.location._given


def brief(groups):
    return sorted((g.chosen.run.solution, g.axes["m"], g.axes["n"]) for g in groups)


def test_each_protocol_has_its_own_best_and_the_answer_says_why(grid, kledger):
    found = best(grid, "scan M=64 N=512")
    assert brief(found.exact) == [("other", 64, 512), ("small", 64, 512)]
    assert (found.nearest, found.differ_in) == ([], ["protocol"])
    printed = kledger("best", "scan", "M=64", "N=512", "--ledger", location_of(grid)).out
    assert "These groups differ in protocol." in printed


@pytest.mark.parametrize("size", ["M=100 N=512", "100x512"])
def test_an_unmeasured_size_gives_its_neighbours_under_each_protocol(grid, size):
    found = best(grid, f"scan {size}")
    assert found.exact == []
    assert brief(found.nearest) == [("large", 256, 512), ("other", 90, 512), ("small", 64, 512)]
    assert sorted((g.near.measured, g.near.side, g.near.is_last) for g in found.nearest) == [
        (64, "below", False),
        (90, "below", True),
        (256, "above", False),
    ]
    assert {g.chosen.run.value for g in found.nearest} == {1_000, 64_000, 100_000}


def test_a_size_beyond_either_end_gives_that_end_and_says_so(grid, kledger):
    assert brief(best(grid, "M=1 N=2048").nearest) == [("small", 16, 2048)]
    assert brief(best(grid, "M=9,999 N=2048").nearest) == [("large", 1024, 2048)]
    printed = kledger("best", "M=9999", "N=2048", "--ledger", location_of(grid)).out
    assert "Nothing is interpolated" in printed
    assert "m=1024 is the nearest size below 9,999. None above it" in printed


def test_two_unmeasured_axes_give_no_case_but_the_sizes_to_try(grid):
    found = best(grid, "scan M=100 N=4000")
    assert found.exact == found.nearest == []
    assert [tuple(dict(size).values()) for size in found.unmeasured] == [
        ("m", 100, 90, 256),
        ("n", 4000, 2048, None),
    ]


def test_the_nearest_size_is_one_with_a_run_that_the_query_allows(book):
    add_table(
        book, "a.csv", [("scan", by, m, 8, m) for by, m in (("a", 1), ("b", 2), ("a", 3), ("a", 9))]
    )
    [third] = best(book, "M=3").exact
    book.retract(third.best, "Wrong")
    assert brief(best(book, "M=5").nearest) == [("a", 9, 8), ("b", 2, 8)]
    assert brief(best(book, "M=5", entrant="a").nearest) == [("a", 1, 8), ("a", 9, 8)]
    assert best(book, "M=3").outcome == "unranked"


def test_a_query_too_broad_to_look_for_the_nearest_says_so(grid, monkeypatch):
    monkeypatch.setattr(nearest, "MOST_GROUPS", 5)
    assert best(grid, "M=100").too_broad_for_nearest
    assert best(grid, "M=100 N=2048").too_broad_for_nearest is False


@pytest.mark.parametrize(("words", "part"), [("scan", "exact"), ("M=100", "nearest")])
def test_pages_give_every_group_once_across_blocks(grid, monkeypatch, words, part):
    whole = {group.group for group in getattr(best(grid, words), part)}
    monkeypatch.setattr(answer, "BLOCK", 4)
    paged, offset = [], 0
    while offset is not None:
        page = grid.view().best(Filters(words=words), limit=3, offset=offset)
        paged += [group.group for group in getattr(page, part)]
        offset = page.next_offset
    assert len(paged) == len(whole) > 3
    assert set(paged) == whole


def test_a_broad_query_goes_up_by_size_and_says_what_would_narrow_it(grid, kledger):
    found = best(grid, "scan N=2048")
    assert [group.axes["m"] for group in found.exact] == [16, 64, 256, 1024]
    printed = kledger("best", "scan", "--limit", 3, "--ledger", location_of(grid)).err
    assert "Up to 7 more groups" in printed
    assert "--axis m=16, or 64, 90, 256, 1024" in printed


def test_an_empty_answer_names_the_term_that_emptied_it(grid):
    found = best(grid, "scan M=64", gpu="b200")
    assert (found.outcome, found.exact, found.nearest) == ("no_match", [], [])
    assert [each.term.value for each in found.query.emptied_by] == ["b200"]


def test_where_more_is_better_the_best_is_the_highest(book):
    add_table(book, "a.csv", [("scan", "low", 1, 1, 200), ("scan", "high", 1, 1, 800)], unit="GB/s")
    [group] = best(book, entrant="low").exact
    assert group.higher_is_better
    assert (group.fastest.run.solution, group.chosen.run.solution) == ("high", "low")
    assert group.chosen.gap == -0.75


def test_in_a_tie_of_intervals_the_best_is_the_least_value(book):
    def timed(value, day):
        latency = {"median": value, "confidence95": [90, 120]}
        return run_document(0, day=day, timing={"primaryStatistic": "median", "latencyNs": latency})

    book.ingest(write_lines("runs.jsonl", [timed(100, 1), timed(110, 2)]))
    assert [(run.value, run.rank) for run in runs(book)] == [(110, 1), (100, 1)]
    assert best(book).exact[0].chosen.run.value == 100


def test_no_run_that_fell_is_best_but_each_was_until_then(book):
    documents = [run_document(value, day=value) for value in (2, 3, 4, 5)]
    documents.append(run_document(1, status="incorrect_numerical"))
    book.ingest(write_lines("runs.jsonl", documents))
    digest = {run.value: run.digest for run in runs(book)}
    sizes = [book.view().size]
    for correct in (
        lambda: book.retract(digest[2], "Wrong"),
        lambda: book.supersede(digest[3], by=digest[5], reason="Replaced"),
        lambda: book.bar("a" * 64, "Exploited", until="2026-01-05"),
    ):
        correct()
        sizes.append(book.view().size)
    assert [best(book, as_of=size).exact[0].best for size in sizes] == [
        digest[value] for value in (2, 3, 4, 5)
    ]
    assert book.view(observed_before="2026-01-05").best().outcome == "unranked"


def test_the_fastest_verified_and_flags_follow_history_and_trust(measured, kledger):
    fastest, slower = run_of(measured, "triton_8_warps"), run_of(measured, "torch_fused")
    before = measured.view().size
    with granted(measured, "runner", "a") as runner:
        value = measured.view().show(slower).value
        runner.rerun_typed(slower, gpu="H100", latency=f"{value + 1}ns")
    measured.dispute(fastest, "incorrect_result", "It skips rows")

    [group] = best(measured, "rows=32768").exact
    assert (group.best, group.verified.run.digest) == (fastest, slower)
    assert group.verified.gap == value / group.fastest.run.value - 1
    assert group.unflagged.run.rank == 2
    assert "triton_8_warps · reported · disputed" in kledger("best", "rows=32768").out
    assert best(measured, "rows=32768", min_level="verified").exact[0].best == slower

    asked = Filters(words="rows=32768", min_level="verified")
    for view in (measured.view(before), measured.view(trust={"typed": False})):
        found = view.best(asked)
        assert (found.outcome, found.exact) == ("ruled_out", [])
    printed = kledger("best", "rows=32768", "--min-level", "replicated").out
    assert "none of them is replicated or better" in printed


def test_passes_are_counted_and_the_checkout_command_works(book, kledger):
    for number in (1, 2):
        book.ingest(TRACES / f"h100-card-a-pass-{number}.jsonl", public=True)
    [group] = best(book, "32768x2048").exact
    same = [r.value for r in runs(book, group=group.group, entrant=group.chosen.run.solution)]
    passes = group.chosen.passes
    assert (passes.count, passes.low, passes.high) == (2, min(same), max(same))
    kledger(*shlex.split(group.chosen.code.checkout)[1:])
    assert group.chosen.run.solution in Path("work/solution.json").read_text()


def test_code_that_is_not_public_has_no_command_and_says_why(measured, kledger):
    code = best(measured, "rows=32768").exact[0].chosen.code
    assert (code.held, code.checkout, code.download) == ("private", None, None)
    assert "has not made it public" in kledger("best", "rows=32768").out


def test_a_licence_or_a_source_narrows_which_run_is_best(book):
    def implementation(name, revision, licensing):
        spec = {
            "projectRevision": revision,
            "operation": {"specDigest": "sha256:" + "b" * 64},
            "callable": {"language": "cuda"},
            "support": {"hardwareArchitectures": [], "dtypes": []},
            "licensing": licensing,
        }
        return make_manifest("ImplementationRevision", name, spec)

    named = {"repository": "https://example.org/code"}
    kinds = [
        implementation("closed", {}, {}),
        implementation("lost", {}, {"declared": "MIT"}),
        implementation("unlicensed", named, {}),
        implementation("open", named, {"declared": "MIT"}),
    ]
    documents = [run_document(n, implementationDigest=m.digest) for n, m in enumerate(kinds, 1)]
    book.ingest(write_lines("runs.jsonl", [each.document for each in kinds] + documents))

    def chosen(**filters):
        return best(book, **filters).exact[0].chosen.run.value

    assert [chosen(), chosen(license="mit"), chosen(with_source=True)] == [1, 2, 3]
    assert chosen(license="mit", with_source=True) == 4
    licensed = best(book).exact[0].licensed
    assert (licensed.gap, licensed.code.repository) == (3, named["repository"])
    assert [term.value for term in best(book, license="gpl").unmet] == ["gpl"]


def test_the_command_adds_no_limit_to_kernel_runs_that_python_lacks(grid, kledger):
    found = kledger.json("best", "--gpu", "h100", "--ledger", location_of(grid))
    assert found["query"] == best(grid, gpu="h100").query.model_dump()


def test_a_size_that_only_others_measured_is_not_called_unmeasured(grid, kledger):
    asked = "best", "M=256", "N=512", "--entrant", "other", "--ledger", location_of(grid)
    assert "No run that meets the other terms has that size." in kledger(*asked).out
