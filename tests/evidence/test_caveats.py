"""What a level needs beyond the default standard, and how many tries it took."""

from pathlib import Path

import pytest

from projections.model.run import Run
from tests.support import TRACES, granted, lines_of, run_of, write_lines

OWN = TRACES / "h100-card-a-pass-1.jsonl"


class Lab:
    """A runner that measures one run, so many times as slow as its claim."""

    def __init__(self, book, name):
        self.book, self.runner = book, granted(book, "runner", name)
        self.run = book.view().show(run_of(book, "torch_eager", 8))

    def types(self, factor):
        latency = f"{self.run.value * factor:.0f}ns"
        return self.runner.rerun_typed(self.run.digest, gpu="H100", latency=latency).lines[0].entry

    def traces(self, factor):
        line, size = lines_of(OWN)[0], self.book.view().size
        line["evaluation"]["timestamp"] = f"2026-01-01T10:00:00.{size:03}"
        line["evaluation"]["performance"]["latency_ms"] *= factor
        problem = [TRACES.parent / "definition.json", TRACES.parent / "solutions"]
        report = self.runner.rerun(write_lines("trace.jsonl", [line]), library=problem)
        assert report.lines[0].matched_by == "source"
        return report.lines[0].entry


@pytest.fixture
def labs(measured):
    a, b = Lab(measured, "a"), Lab(measured, "b")
    with a.runner, b.runner:
        yield a, b


def judged(book):
    return Run.find(book._opened.view(), run_of(book, "torch_eager", 8))


def test_a_level_that_needs_both_leniencies(measured, labs):
    policy = measured.set_policy(tolerance=0.9).entry
    entries = [lab.types(1.8) for lab in labs]
    assert judged(measured).level == "replicated"
    assert judged(measured).caveats == {
        "loose_tolerance": [policy, *entries],
        "typed_or_named": entries,
    }


def test_a_leniency_that_the_level_does_not_need_is_no_caveat(measured, labs):
    a, b = labs
    measured.set_policy(tolerance=0.9)
    a.traces(1.01)
    a.types(1.5)
    assert list(judged(measured).caveats) == ["loose_tolerance"]
    a.types(1.01)
    assert (judged(measured).level, judged(measured).caveats) == ("verified", {})
    typed = b.types(1.02)
    assert typed in judged(measured).caveats["typed_or_named"]
    assert list(judged(measured).caveats) == ["typed_or_named"]


def test_a_level_that_needs_one_leniency_or_the_other(measured, labs):
    a, _ = labs
    policy = measured.set_policy(tolerance=0.9).entry
    far, typed = a.traces(1.5), a.types(1.01)
    assert judged(measured).level == "verified"
    assert judged(measured).caveats == {
        "loose_tolerance": [policy, far],
        "typed_or_named": [typed],
    }


def test_rerun_prints_the_level_with_its_doubts(measured, labs, kledger):
    a, _ = labs
    a.types(2)
    a.runner.key.save("a.key")
    typed = "--run", a.run.digest, "--gpu", "H100", "--latency", f"{a.run.value}ns"
    for options in (["--dry-run"], []):
        said = kledger("rerun", "--key", "a.key", *typed, *options).out
        assert "reported → verified (typed or name-matched, 1 of 2 reruns agree)" in said


def test_the_tally_counts_every_try(measured, labs):
    a, _ = labs
    entries = [a.traces(factor) for factor in (1.2, 1.3, 1.4, 1.5, 1.6, 1.01)]
    run = judged(measured)
    assert (run.level, run.flags, run.caveats, run.repeats) == ("verified", {}, {}, [])
    assert (run.tally.agree, run.tally.of) == (1, 6)
    assert (run.tally.entries, run.tally.agreeing) == (entries, entries[-1:])


def test_a_tolerance_that_only_hides_a_contest_is_a_caveat(measured, labs):
    with granted(measured, "runner", "c") as third:
        for lab in labs:
            lab.traces(1.01)
        labs[0].runner, first = third, labs[0].runner
        dissent = labs[0].traces(1.8)
        labs[0].runner = first
    policy = measured.set_policy(tolerance=0.9).entry
    assert judged(measured).caveats == {"loose_tolerance": [dissent, policy]}
    said = [each.text for each in measured.view().show(labs[0].run.digest).explanations]
    assert "at the default the run is contested" in said[-1]


def test_a_caveat_reaches_the_queue_a_snapshot_and_the_lead(measured, kledger):
    best, second = (run_of(measured, f"triton_{n}_warps") for n in (8, 4))
    with granted(measured, "runner", "a") as runner:
        runner.rerun_typed(best, gpu="H100", latency="91us")
        runner.rerun_typed(second, gpu="H100", latency="92us")
    [task] = [task for task in measured.view().queue() if task.run.digest == best]
    assert task.why == ["typed_or_named"]
    assert "README.md lists them" in kledger("export", "snapshot").err
    readme = Path("snapshot/README.md").read_text()
    assert f"| `{best}` | verified (typed or name-matched) |" in readme
    ranking = kledger("rank", best).out
    assert "1 typed in" in ranking
    assert "in both passes" in ranking
    assert "with values that were typed in" in ranking
