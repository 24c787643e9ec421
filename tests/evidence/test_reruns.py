import json
import shutil
import sys
from collections import Counter
from pathlib import Path

import pytest

from ledger import BadInput, Declared, Key, Unavailable
from tests.support import DATA, TRACES, as_key, granted, lines_of, run_of, runs, write_lines

SAME_CARD, OTHER_CARD = TRACES / "h100-card-a-pass-2.jsonl", TRACES / "h100-card-b-pass-1.jsonl"


def tally(book, as_of=None):
    words = Counter(word for run in runs(book, as_of) for word in (run.evidence, *run.flags))
    return words["verified"], words["replicated"], words["contested"]


@pytest.fixture
def runner(measured):
    with granted(measured, "runner", "a") as opened:
        yield opened


def test_the_measurements_step_by_step(measured, runner):
    assert tally(measured) == (0, 0, 0)
    runner.rerun(SAME_CARD)
    assert tally(measured) == (14, 0, 2)
    grant = measured.view().size
    with granted(measured, "runner", "b") as other:
        other.rerun(OTHER_CARD)
        assert tally(measured) == (1, 13, 3)
        for run in runs(measured):
            with as_key(measured, Key()) as visitor:
                visitor.attest(run.digest, "could_not_reproduce", "No", measured="1s")
        report = other.rerun(TRACES / "h200-pass-1.jsonl")
    assert (report.appended, {line.outcome for line in report.lines}) == (0, {"unmatched"})
    assert "environment.hardware.product differs" in report.lines[0].note
    assert report.lines[0].run == run_of(measured, "torch_eager", 8)
    assert tally(measured) == (1, 13, 3)
    revoked = measured.revoke("b", "Stolen", compromised_since=grant).entry
    assert tally(measured) == (14, 0, 2)
    assert tally(measured, as_of=revoked) == (1, 13, 3)
    assert measured.audit().ok


def test_a_measurement_counts_once_and_an_ingested_one_never(measured, runner):
    assert runner.rerun(SAME_CARD).appended == 20
    assert runner.rerun(SAME_CARD).appended == 0
    with granted(measured, "runner", "b") as other:
        assert other.rerun(SAME_CARD).appended == 0
        assert {
            line.outcome for line in other.rerun(TRACES / "h100-card-a-pass-1.jsonl").lines
        } == {"refused"}
    assert measured.ingest(SAME_CARD).new == 0


@pytest.mark.parametrize("place", [{"operator": "A "}, {"machine": "a"}])
def test_replication_needs_another_operator_and_machine(measured, runner, place):
    runner.rerun(SAME_CARD)
    with granted(measured, "runner", "b", **place) as other:
        other.rerun(OTHER_CARD)
    assert tally(measured)[1] == 0


@pytest.mark.parametrize(
    ("factor", "verdict"),
    [(1.05, "agrees"), (0.95, "agrees"), (1.0501, "diverges"), (0.9499, "diverges")],
)
def test_the_tolerance_is_inclusive_either_way(measured, runner, factor, verdict):
    run = measured.view().show(run_of(measured, "torch_fused"))
    [line] = runner.rerun_typed(run.digest, gpu="h100", latency=f"{run.value * factor:.4f}ns").lines
    assert (line.verdict, line.matched_by) == (verdict, "typed")


def test_a_runners_word_is_its_latest_by_observation(measured, runner):
    run = run_of(measured, "torch_fused")
    runner.rerun_typed(run, gpu="H100", status="runtime_error", observed_at="2026-02-01")
    runner.rerun_typed(run, gpu="H100", latency="100us", observed_at="2026-01-01")
    assert tally(measured) == (0, 0, 1)
    runner.rerun_typed(run, gpu="H100", latency="100us", observed_at="2999-01-01")
    assert tally(measured) == (1, 0, 0)
    runner.rerun_typed(run, gpu="H100", latency="900us", observed_at="2998-01-01")
    assert tally(measured) == (0, 0, 1)


def test_the_policy_at_the_queried_point_judges(measured, runner):
    runner.rerun(SAME_CARD)
    before = measured.view().size
    measured.set_policy(tolerance=0.5)
    assert (tally(measured), tally(measured, before)) == ((16, 0, 0), (14, 0, 2))
    run = measured.view().show(run_of(measured, "torch_eager", 8))
    measured.set_policy(
        protocols={run.manifest["spec"]["protocolDigest"]: 0}, groups={run.group: 0.2}
    )
    assert measured.view().show(run_of(measured, "torch_eager", 512)).tolerance == 0
    assert measured.view().show(run.digest).evidence == "verified"


def test_show_explains_the_level_and_what_the_next_needs(measured, runner, kledger):
    run = run_of(measured, "torch_fused")
    entry = runner.rerun_typed(run, gpu="H100", latency="100us").lines[0].entry
    shown = kledger("show", run).out
    assert f"typed in) agrees (entry {entry})" in shown
    assert "by another operator on another machine" in shown


def test_changed_source_under_the_same_name_matches_nothing(runner):
    shutil.copytree(DATA / "rmsnorm", "problem")
    path = Path("problem/solutions/torch_fused.json")
    solution = json.loads(path.read_text())
    solution["sources"][0]["content"] += "\n# faster"
    path.write_text(json.dumps(solution))
    lines = runner.rerun(Path("problem/traces", SAME_CARD.name)).lines
    assert {line.title.split()[0] for line in lines if line.outcome == "unmatched"} == {
        "torch_fused"
    }


def test_a_trace_with_no_source_at_hand_says_that_it_matched_by_name(runner):
    lines = runner.rerun(shutil.copy(SAME_CARD, "alone.jsonl")).lines
    assert {(line.outcome, line.matched_by) for line in lines} == {("appended", "name")}


def test_a_wrong_time_zone_is_refused_before_a_file_is_read_or_a_harness_runs(runner, kledger):
    runner.key.save("runner.key")
    for what in ([SAME_CARD], ["--", "touch", "ran"]):
        said = kledger("rerun", "--key", "runner.key", "--timezone", "Mars/X", *what, code=2).err
        assert said.startswith("error: 'Mars/X' is not a time zone")
    assert not Path("ran").exists()


def test_checkout_then_a_harness_that_exits_1(measured, runner, kledger):
    run = run_of(measured, "triton_no_gain")
    assert kledger.json("checkout", run, "work")["missing"] == []
    given = json.loads((DATA / "rmsnorm/solutions/triton_no_gain.json").read_text())
    assert json.loads(Path("work/solution.json").read_text()) == given
    write_lines("printed", lines_of(SAME_CARD)[-1:])
    Path("harness.py").write_text(
        "import sys\nprint('compiling', open('printed').read(), sep='\\n')\nsys.exit(1)"
    )
    runner.key.save("runner.key")
    command = (
        sys.executable,
        "harness.py",
        "work",
        "--solution",
        "work/solution.json",
        "; touch owned",
    )
    [line] = kledger.json("rerun", "--key", "runner.key", "--", *command)["lines"]
    assert (line["run"], line["verdict"], line["matched_by"]) == (run, "fails", "source")
    log = measured.view().entry(line["entry"]).body["files"][-1]
    assert measured._opened.view().blob(log["digest"]).startswith(b"compiling")
    assert not Path("owned").exists()


def test_a_harness_that_hangs_or_prints_nothing(runner):
    with pytest.raises(Unavailable, match=r"stopped after 0\.2 seconds"):
        runner.rerun_command([sys.executable, "-c", "import time; time.sleep(60)"], timeout=0.2)
    with pytest.raises(BadInput, match=r"(?s)printed no trace.*no GPU"):
        runner.rerun_command([sys.executable, "-c", "raise SystemExit('no GPU')"])


def test_a_key_that_is_no_runners_is_told_how_to_become_one(measured, kledger):
    assert (
        "kledger key grant runner.key.pub --role runner" in kledger("rerun", SAME_CARD, code=3).err
    )


def test_the_queue_has_doubtful_and_unverified_records(measured, runner, kledger):
    tasks = kledger.json("queue", "--gpu", "h100")
    assert [(task["why"], task["source"]) for task in tasks] == [(["unverified"], "held")] * 4
    assert tasks[0]["software"]["triton"] == "3.6.0"
    runner.rerun(SAME_CARD)
    measured.dispute(best := run_of(measured, "triton_8_warps"), "other", "Why?")
    assert [(task.run.digest, task.why) for task in measured.view().queue()] == [
        (best, ["disputed"])
    ]
    assert kledger.json("queue", "--gpu", "b200") == []


def test_declared_conditions_are_passed_on_and_unmatched_traces_kept(book):
    declared = Declared(clocks="unlocked", harness_version="8d2237d")
    book.ingest(TRACES / "h100-card-a-pass-1.jsonl", declared=declared)
    options = ["--harness-version=8d2237d", "--clocks=unlocked"]
    assert book.view().checkout(run_of(book, "torch_eager"), "work").declare == options
    with granted(book, "runner", "a") as runner:
        report = runner.rerun_command(["cat", str(SAME_CARD)])
        assert report.lines[0].note.endswith(" ".join(options))
        entry = runner.rerun(report.kept, declared=declared).lines[0].entry
    book.erase(entry, "Its log holds a secret")
    assert book.audit().blobs["erased"] == 1
