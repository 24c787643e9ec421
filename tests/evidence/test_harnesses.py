"""Checking a run out for each harness, running it, and failures that are the runner's own."""

import json
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

from ledger import BadInput, Declared, Outbox
from ledger.manifests.identity import Manifest
from ledger.sources.axes import Axes
from tests.support import ROOT, TRACES, granted, runs, write_lines
from tests.support.problems import CLAIM, DEFINITION, SOLUTION, measured_again, problem, write_json

STAND_IN = [sys.executable, str(ROOT / "tests/support/stand_in_harness.py")]
SOL = [*STAND_IN, "sol"]
FLASHINFER = Declared(harness="flashinfer-bench")
UNLOCKED = "Clocks locked: no\nlock_clocks=True but GPU clocks are not locked on this server"
NO_INPUTS = "Failed to load safetensors: No such file or directory: /data/x.safetensors"


@pytest.fixture
def runner(book):
    write_json("evaluation.json", CLAIM["evaluation"])
    with granted(book, "runner", "a") as opened:
        yield opened


def checked_out(book, line=CLAIM, declared=None, **changes):
    book.ingest(problem("claim", line, **changes), declared=declared)
    return book.view().checkout(runs(book)[0].digest, "work")


def failed(status, log, second=1):
    return measured_again(second=second, status=status, log=log, performance=None)


def test_the_folders_own_solution_is_the_one_that_ran(book, runner):
    checked_out(book)
    write_json("solution.json", SOLUTION)  # the right code, which the harness does not read
    [line] = runner.rerun_command([*SOL, "work", "--json"]).lines
    assert (line.matched_by, line.verdict) == ("source", "agrees")
    write_json("work/solution.json", SOLUTION | {"sources": [{"path": "kernel.py"}]})
    Path("work/kernel.py").write_text("other code")
    assert runner.rerun_command([*SOL, "work", "--json"]).lines[0].outcome == "unmatched"
    [line] = runner.rerun_command([*SOL, "work", "--json", "--solution=solution.json"]).lines
    assert line.matched_by == "source"


@pytest.mark.parametrize("options", [["-o", "out.jsonl"], ["--output=out.jsonl", "--json"]])
def test_traces_that_go_to_a_file_are_recorded_once(book, runner, options):
    checked_out(book)
    assert [line.outcome for line in runner.rerun_command([*SOL, "work", *options]).lines] == [
        "appended"
    ]


def test_flashinfer_loads_the_checkout_and_only_its_new_traces_count(book, runner):
    old_workload = {key: CLAIM["workload"][key] for key in ("axes", "inputs")}
    found = checked_out(book, CLAIM | {"workload": old_workload}, FLASHINFER)
    assert found.command == ["flashinfer-bench", "run", "--local", "work"]
    command = [*STAND_IN, *found.command[1:]]
    for _ in range(2):
        [line] = runner.rerun_command(command, declared=FLASHINFER).lines
        assert (line.outcome, line.matched_by, line.verdict) == ("appended", "source", "agrees")
    with pytest.raises(BadInput, match="added none under traces/"):
        runner.rerun_command([*command, "--no-save-results"])
    write_json("work/solutions/mine.json", SOLUTION)
    [notice] = book.view().checkout(line.run, "work").notices
    assert "work/solutions/mine.json" in notice


def test_a_harness_that_we_launch_writes_local_times(book, runner):
    checked_out(book)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "WEST+8")
        time.tzset()
        try:
            began = datetime.now(UTC).replace(microsecond=0)
            kept = runner.rerun_command([*SOL, "work", "--json"], dry_run=True).kept
        finally:
            patch.undo()
            time.tzset()
    entry = runner.rerun(kept, library="work").lines[0].entry
    observed = book.view().entry(entry).body["traced"]["manifest"]["spec"]["observedAt"]
    assert began <= datetime.fromisoformat(observed) <= datetime.now(UTC)


def test_locked_clocks_are_asked_for_and_their_lack_contests_nothing(book, runner):
    locked = Declared(clocks="locked")
    command = checked_out(book, declared=locked).command
    assert command[-1] == "--lock-clocks"
    [line] = runner.rerun_command([*SOL, *command[1:]], declared=locked).lines
    assert (line.outcome, line.verdict) == ("refused", "not_comparable")
    assert runs(book)[0].flags == []


def test_a_stray_config_is_reported(book, runner, kledger):
    write_json("work/config.json", {"iterations": 5})
    assert "iterations=5" in checked_out(book).notices[0]
    assert "config.json" in kledger("checkout", runs(book)[0].digest, "work").out
    assert "iterations=5" in runner.rerun_command([*SOL, "work", "--json"]).notices[0]


@pytest.mark.parametrize(
    ("declared", "place"), [(None, "data/x.safetensors"), (FLASHINFER, "work/blob/x.safetensors")]
)
def test_recorded_inputs_are_named_until_they_are_in_place(book, monkeypatch, declared, place):
    monkeypatch.setenv("FLASHINFER_TRACE_DIR", str(Path("data").resolve()))
    recorded = {"type": "safetensors", "path": "./blob/x.safetensors", "tensor_key": "x"}
    line = CLAIM | {"workload": CLAIM["workload"] | {"inputs": {"x": recorded, "gain": recorded}}}
    found = checked_out(book, line, declared)
    assert found.command
    assert [each.split(":")[0] for each in found.missing] == [
        "the recorded input ./blob/x.safetensors"
    ]
    write_json(place, {})
    assert book.view().checkout(runs(book)[0].digest, "work").missing == []


def test_a_definition_with_no_reference_cannot_be_run(book):
    found = checked_out(book, definition=DEFINITION | {"reference": ""})
    assert (found.command, found.missing[0][:18]) == (None, "the reference code")


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("Compilation failed", "did not compile.*--status compile_error"),
        ("subprocess.TimeoutExpired: ...", "own --timeout.*--status timeout"),
        ("Evaluation failed", "compile error or a timeout prints none"),
    ],
)
def test_a_failure_that_prints_no_trace_is_explained(runner, words, said):
    with pytest.raises(BadInput, match=said):
        runner.rerun_command([sys.executable, "-c", f"raise SystemExit({words!r})", "--json"])


def test_only_the_solutions_own_failures_contest(book, runner):
    of_setup = [
        ("RUNTIME_ERROR", UNLOCKED),
        ("RUNTIME_ERROR", NO_INPUTS),
        ("RUNTIME_ERROR", f"Clocks locked: yes\n{NO_INPUTS}"),
        ("RUNTIME_ERROR", "gen_inputs failed: CUDA out of memory"),
        ("INVALID_REFERENCE", "Reference run() failed: no module"),
        ("TIMEOUT", "Worker failed to start within 30 seconds"),
        ("RUNTIME_ERROR", "Failed to rebuild baseline after restart: busy"),
        ("COMPILE_ERROR", "BuildError: No registered builder can build solution 'a'"),
        ("COMPILE_ERROR", "BuildError: Torch build failed for solution 'a': Ninja is required to"),
    ]
    of_solution = [
        ("RUNTIME_ERROR", "User function failed: illegal memory access"),
        ("RUNTIME_ERROR", f"User function failed: \n{NO_INPUTS}"),
        ("RUNTIME_ERROR", "Timing failed: Inconsistent kernel names"),
        ("RUNTIME_ERROR", ""),
        ("COMPILE_ERROR", "BuildError: Torch build failed for solution 'a': expected a ';'"),
        ("TIMEOUT", "Evaluation timeout after 300 seconds for solution a"),
        ("INCORRECT_NUMERICAL", NO_INPUTS),
    ]
    book.ingest(problem("claim"))
    for cases, verdict, flags in [
        (of_setup, "not_comparable", []),
        (of_solution, "fails", ["contested"]),
    ]:
        lines = [failed(*case, second) for second, case in enumerate(cases)]
        report = runner.rerun(write_lines("claim/again.jsonl", lines))
        assert [line.verdict for line in report.lines] == [verdict] * len(cases)
        assert runs(book)[0].flags == flags


def test_a_setup_fault_is_not_signed_into_a_file(book, runner):
    book.ingest(problem("claim"))
    outbox = Outbox("out.json", key=runner.key, ledger=book.view().status().id)
    traces = problem("again", failed("RUNTIME_ERROR", NO_INPUTS))
    assert outbox.rerun(traces, run=runs(book)[0].digest).lines[0].outcome == "refused"
    assert not Path("out.json").exists()


def test_setup_faults_that_a_ledger_holds_neither_contest_nor_undo(book, runner, monkeypatch):
    monkeypatch.setattr(
        "ledger.jobs.rerun.from_files.is_setup_fault", lambda *_: False
    )  # as in 1.0
    book.ingest(problem("claim"))
    lines = [
        measured_again(),
        failed("RUNTIME_ERROR", UNLOCKED, 2),
        failed("INVALID_REFERENCE", "Reference run() failed", 3),
    ]
    runner.rerun(write_lines("claim/again.jsonl", lines))
    runner.rerun_typed(runs(book)[0].digest, gpu="H100", status="invalid_reference")
    run = book.view().show(runs(book)[0].digest)
    assert [rerun.differs_in for rerun in run.reruns] == [None, "setup", "setup", "setup"]
    assert (run.evidence, run.flags) == ("verified", [])


def test_a_dry_run_says_what_the_real_one_does(measured, runner):
    lines = (TRACES / "h100-card-a-pass-2.jsonl").read_text().splitlines(keepends=True)
    Path("first.jsonl").write_text(lines[0])
    Path("all.jsonl").write_text("".join([*lines, lines[1]]))
    runner.rerun("first.jsonl")
    size = measured.view().size
    dry = runner.rerun("all.jsonl", dry_run=True)
    assert (dry.dry_run, dry.appended, measured.view().size) == (True, 0, size)
    real = runner.rerun("all.jsonl")

    def gist(line):
        outcome = line.outcome.replace("planned", "appended")
        return outcome, line.run, line.verdict, line.level_before, line.level_after

    assert list(map(gist, dry.lines)) == list(map(gist, real.lines))
    assert {line.outcome for line in dry.lines} == {"planned", "known"}


def test_a_dry_run_needs_no_grant_and_writes_no_file(book, runner, kledger):
    book.ingest(problem("claim"))
    typed = "rerun", "--dry-run", "--run", runs(book)[0].digest, "--gpu=H100", "--latency=1s"
    report = kledger.json(*typed)
    assert report["lines"][0]["verdict"] == "diverges"
    assert "needs the role runner" in report["notices"][0]
    runner.key.save("runner.key")
    assert "nothing was recorded" in kledger(*typed, "--key=runner.key", "--out=out.json").out
    assert not Path("out.json").exists()
    assert runs(book)[0].flags == []


def size_of(expression):
    axes = {"m": {"expression": "n + 1"}, "it": {"expression": expression}}
    operation = Manifest("", {"metadata": {"name": "op"}, "spec": {"axes": axes}})
    return Axes(operation, {"n": 3}).size("it")


@pytest.mark.parametrize(
    ("expression", "size"),
    [("2 ** n", 8), ("-(-n // 2)", 2), ("+m", 4), ("m * 2 ** -1", 2), ("m ** (1 / 2)", 2)],
)
def test_axis_expressions(expression, size):
    assert size_of(expression) == size


def test_a_plain_quotient_keeps_the_size_that_release_1_0_signed():
    assert size_of("n / 2 * 2") == 2


@pytest.mark.parametrize(
    "expression", ["9 ** 9 ** 9", "2 ** -1", "0 ** -1", "(-n) ** (1 / 2)", "it + it", "f(n)"]
)
def test_axis_expressions_that_give_no_size(expression):
    with pytest.raises(BadInput, match="the axis"):
        size_of(expression)


def test_a_definition_with_a_power_is_ingested(book):
    width = {"type": "expr", "expression": "+2 ** 11"}
    checked_out(book, definition=DEFINITION | {"axes": DEFINITION["axes"] | {"width": width}})
    assert json.loads(Path("work/definition.json").read_text())["axes"]["width"] == width
