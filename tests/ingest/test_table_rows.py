"""Each row of a table is a run, a counted skip or a named refusal."""

import random
import tomllib
from collections import Counter
from pathlib import Path

import pytest

from ledger import Declared
from ledger.sources import formats
from ledger.sources.inputs import Input
from ledger.sources.items import Invalid, Result, Skipped
from ledger.sources.library import Library
from ledger.sources.problems import Problems
from tests.ingest.test_table_cases import CASES

DECLARED = Declared(mapping=tomllib.loads((CASES / "scan.toml").read_text()))
EXTRAS = ["gbps", "note", "spread", "spread", "B", "b", "备注"]


def made_up_lines(rng):
    """Each line's cells, and what it must become: nanoseconds, a kind of item, or nothing."""
    for table in range(rng.randint(1, 4)):
        if rng.random() < 0.3:
            yield ["Results of the night job"], Skipped
        if table and rng.random() < 0.3:
            yield [], None
            names = ["width", "height", "window", "stride", "pool_ms", "pad"][: rng.randint(3, 6)]
            yield names, None
            for _ in range(rng.randint(1, 9)):
                yield [str(rng.randint(1, 99)) for _ in names], Skipped
        names = ["kernel", "variant", "size", "time_ms", *rng.sample(EXTRAS, rng.randint(0, 5))]
        rng.shuffle(names)
        yield names, None
        for number in range(rng.choice([1, 2, 5, 9, 210 if rng.random() < 0.1 else 3])):
            yield made_up_row(rng, names, is_first=number == 0)
        if rng.random() < 0.6:
            yield from made_up_slip(rng, names)


def made_up_slip(rng, names):
    """A line that could pass for a header or swallow others, between sound rows."""
    sound, _ = row = made_up_row(rng, names, is_first=True)
    yield row
    if has_gap := rng.random() < 0.5:
        yield [], None
    words = [f"word {letter}" for letter in "abcdefghijkl"]
    failed = {"kernel": "scan", "variant": "b", "size": "4K", "time_ms": "failed"}
    quoted = rng.randrange(len(names))
    yield rng.choice(
        [
            ([*(failed.get(name, "none") for name in names), "out of memory"], Invalid),
            (words[: len(names) + rng.randint(1, 3)], Invalid),
            (["Warning: clocks dropped", *words[: rng.randint(1, 9)]], Skipped),
            ([f'"{cell}' if n == quoted else cell for n, cell in enumerate(sound)], Invalid),
        ]
    )
    for _ in range(rng.randint(1, 3)):
        cells, outcome = made_up_row(rng, names, is_first=True)
        yield [f'"{cell}"' if has_gap and rng.random() < 0.2 else cell for cell in cells], outcome


def made_up_row(rng, names, is_first):
    micros = rng.randint(1, 9999)
    row = {"kernel": "scan", "variant": f"v{micros}", "size": "64", "time_ms": f"{micros}e-3"}
    change, outcome = rng.choice(
        [({}, micros * 1000)] * 5
        + [
            ({"time_ms": "n/a"}, Skipped),
            ({"time_ms": "OOM", "size": "small"}, Skipped),
            ({"time_ms": "1.2.3"}, Invalid),
            ({"variant": ""}, Invalid),
        ]
        * (not is_first)
    )
    cells = [(row | change).get(name, "7") for name in names]
    if not is_first and rng.random() < 0.1:
        return rng.choice([([*cells, "8", "9"], Invalid), ([], None), (["# a comment"], None)])
    return cells, outcome


@pytest.mark.parametrize("seeds", [range(n, n + 50) for n in range(0, 200, 50)], ids=str)
def test_each_row_is_a_run_a_counted_skip_or_a_named_refusal(seeds):
    seen = Counter()
    for seed in seeds:
        rng = random.Random(seed)
        lines, delimiter = list(made_up_lines(rng)), rng.choice(",;\t|")
        Path("t.csv").write_text("".join(delimiter.join(cells) + "\n" for cells, _ in lines))
        items = formats.read(Input(Path("t.csv"), copy=False), DECLARED, Library(), Problems())
        outcomes = [(place, outcome_of(item)) for place, item in items if place]
        expected = [(f"line {n}", each) for n, (_, each) in enumerate(lines, 1) if each]
        assert outcomes == expected, seed
        seen.update(each if isinstance(each, type) else Result for _, each in expected)
    assert min(seen[kind] for kind in (Result, Skipped, Invalid)) > 20


def outcome_of(item):
    if isinstance(item, Result):
        return item.manifest.spec["timing"]["latencyNs"]["median"]
    return type(item)
