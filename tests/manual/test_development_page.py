"""docs/development.md names real code, and its example of a reader works."""

import pkgutil
import re
import sys
from pathlib import Path
from types import ModuleType

from ledger.sources import formats
from tests.support import ROOT, runs

PAGE = (ROOT / "docs/development.md").read_text()


def test_the_functions_and_files_that_it_names_exist():
    names = re.findall(r"`((?:ledger|projections)(?:\.\w+)+)`", PAGE)
    paths = re.findall(r"`((?:ledger|projections|tests)/[\w/.-]+)`", PAGE)
    assert len(names) > 20
    for name in set(names) - {"projections.db"}:
        pkgutil.resolve_name(name)
    assert {path for path in paths if not (ROOT / path).exists()} == {"ledger/sources/stopwatch.py"}


def test_its_reader_gives_a_run_that_an_audit_matches(book, monkeypatch):
    section = PAGE.partition("## Adding a reader")[2]
    line, module, row = re.findall(r"(?ms)^```\w+\n(.*?)^```", section)[:3]
    stopwatch = ModuleType("stopwatch")
    monkeypatch.setitem(sys.modules, "stopwatch", stopwatch)
    exec(module, vars(stopwatch))
    [reader] = eval(row.strip(), {**vars(formats), "stopwatch": stopwatch})
    monkeypatch.setattr(formats, "READERS", (*formats.READERS[:-1], reader, formats.READERS[-1]))

    Path("timings.jsonl").write_text(line)
    book.ingest("timings.jsonl")
    assert [(run.solution, run.value, run.rank) for run in runs(book)] == [("fused", 8100, 1)]
    assert book.audit(sources=True).sources.matched == 1


def test_nothing_above_the_projections_hands_them_sql():
    takes_sql = re.compile(r"(view|present)\.(query|select_events|ingests|registrations)\(")
    above = (ROOT / "ledger").rglob("*.py")
    assert [path.name for path in above if takes_sql.search(path.read_text())] == []
