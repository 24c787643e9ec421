"""SOL-ExecBench and GPU MODE's dataset, as their mocks page them."""

import json

import pytest

from ledger import Ledger
from tests.support import runs
from tests.support.sources import flat_row, submission, write_config


def ids(some):
    return sorted(int(run.external_id.removeprefix("submission/")) for run in some)


def assert_audits(book):
    report = book.audit(sources=True)
    assert (report.findings, report.sources.unchecked) == ([], 0)
    assert report.sources.matched == len(runs(book))


@pytest.fixture
def sol(services, sync):
    services.longest_list = 3
    services.submissions = [submission(n) for n in range(1, 8)]
    write_config(services.sol_source(submissions=True, public=True))
    assert ids(sync().new) == [1, 2, 3, 4, 5, 6, 7]
    return services


def test_noise_appends_nothing_even_from_a_host_with_no_cache(book, sol, sync):
    sol.extra = {"generated_at": "later"}
    sol.submissions = [s | {"finished_at": "2026-08-02T00:00:00"} for s in sol.submissions[::-1]]
    assert sync().outcome == "unchanged"
    for kept in (book._opened.cache / "sync/sol").iterdir():
        kept.unlink()
    assert sync().outcome == "unchanged"


def test_edits_disqualifications_removals_and_returns(book, sol, sync):
    del sol.submissions[6]
    sol.submissions[0]["latency_ms"] = 0.04
    sol.submissions[1] |= {"is_disqualified": True, "disqualification_reason": "Cached"}
    source = sync()
    changes = [(c.new.external_id, c.old.value, c.new.value, c.new.status) for c in source.changed]
    assert changes == [
        ("submission/1", 50_000, 40_000, "passed"),
        ("submission/2", 50_000, 50_000, "disqualified"),
    ]
    assert (ids(source.vanished), source.new) == ([7], [])
    assert sync().outcome == "unchanged"
    sol.submissions.append(submission(7, 0.07))
    source = sync()
    assert (ids(source.returned), source.changed[0].new.value, source.new) == ([7], 70_000, [])
    assert sync().outcome == "unchanged"
    assert_audits(book)


def test_a_value_that_goes_back_is_reported_though_the_ledger_keeps_its_order(sol, sync):
    sol.submissions[0]["latency_ms"] = 0.04
    sync()
    sol.submissions[0]["latency_ms"] = 0.05
    source = sync()
    assert [(c.old.value, c.new.value) for c in source.changed] == [(40_000, 50_000)]
    assert "the ledger has it as superseded" in source.notices[-1]


def test_only_a_kernel_that_was_asked_for_can_vanish(book, services, sync):
    services.kernels, services.submissions = [1, 2], [submission(1), submission(2, kernel=2)]
    write_config(services.sol_source())
    assert ids(sync().new) == [1, 2]
    services.kernels = [1]
    write_config(services.sol_source(kernels=[1]))
    assert sync().vanished == []
    write_config(services.sol_source())
    assert ids(sync().vanished) == [2]
    assert not any("/submissions" in request.path for request in services.requests)


def test_a_run_that_is_still_in_the_list_has_not_vanished_from_the_site(services, sync):
    services.submissions = [submission(1)]
    write_config(services.sol_source(submissions=True))
    pending = json.dumps({"data": {"submissions": [], "total": 0}}).encode()
    services.before = lambda r: "/submissions" in r.path and r.answer(200, pending)
    sync()
    services.before = lambda request: False
    assert len(sync().new) == 1  # the final report, after the board's provisional one
    outdone = json.dumps({"data": {"rankings": []}}).encode()
    services.before = lambda r: "/leaderboard" in r.path and r.answer(200, outdone)
    assert sync().outcome == "unchanged"


def test_a_missing_board_is_not_an_empty_one(services, sync):
    services.submissions = [submission(1)]
    write_config(services.sol_source())
    sync()
    services.before = lambda request: "leaderboard" in request.path and request.answer(404)
    source = sync()
    assert (source.vanished, source.partial) == (
        [],
        ["kernel 1: it has no board for B200 and stack v1.1"],
    )
    bare = b'{"data": {"kernels": [{"id": 1}]}}'
    services.before = lambda request: request.path == "/sol/kernels" and request.answer(200, bare)
    source = sync()
    assert (source.vanished, "names no GPU" in source.partial[0]) == ([], True)


@pytest.mark.parametrize("body", [b'{"data": {"rankings": [', b'{"error": "busy"}', b"[]"])
def test_a_last_response_that_is_broken_keeps_all_the_others_out(book, sol, body):
    sol.submissions.append(submission(8))
    sol.before = lambda request: "leaderboard" in request.path and request.answer(200, body)
    size, [source] = book.view().size, book.sync().sources
    assert (source.error.startswith("board-1-B200-v1.1.json"), source.exit_code) == (True, 4)
    assert book.view().size == size


def test_the_real_responses_of_sol_execbench(book, services, sync, shared):
    """The saved list has 2 of its 50 rows, and is served whatever the offset."""
    folder = shared / "public/sol-api"
    files = {"kernels": "kernels", "kernels/4": "kernel-4", "submissions": "submissions"}
    services.files = {
        f"api/{path}": (folder / f"kernelindex-{name}.json").read_bytes()
        for path, name in files.items()
    }
    write_config(services.sol_source(url=f"{services.url}/api/", submissions=True))
    source = sync()
    assert (len(source.new), len(source.partial)) == (2, 1)


# GPU MODE


@pytest.fixture
def rows(services, sync):
    """Eight rows, which come three to a page, since the host cuts the cells of longer ones."""
    services.tables["trimul_submissions"] = [flat_row(n) for n in range(1, 9)]
    services.rows_that_fit = 3
    write_config(services.gpumode_source(public=True))
    source = sync()
    assert (ids(source.new), source.partial) == ([*range(1, 9)], [])
    return services.tables["trimul_submissions"]


def test_a_board_is_paged_to_its_end(book, services, sync):
    rows = [flat_row(n) for n in range(1, 121)]
    services.tables["trimul_submissions"] = rows
    write_config(services.gpumode_source(public=True))
    source = sync()
    assert (len(source.new), source.responses, source.partial) == (120, 2, [])
    del rows[110]
    rows[0]["score"] = 5.0
    source = sync()
    assert [(c.old.value, c.new.value) for c in source.changed] == [(0.001, 5.0)]
    assert (ids(source.vanished), source.new) == ([111], [])
    assert sync().outcome == "unchanged"
    assert_audits(book)


def test_rows_that_shift_between_pages_have_not_vanished(services, rows, sync):
    """One row goes and one comes, so the total is right and no row comes twice."""

    def shift(request):
        if "offset=2" in request.path and rows[0]["submission_id"] == 1:
            rows[:] = [*rows[1:], flat_row(9)]
        if "offset=4" in request.path and rows[0]["submission_id"] == 2:
            rows[:] = [*rows[2:], flat_row(10), flat_row(11)]

    services.before = shift
    source = sync()
    assert (source.vanished, "rows moved" in source.partial[0]) == ([], True)
    assert ids(sync().vanished) == [1, 2, 3]


@pytest.mark.parametrize(
    ("extra", "why"),
    [
        ({"partial": True}, "searched only the start"),
        ({"num_rows_total": 8}, "7 different rows of a total of 8"),
        ({"num_rows_total": None}, "no total"),
    ],
)
def test_a_partial_listing_makes_nothing_vanish(services, rows, sync, extra, why):
    rows.pop()
    services.extra = extra
    source = sync()
    assert (source.vanished, source.appended, why in source.partial[0]) == ([], 0, True)
    services.extra = {}
    assert ids(sync().vanished) == [8]


def test_a_page_that_is_too_large_is_asked_for_in_quarters(services, sync, monkeypatch):
    monkeypatch.setattr("ledger.jobs.sync.gpumode._PAGE_BYTES", 10_000)
    services.tables["trimul_submissions"] = [flat_row(n) for n in range(1, 41)]
    write_config(services.gpumode_source())
    assert len(sync().new) == 40
    assert [r.path.rpartition("=")[2] for r in services.requests] == ["100", "25", "25"]


def test_a_host_with_no_state_finds_the_same(book, rows, sync):
    rows[:2] = [flat_row(1, 0.5), flat_row(20)]
    with Ledger(".kledger", home="runner") as runner:
        assert sync(runner, dry_run=True) == sync()


def test_the_real_rows_of_a_board_with_cases(book, services, sync, shared):
    def saved(name):
        page = json.loads((shared / f"public/gpumode/kernelindex-{name}.json").read_text())
        return [each["row"] for each in page["rows"]]

    table = "amd_successful_submissions"
    services.tables = {"leaderboards": saved("leaderboards"), table: saved("fp8-mm-top")}
    write_config(services.gpumode_source(boards={table: ["amd-fp8-mm"]}, public=True))
    new = sync().new
    assert (len(new), all("amd-fp8-mm" in run.title for run in new)) == (6, True)
    assert sync().outcome == "unchanged"
    services.tables[table].pop()
    assert ids(sync().vanished) == [30786] * 3
    assert_audits(book)
    write_config(services.gpumode_source(boards={table: ["no-such"]}))
    assert "have no 'no-such'" in book.sync().sources[0].error
