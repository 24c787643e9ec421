"""JSON that is larger than the window through which it is read, held to reading it whole."""

import json
import tomllib
import tracemalloc
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ledger import BadInput, Declared
from ledger.base import limits
from ledger.base.canonical import digest_bytes
from ledger.base.strict import load_json_prefix
from ledger.sources import documents, formats, inputs
from ledger.sources.inputs import Input
from ledger.sources.items import Invalid, Result
from ledger.sources.large import content_id, whole
from ledger.sources.library import Library
from ledger.sources.problems import Problems
from ledger.sources.scanner import Scanner
from ledger.sources.tables.harnesses import GOOGLE, PYTEST
from tests.support.benchmarks import (
    DATE,
    audited,
    declaring,
    named_values,
    nvbench,
    sample,
    state,
    statistics,
)

MINE = declaring(implementation="mine", observed_at=DATE)
STAMP = "2026-03-01T10:00:00+02:00"
SUITES = {
    "rows": "suites.cases",
    "columns": {"operation": "suites.name", "axes": "key", "value": "ms", "observed_at": "run.at"},
    "constants": {"implementation": "mine", "unit": "ms"},
}


def mapped(mapping):
    return Declared(mapping=mapping, gpu="H100")


def google_rows(number):
    endings = ("", "_mean", "_stddev")
    return [{"name": f"BM_a/{number}{end}", "real_time": 2, "time_unit": "us"} for end in endings]


def pytest_row(number):
    stats = dict.fromkeys(("median", "min", "q1", "q3", "rounds"), 1)
    return {"name": f"test_a[{number}]", "params": {"n": number}, "stats": stats}


def nvbench_states(numbers):
    states = [state(axes=named_values("int64", n=number)) for number in numbers]
    return dict(reversed(nvbench(copy=states).items()))


# Each makes one run for each number. Where a file has a context, it comes after the rows.
KINDS = {
    "samples": (lambda numbers: {str(n): [sample()] for n in numbers}, MINE),
    "baselines": (lambda numbers: {"level1": {f"{n}_a.py": statistics(2) for n in numbers}}, MINE),
    "nvbench": (nvbench_states, MINE),
    "google": (
        lambda numbers: {
            "benchmarks": [row for n in numbers for row in google_rows(n)],
            "context": {"date": STAMP},
        },
        mapped(tomllib.loads(GOOGLE.mapping)),
    ),
    "pytest": (
        lambda numbers: {
            "benchmarks": [*map(pytest_row, numbers)],
            "machine_info": {},
            "datetime": STAMP,
        },
        mapped(tomllib.loads(PYTEST.mapping)),
    ),
    "nested": (
        lambda numbers: {
            "suites": [
                {
                    "cases": {str(n): {"ms": 2, "note": "warm cache"} for n in numbers},
                    "name": "copy",
                }
            ],
            "run": {"at": STAMP},
        },
        mapped(SUITES),
    ),
}
KINDS["path found"] = KINDS["nested"][0], mapped({k: v for k, v in SUITES.items() if k != "rows"})


def written(text):
    Path("results.json").write_text(text)
    return Input(Path("results.json"), copy=False)


def items_of(file, declared):
    return (item for _, item in formats.read(file, declared, Library(), Problems()))


@pytest.fixture
def small_limits(monkeypatch):
    def lower():
        monkeypatch.setattr(limits, "JSON_WINDOW", 100)
        monkeypatch.setattr(limits, "DOCUMENT", 900)
        monkeypatch.setattr(inputs, "_SAMPLE", 400)

    return lower


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_beyond_the_limit_gives_the_same_runs(book, small_limits, kind):
    make, declared = KINDS[kind]
    document = make(range(1, 31))
    written(json.dumps(document, indent=0))
    assert book.ingest("results.json", declared=declared).new == 30
    small_limits()
    assert audited(book) == (30, 0, 0, 0)
    assert written(json.dumps(document)).path.stat().st_size > limits.DOCUMENT  # on one line
    again = book.ingest("results.json", declared=declared, dry_run=True)
    assert (again.new, again.known) == (0, 30)


@pytest.mark.parametrize("kind", KINDS)
def test_memory_does_not_grow_with_the_rows(monkeypatch, kind):
    """Caches of manifests grow with runs, so the rows are given bulk and not number."""
    monkeypatch.setattr(limits, "JSON_WINDOW", 1000)
    monkeypatch.setattr(inputs, "_SAMPLE", 1000)
    monkeypatch.setattr("ledger.sources.tables.objects._FIRST_COLUMNS", 3)
    make, declared = KINDS[kind]
    text = json.dumps(make(range(1, 31)))
    for member in ('"mean":', '"is_skipped":', '"real_time":', '"params":', '"ms":'):
        text = text.replace(member, f'"log": "{"x" * 60_000}", {member}')
    list(items_of(written(json.dumps(make([1]))), declared))  # builds the models
    file = written(text)
    tracemalloc.start()
    try:
        kinds = Counter(map(type, items_of(file, declared)))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert kinds[Result] == 30
    assert peak < len(text) / 2


@pytest.mark.parametrize("kind", ["samples", "google"])
def test_a_document_with_a_row_on_each_line_is_not_json_lines(kind):
    make, declared = KINDS[kind]
    document = make([1, 2])
    text = json.dumps(document)
    for rows in document.values():
        if isinstance(rows, list):
            lines = ",\n".join(map(json.dumps, rows))
            text = text.replace(json.dumps(rows), f"[\n{lines}\n]")
    kinds = Counter(map(type, items_of(written(text), declared)))
    assert (kinds[Result], kinds[Invalid]) == (2, 0)


@pytest.mark.parametrize("cut", ['{"a": [', '{"a": [{},', '{"a": "b'])
def test_json_lines_whose_first_line_is_cut_keeps_the_others(cut):
    found = [value for _, value in documents.values(written(cut + '\n{"b": 1}\n{"c": 2}\n'))]
    assert isinstance(found[0], Invalid) and found[1:] == [{"b": 1}, {"c": 2}]


def test_a_row_beyond_the_limit_is_refused_by_its_place(small_limits):
    small_limits()
    file = written(json.dumps({"1": [sample(log=["x" * 50] * 30), sample(sample_id=1)]}))
    refusal, run, *_ = items_of(file, MINE)
    assert isinstance(refusal, Invalid) and isinstance(run, Result)
    assert "line 1: a document or row that is read whole is larger than the limit" in str(refusal)
    with pytest.raises(BadInput, match="line 2: one value is larger than the limit"):
        Scanner(written(f'[\n"{"x" * 2000}"]')).value()


def test_a_row_with_too_many_containers_is_refused(small_limits, monkeypatch):
    small_limits()
    value = Scanner(written(json.dumps([[[]]] * 50))).value()
    monkeypatch.setattr(limits, "JSON_CONTAINERS", 101)
    assert len(whole(value)) == 50
    monkeypatch.setattr(limits, "JSON_CONTAINERS", 100)
    with pytest.raises(BadInput, match="limit of 100 objects and lists"):
        whole(value)


def outcome(read):
    """As text, since NaN is not equal to itself."""
    try:
        return repr(read())
    except BadInput as error:
        return str(error)


def assert_reads_as_whole(text, window):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "JSON_WINDOW", window)
        found = outcome(lambda: whole(Scanner(written(text)).value()))
    assert found == outcome(lambda: load_json_prefix(text, 0)[0])


WORDS = st.text('a"\\\n]é\ufeff\uffff😀1', max_size=5)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WORDS,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=12,
)


@settings(max_examples=settings().max_examples // 2)
@given(VALUES, st.sampled_from([None, 1]), st.booleans(), st.integers(1, 30), st.integers(1, 80))
def test_any_window_gives_the_values_and_the_name_of_the_whole(value, indent, escaped, window, end):
    text = json.dumps([value], indent=indent, ensure_ascii=escaped)
    assert_reads_as_whole(text, window)
    assert_reads_as_whole(text[:end].rstrip(), window)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "JSON_WINDOW", window)
        name = content_id(Scanner(written(text)).value())
    assert name == digest_bytes(json.dumps([value], sort_keys=True).encode())[-16:]


@pytest.mark.parametrize("window", [1, 7])
@pytest.mark.parametrize(
    "text",
    [
        '{"a": 1, "b": 2, "a": 3}',
        '{"1": 1, "01": 2, "1.0": 3}',
        '{"a": 1,\n "b" 2}',
        '{"a": 1,\n "b": 2 "c": 3}',
        '{"a": 1, b: 2}',
        '["a", "b\nc", 1]',
        '[1, 2, "\\ud800"]',
        "[1, 2, nan]",
        "[1, 2, 3, 4, 5, 6, 7,, 8, 9]",
        '[[1, 2, 3, 4, 5, 6], "7, 8", [9, [10, 11]], 12]',
        f"[1e999, -Infinity, -0.0, {2**80}]",
        f"[{'9' * 5000}]",
        "[" + " " * 50 + "]",
        *("[" * depth + inner + "]" * depth for depth in (64, 65, 66) for inner in ("", "1")),
    ],
    ids=lambda text: f"{text[:12]} {len(text)}",
)
def test_any_window_is_as_strict_as_the_whole(text, window):
    assert_reads_as_whole(text, window)
