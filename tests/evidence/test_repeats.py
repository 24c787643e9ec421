"""One measurement counts once, however it is declared or formatted."""

import json
import shutil
from collections import Counter
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from unittest.mock import patch

import pytest

from ledger import Declared, Key, Ledger, Outbox, VerificationFailed, verify
from ledger.jobs.rerun.known import NewMeasurements
from projections.model.evidence_standard import Standard
from projections.model.run import Run
from projections.model.sameness import same_measurement
from tests.support import DATA, ROOT, TRACES, granted, lines_of, run_of, runs, write_lines

OWN, SECOND = (TRACES / f"h100-card-a-pass-{n}.jsonl" for n in (1, 2))
PROBLEM = [DATA / "rmsnorm/definition.json", DATA / "rmsnorm/solutions"]
BERLIN, LOCKED = Declared(timezone="Europe/Berlin"), Declared(clocks="locked")


def levels(book, as_of=None):
    counted = Counter(run.evidence for run in runs(book, as_of))
    return counted["verified"], counted["replicated"]


def outcomes(report):
    return {line.outcome for line in report.lines}


@contextmanager
def unchecked():
    """`rerun` as release 1.0 had it, which sent whatever had a new digest."""
    with patch.object(NewMeasurements, "add", return_value=None):
        yield


@pytest.fixture
def a(measured):
    with granted(measured, "runner", "a") as opened:
        yield opened


@pytest.fixture
def b(measured):
    with granted(measured, "runner", "b") as opened:
        yield opened


def reformatted(path):
    """Other key order, spaces, line ends and spellings of numbers, and times with an offset."""
    lines = []
    for trace in lines_of(path):
        evaluation = trace["evaluation"]
        evaluation["timestamp"] = evaluation["timestamp"].replace("T", " ") + "+05:45"
        evaluation["log"] = "copied"
        for name, figure in (evaluation["performance"] or {}).items():
            evaluation["performance"][name] = float(f"{figure:.9e}")
        lines.append(json.dumps(trace, sort_keys=True, separators=(" , ", " : ")))
    Path("reformatted.jsonl").write_bytes("\r\n".join(lines).encode())
    return "reformatted.jsonl"


def test_a_claims_own_trace_is_known_in_any_zone_or_format(measured, a):
    size = measured.view().size
    for zone in ("Europe/Berlin", "+00:01", "-19:59"):
        report = a.rerun(OWN, declared=Declared(timezone=zone))
        assert outcomes(report) == {"known"}
    assert outcomes(a.rerun(reformatted(OWN), library=PROBLEM)) == {"known"}
    assert outcomes(a.rerun(OWN, declared=BERLIN, dry_run=True)) == {"known"}
    assert measured.view().size == size
    line = report.lines[0]
    assert line.entry == measured.view().show(line.run).entry
    assert line.level_after == "reported"


def test_repeats_that_a_ledger_holds_already_do_not_count(measured, a, b, kledger):
    with unchecked():
        assert a.rerun(OWN, declared=BERLIN).appended == 20
        assert levels(measured) == (0, 0)
        a.rerun(SECOND)
        honest = measured.view().size
        assert b.rerun(reformatted(SECOND), library=PROBLEM).appended == 20
    assert levels(measured) == levels(measured, honest) == (14, 0)
    run = measured.view().show(run_of(measured, "torch_fused"))
    own, first, copy = run.reruns
    assert [rerun.repeats for rerun in run.reruns] == [run.entry, None, first.entry]
    assert Run.find(measured._opened.view(), run.digest).repeats == [own.entry, copy.entry]
    assert (run.tally.agree, run.tally.of) == (1, 1)
    assert f"repeats the measurement in entry {first.entry}" in kledger("show", run.digest).out
    assert measured.audit().ok


def test_a_second_runner_cannot_send_the_first_ones_trace(measured, a, b):
    a.rerun(SECOND)
    assert outcomes(b.rerun(SECOND, declared=BERLIN)) == {"known"}
    measured.ingest(TRACES / "h100-card-a-pass-3.jsonl")
    assert b.rerun(SECOND).appended == 0  # not even for runs that it has not counted for
    assert a.rerun(SECOND).appended == 20


def test_a_measurement_counts_under_its_first_declarations_only(measured, a):
    measured.ingest(OWN, declared=LOCKED)
    assert outcomes(a.rerun(OWN, declared=Declared(clocks="locked", timezone="+01"))) == {"known"}
    a.rerun(SECOND)
    assert outcomes(a.rerun(SECOND, declared=LOCKED)) == {"known"}
    with unchecked():
        assert a.rerun(SECOND, declared=LOCKED).appended == 20
    assert levels(measured) == (14, 0)


def test_a_claim_in_another_group_is_no_rerun(measured, a):
    measured.ingest(SECOND, declared=Declared(harness="flashinfer-bench", timezone="+02"))
    assert outcomes(a.rerun(SECOND)) == {"known"}


def test_ingesting_a_rerun_later_takes_no_level_away(measured, a):
    a.rerun(SECOND)
    assert measured.ingest(SECOND, declared=LOCKED).new == 20
    assert levels(measured) == (14, 0)


def test_one_file_or_one_commit_holds_it_once(measured, a):
    first = lines_of(SECOND)[0]
    again = json.loads(json.dumps(first))
    again["evaluation"]["timestamp"] += "+01:00"
    twice = write_lines("twice.jsonl", [first, again])
    run = run_of(measured, "torch_eager", 8)
    outbox = Outbox("signed.json", key=a.key, ledger=measured.view().status().id)
    outbox.rerun(twice, run=run, library=PROBLEM)
    report = measured.ingest("signed.json", dry_run=True)
    assert (report.new, report.known) == (1, 1)
    assert [line.outcome for line in a.rerun(twice, library=PROBLEM).lines] == ["appended", "known"]


def test_a_compromise_frees_a_measurement_from_then_on(measured, a, b):
    run, since = run_of(measured, "torch_fused"), measured.view().size
    a.rerun(SECOND)
    with unchecked():
        b.rerun(SECOND, declared=BERLIN)
    revoked = measured.revoke("a", "It copied b", compromised_since=since).entry
    assert levels(measured) == levels(measured, revoked) == (14, 0)
    assert [rerun.operator for rerun in measured.view().show(run).reruns if rerun.current] == ["b"]
    steps = [c.after for m in measured.view().history(run) for c in m.changes if c.field == "level"]
    assert steps == ["reported", "verified"]


def test_a_key_that_a_reader_does_not_list_cannot_silence_one_that_it_does(measured, a, b):
    a.rerun(SECOND, declared=BERLIN)
    with unchecked():
        b.rerun(SECOND)
    view, run = measured._opened.view(), run_of(measured, "torch_fused")
    assert Run.find(view, run).repeats
    only_b = view.under(Standard(runners=frozenset([b.key.fingerprint])))
    assert (Run.find(only_b, run).level, Run.find(only_b, run).repeats) == ("verified", [])


def test_hiding_the_original_by_its_time_does_not_free_its_copy(measured, a):
    measured.ingest(SECOND, declared=Declared(clocks="locked", timezone="-19:00"))  # the next day
    with unchecked():
        a.rerun(SECOND)
    shown = measured.view(observed_before="2026-12-26").runs()
    assert Counter(run.evidence for run in shown) == {"reported": 20}


def test_every_real_pass_counts(measured, a):
    passes = [path for path in sorted(TRACES.glob("h100-*")) if path != OWN]
    assert [a.rerun(path).appended for path in passes] == [20] * 5
    assert {run.tally.of for run in runs(measured) if run.status == "passed"} == {5}


def test_the_same_figures_at_another_moment_are_another_measurement(measured, a, b):
    for runner, seconds in ((a, 3601.5), (b, 7 * 86_400)):
        line = lines_of(OWN)[0]
        then = datetime.fromisoformat(line["evaluation"]["timestamp"])
        line["evaluation"]["timestamp"] = (then - timedelta(seconds=seconds)).isoformat()
        runner.rerun(write_lines("equal.jsonl", [line]), library=PROBLEM)
    assert levels(measured) == (0, 1)


def test_typing_a_measurement_in_does_not_make_it_new(measured, a, b):
    run = measured.view().show(run_of(measured, "torch_fused"))
    said = {"gpu": "H100", "latency": f"{run.value / 1000}us"}
    assert outcomes(a.rerun_typed(run.digest, **said, observed_at=run.observed_at)) == {"known"}
    for runner in (a, b):
        assert runner.rerun_typed(run.digest, **said, observed_at="2026-01-01").appended == 1


HOUR = 3_600_000


def measurement(observed, ns=2048, **figures):
    return {"how": "source", "status": "passed", "observed": observed, "ns": ns, "figures": figures}


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        (measurement(19_686), measurement(HOUR + 19_686, 2049), True),
        (measurement(19_686), measurement(HOUR + 19_686, 2050), False),
        (measurement(19_686), measurement(HOUR + 19_687), False),
        (measurement(19_686), measurement(48 * HOUR + 19_686), False),
        (measurement(19_686, reference=1), measurement(HOUR + 19_686), True),
        (measurement(19_686, reference=1), measurement(HOUR + 19_686, reference=1.01), False),
        (measurement(19_686, reference=1), measurement(19_686, reference=1.01), True),
        (measurement(19_686), measurement(HOUR + 19_000), True),
        (measurement(19_000), measurement(60_000 + 19_000), False),
        (measurement(19_000, reference=1), measurement(60_000 + 19_000, reference=1), True),
        (measurement(0), measurement(24 * HOUR), False),
    ],
)
def test_the_edges_of_sameness(first, second, same):
    assert same_measurement(first, second, by_one_runner=False) is same
    assert same_measurement(second, first, by_one_runner=False) is same


def test_a_snapshot_with_levels_that_release_1_0_got_wrong_still_replays(kledger):
    """That release made it. It counted a claim's own trace twice, took an empty file for code, and
    let an invalid reference contest a run."""
    snapshot = shutil.copytree(ROOT / "tests/outdated-snapshot", Path("snapshot"))
    then = {(row["evidence"], *row["flags"]) for row in lines_of(snapshot / "runs.jsonl")}
    assert then == {("replicated",), ("reproducible", "contested")}
    verified = verify(snapshot, replay=True)
    assert "has evidence 'replicated' where the log gives 'reported'" in verified.outdated
    assert "release 1.0" in kledger("verify", snapshot, "--replay").out
    with Ledger(snapshot / "log") as today:
        assert {(run.evidence, *run.flags) for run in runs(today)} == {("reported",)}


def test_a_new_snapshot_may_not_have_the_levels_of_release_1_0():
    log = ROOT / "tests/outdated-snapshot/log"
    with Ledger(log, key=Key()) as ledger:
        then = ledger._opened.view().under(Standard(as_release_1_0=True))
        with patch.object(ledger._opened, "view", return_value=then):
            ledger.export("snapshot", with_log=True)
    with pytest.raises(VerificationFailed, match="where the log gives 'reported'"):
        verify("snapshot", replay=True)


def test_rows_that_no_release_gives_still_fail(measured, a):
    with unchecked():
        a.rerun(OWN, declared=BERLIN)
    measured.export("honest")
    assert verify("honest", replay=True).outdated is None
    with patch.object(Run, "level", "replicated"):
        measured.export("inflated")
    with pytest.raises(VerificationFailed, match="where the log gives 'reported'"):
        verify("inflated", replay=True)


def test_a_claim_that_is_typed_in_rounded_the_other_way_is_known(measured, a):
    run = measured.view().show(run_of(measured, "torch_fused"))
    said = {"gpu": "H100", "latency": f"{run.value + 1}ns", "observed_at": run.observed_at}
    assert outcomes(a.rerun_typed(run.digest, **said)) == {"known"}
