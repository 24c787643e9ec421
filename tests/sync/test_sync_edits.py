"""Edits that leave a result's value alone, and what a sync tells a maintainer to do."""

import json
import re
import shlex
from pathlib import Path

import pytest

from ledger import Ledger
from tests.support import runs
from tests.support.sources import flat_row, submission, table, write_config


def edits(source):
    return [{e.field: (e.old, e.new) for e in change.edits} for change in source.changed]


def follow(source, kledger):
    """Runs the commands in a report's notes."""
    commands = re.findall(r"`kledger ([^`]+)`", " ".join(source.notices))
    for command in commands:
        kledger(*shlex.split(command))
    return [command.split()[0] for command in commands]


def ranked(book):
    return [run.value for run in runs(book) if run.rank]


@pytest.fixture
def row(services, sync):
    services.tables["trimul_submissions"] = [flat_row(1)]
    write_config(services.gpumode_source(public=True))
    sync()
    return services.tables["trimul_submissions"][0]


@pytest.fixture
def entrant(services, sync):
    services.submissions = [submission(1)]
    write_config(services.sol_source(submissions=True))
    sync()
    return services.submissions[0]


def rewrite(services, path, **members):
    """Changes one of SOL-ExecBench's responses."""
    body = json.dumps({"data": services._sol(path.split("/"), {}) | members}).encode()
    services.before = lambda request: request.path == f"/sol/{path}" and request.answer(200, body)


@pytest.mark.parametrize(
    ("column", "value", "field", "shown"),
    [
        ("code", "print(22)", "code.sizeBytes", "8 → 9"),
        ("code", None, "code.sizeBytes", "8 → nothing"),
        ("submission_time", "2020-01-01T00:00:00Z", "observedAt", "394Z → 2020-01-01"),
        ("user_name", "other", "credit", "user 1 → other"),
        ("runner", "L4", "hardware.product", "NVIDIA H100 → NVIDIA L4"),
    ],
)
def test_an_edit_is_named_and_captured_once_and_so_is_its_undoing(
    book, row, sync, kledger, column, value, field, shown
):
    original, row[column] = row[column], value
    assert re.search(f"{field}: .*{shown}", kledger("sync", "--dry-run").out)
    with Ledger(".kledger", home="runner") as runner:
        elsewhere = sync(runner, dry_run=True)
    source = sync()
    assert (source.new, source.vanished, source.changed) == ([], [], elsewhere.changed)
    book.publish("site")
    assert any(json.dumps(row).encode() in p.read_bytes() for p in Path("site/blobs").glob("*/*"))
    assert sync().outcome == "unchanged"
    row[column] = original
    assert edits(sync())[0][field] == edits(source)[0][field][::-1]
    assert sync().outcome == "unchanged"


def test_code_that_the_host_cut_short_is_no_edit_and_hides_none(services, row, sync):
    def cut(request):
        rows = [{"row": row | {"code": "pr"}, "truncated_cells": ["code"]}]
        return request.answer(200, json.dumps({"rows": rows, "num_rows_total": 1}).encode())

    services.before = cut
    assert sync().outcome == "unchanged"
    row["submission_time"] = "2020-01-01T00:00:00Z"
    assert [list(each) for each in edits(sync())] == [["observedAt"]]
    services.before = lambda request: False
    assert sync().outcome == "unchanged"


def test_the_figures_beside_a_case_are_watched(services, sync):
    figures = {"spec": "n: 8", "runs": "10", "mean": "900", "std": "7", "best": "800"}
    log = {f"benchmark.0.{name}": value for name, value in figures.items()}
    row = {
        "submission_id": 1,
        "leaderboard_id": 7,
        "submission_time": "2026-04-07T01:45:33Z",
        "run_mode": "leaderboard",
        "run_passed": True,
        "run_score": 0.5,
        "run_system_info": {"gpu": "MI300"},
        "run_result": log,
    }
    listing = {"id": 7, "name": "scale", "gpu_types": ["MI300"], "deadline": None}
    services.tables = {"leaderboards": [listing], "amd_successful_submissions": [row]}
    write_config(services.gpumode_source(boards={"amd_successful_submissions": ["scale"]}))
    assert len(sync().new) == 1
    row["run_score"] = 0.25
    assert edits(sync()) == [{"sourceNative.metrics.leaderboard_score_s": (0.5, 0.25)}]
    log |= {"benchmark.0.runs": "3", "benchmark.0.std": "1", "benchmark.0.best": "5"}
    assert set(edits(sync())[0].values()) == {(10, 3), (7, 1), (800, 5)}


def test_a_board_may_change_its_ranks_and_times_but_not_its_names(services, sync):
    services.submissions = [submission(1), submission(2)]
    write_config(services.sol_source())
    sync()
    later = {"submitted_at": "2026-09-01T10:00:00"}
    services.submissions = [each | later for each in services.submissions[::-1]]
    assert sync().outcome == "unchanged"
    services.submissions[0]["username"] = "other"
    assert edits(sync()) == [{"credit": ("user 2", "other")}]
    assert sync().outcome == "unchanged"


def test_a_disqualification_that_is_lifted_and_imposed_again(book, entrant, sync, kledger):
    entrant["is_disqualified"] = True
    sync()
    for is_disqualified, command, values in ((False, "reinstate", [50_000]), (True, "retract", [])):
        entrant["is_disqualified"] = is_disqualified
        source = sync()
        [change] = source.changed
        assert (change.new.status == "disqualified") == is_disqualified
        assert (change.old.status == "disqualified") != is_disqualified
        assert follow(source, kledger) == [command]
        assert (sync().outcome, ranked(book)) == ("unchanged", values)


def test_the_commands_for_a_value_that_goes_back_repair_the_ranking(book, row, sync, kledger):
    for score, is_back in ((0.0005, False), (0.0002, False), (0.001, True), (0.0005, True)):
        row["score"] = score
        assert follow(sync(), kledger) == (["reinstate", "supersede"] if is_back else [])
        assert (sync().outcome, ranked(book)) == ("unchanged", [score])
    row["score"] = 0.003
    assert (follow(sync(), kledger), ranked(book)) == (["supersede"], [0.003])


def test_a_changed_bound_is_named(services, entrant, sync, kledger):
    rewrite(services, "kernels/1", workloads=[{"axes": {"n": 8}, "sol_ms": 0.02}])
    out = kledger("sync").out
    assert "0 new, 1 changed" in out
    assert "bound 10.0 µs → 20.0 µs" in out
    services.before = lambda request: False
    assert [(each.old_ns, each.new_ns) for each in sync().changed_bounds] == [(20_000, 10_000)]
    assert sync().changed_bounds == []


@pytest.mark.parametrize("latency", [0.05, 0.07])
def test_a_kernel_with_other_workloads_is_a_changed_problem(services, entrant, sync, latency):
    rewrite(services, "kernels/1", workloads=[{"axes": {"n": 4}}])
    entrant["latency_ms"] = latency
    source = sync()
    assert (len(source.changed), source.new, source.vanished) == (1, [], [])
    assert "the source changed the problem 001_scale" in source.notices[-1]
    assert sync().outcome == "unchanged"


def test_a_row_that_changed_in_a_partial_sync_does_not_vanish_later(services, sync):
    write_config(services.file_source(skip_invalid=True))
    for value in (1, 2, 1, 3):
        services.files["lab.csv"] = table(("a", value), ("bad", 1, 99))
        source = sync()
        assert (len(source.changed + source.new), source.returned) == (1, [])
    services.files["lab.csv"] = table(("a", 3))
    assert sync().vanished == []


def test_a_value_with_no_id_that_goes_back_gets_its_command(book, services, sync, kledger):
    write_config(services.file_source())
    for value in (2, 1, 2):
        services.files["lab.csv"] = table(("a", value))
        source = sync()
    assert (follow(source, kledger), ranked(book)) == (["supersede"], [2000])
