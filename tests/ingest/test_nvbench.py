"""NVBench's JSON, and the raw samples beside it."""

import json
import struct
from pathlib import Path

import pytest

from ledger import BadInput
from ledger.sources import raw_samples
from tests.support import runs
from tests.support.benchmarks import (
    DATE,
    audited,
    declaring,
    named_values,
    nvbench,
    saved,
    specs,
    state,
)

MINE = declaring(implementation="mine", observed_at=DATE)
SAMPLES = struct.pack("<4f", 0.001, 0.003, 0.002, 0.002)


def with_samples(named="/home/someone/out.json-bin/0.bin", data=SAMPLES):
    path = saved("results/out.json", nvbench(copy=[state(samples=named)]))
    if data is not None:
        Path("results/out.json-bin").mkdir(exist_ok=True)
        Path("results/out.json-bin/0.bin").write_bytes(data)
    return path


def test_each_state_is_a_run_a_skip_or_a_refusal(book):
    states = [
        state(),
        state(device=1),
        state(cold=None),
        state(cold=None, batch=None),
        {"device": 0, "is_skipped": True, "summaries": None},
        state(device=9),
    ]
    path = saved("out.json", nvbench(copy=states))
    [file] = book.ingest(path, declared=MINE, skip_invalid=True).files
    assert list(file.skipped.values()) == [1, 1]
    assert [refusal.row for refusal in file.refused] == ["benchmarks[0], states[5]"]
    # Another GPU and a warm cache each make another group.
    found = sorted((run.value, run.rank) for run in runs(book))
    assert found == [(1_000_000, 1), (2_000_000, 1), (2_000_000, 1)]
    assert len({run.comparison_key for run in runs(book)}) == 3
    assert audited(book) == (3, 0, 0, 0)


def test_two_files_are_two_measurements_and_a_copy_is_none(book):
    for name, seconds in (("a.json", 0.002), ("b.json", 0.003)):
        book.ingest(saved(name, nvbench(copy=[state(seconds)])), declared=MINE)
    assert [run.rank for run in runs(book)] == [1, 2]
    Path("c.json").write_text(json.dumps(json.loads(Path("a.json").read_text())))
    assert book.ingest("c.json", declared=MINE).appended == 0


@pytest.mark.parametrize(
    ("names", "groups", "entrants"),
    [
        ({"implementation": "mine"}, 4, {"mine"}),
        ({"implementation": "{Way}"}, 2, {"warp", "block"}),
        ({"operation": "sum"}, 2, {"one", "two"}),
        ({"operation": "sum", "implementation": "mine"}, 4, {"mine"}),
    ],
)
def test_the_importer_says_which_name_is_which(book, names, groups, entrants):
    states = [state(axes=named_values(Way=way)) for way in ("warp", "block")]
    path = saved("out.json", nvbench(one=states, two=states))
    book.ingest(path, declared=declaring(observed_at=DATE, **names))
    assert len({run.comparison_key for run in runs(book)}) == groups
    assert {run.solution for run in runs(book)} == entrants


def test_what_is_missing_is_named(book):
    with pytest.raises(BadInput, match="implementation=NAME --constant observed_at="):
        book.ingest(with_samples())


def test_raw_samples_are_kept_as_evidence(book):
    book.ingest(with_samples(), declared=MINE, public=True)
    [run] = runs(book)
    [artifact] = book.view().show(run.digest).artifacts
    assert (artifact.role, artifact.held) == ("raw samples", "public")
    assert book._opened.view().blob(artifact.digest) == SAMPLES
    assert "someone" not in json.dumps([entry.body for entry in book.view().log()])
    assert audited(book) == (1, 0, 0, 0)


@pytest.mark.parametrize(
    ("named", "data", "cause"),
    [
        ("out.json-bin/0.bin", None, "is not a file beside"),
        ("out.json-bin/0.bin", SAMPLES[:12], "has 12 bytes"),
        ("out.json-bin/0.bin", struct.pack("<4f", *[0.0021] * 4), "has a mean of 2,100,000"),
        ("out.json-bin/0.bin", b"\xff" * 16, "has a mean of nan"),
        ("../outside.bin", None, "is not a path inside"),
        ("link.bin", None, "leads out of"),
    ],
)
def test_doubtful_samples_are_left_out(book, named, data, cause):
    path = with_samples(named, data)
    Path("outside.bin").write_bytes(SAMPLES)
    Path("results/link.bin").symlink_to("../outside.bin")
    assert cause in book.ingest(path, declared=MINE).files[0].notices[0]
    assert "rawSamples" not in specs(book)[0]["timing"]


def test_samples_that_come_later_succeed_the_run_without(book, monkeypatch):
    book.ingest(with_samples(data=None), declared=MINE)
    assert book.ingest(with_samples(), declared=MINE).events["run-superseded"] == 1
    [run] = runs(book, status="eligible")
    assert book.view().show(run.digest).artifacts
    monkeypatch.chdir("results")  # an auditor's copy, with the samples beside it
    assert audited(book, files=["out.json"]) == (2, 0, 0, 0)


def test_an_audit_sees_samples_of_another_run(book, monkeypatch):
    with monkeypatch.context() as careless:
        careless.setattr(raw_samples, "why_not_of", lambda timing, data: None)
        book.ingest(with_samples(data=struct.pack("<4f", 1, 2, 3, 4)), declared=MINE)
    assert audited(book) == (0, 1, 0, 0)


@pytest.mark.parametrize(
    ("name", "count", "fastest", "sampled"),
    [("axes-2021", 24, 3271, 0), ("axes-2022", 88, 3057, 0), ("lz4_run1", 2, 6_357_899, 2)],
)
def test_real_files(book, shared, name, count, fastest, sampled):
    book.ingest(shared / f"public/nvbench/{name}.json", declared=MINE)
    timings = [spec["timing"] for spec in specs(book)]
    assert min(timing["latencyNs"]["mean"] for timing in timings) == fastest
    assert sum("rawSamples" in timing for timing in timings) == sampled
    assert audited(book) == (count, 0, 0, 0)
