"""The table of readers, `--format`, and the strict JSON under them."""

import csv
import json
from pathlib import Path

import orjson
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from ledger import BadInput, Declared
from ledger.base.strict import load_json, load_json_prefix
from ledger.sources import formats
from ledger.sources.inputs import Input
from ledger.sources.library import Library
from ledger.sources.problems import Problems
from tests.ingest.test_tables import CLEAN, DECLARED
from tests.support import DATA, TRACES, run_document, write_lines

TRACE = TRACES / "h200-pass-1.jsonl"


def mixed():
    trace = json.loads(TRACE.read_text().splitlines()[0])
    definition = json.loads((DATA / "rmsnorm/definition.json").read_text())
    return write_lines("mixed.jsonl", [run_document(5), definition, trace])


def test_one_file_may_mix_kinds_unless_a_format_is_chosen(book):
    assert book.ingest(mixed(), dry_run=True).new == 2
    only = Declared(format="manifest")
    report = book.ingest(mixed(), declared=only, dry_run=True, skip_invalid=True)
    assert (report.new, [each.row for each in report.files[0].refused]) == (1, ["line 2", "line 3"])


def test_a_format_overrides_detection(book):
    rows = [row | {"kind": "dense", "spec": "v2"} for row in csv.DictReader(CLEAN.splitlines())]
    write_lines("rows.jsonl", rows)
    with pytest.raises(BadInput, match="kind: expected one of"):
        book.ingest("rows.jsonl")
    with pytest.raises(BadInput, match="needs a mapping"):
        book.ingest("rows.jsonl", declared=Declared(format="table"))
    assert book.ingest("rows.jsonl", declared=DECLARED).new == 2


def test_a_format_passes_over_a_folders_other_files(book):
    assert book.ingest(DATA, declared=Declared(format="run"), dry_run=True).new == 5


@pytest.mark.parametrize(
    ("name", "path", "cause"),
    [
        ("nvprof", TRACE, "no such format; use one of page, "),
        ("catalog", TRACE, "not in the format 'catalog'; leave out --format"),
        ("trace", "table.csv", "not in the format 'trace'"),
        ("page", "table.csv", "there is no manifest"),
        ("table", "words.txt", "not a table"),
    ],
)
def test_a_wrong_format_is_named(book, kledger, name, path, cause):
    Path("table.csv").write_text(CLEAN)
    Path("words.txt").write_text("just words\n")
    assert cause in kledger("ingest", path, "--format", name, code=2).err


def test_the_library_knows_whether_it_was_consulted():
    library = Library()
    for path, consulted in ((write_lines("run.json", [run_document(5)]), False), (TRACE, True)):
        assert list(formats.read(Input(Path(path)), Declared(), library, Problems()))
        assert library.consulted is consulted


def outcome(load, text):
    try:
        return repr(load(text))
    except BadInput as error:
        return str(error)


SCALARS = st.one_of(
    st.sampled_from(["null", "true", "NaN", "-0", "1.0", "1e400", '"\\ud800"']),
    st.integers(-(2**70), 2**70).map(str),
    st.one_of(st.floats(), st.text(max_size=5)).map(lambda value: orjson.dumps(value).decode()),
)
COMPACT = st.recursive(
    SCALARS,
    lambda inner: st.one_of(
        st.lists(inner, max_size=3).map(lambda items: f"[{','.join(items)}]"),
        st.lists(st.tuples(st.sampled_from("abc"), inner), max_size=3).map(
            lambda pairs: "{" + ",".join(f'"{key}":{item}' for key, item in pairs) + "}"
        ),
    ),
    max_leaves=8,
)


@given(COMPACT)
@example('{"a":1,"a":1}')
@example("[18446744073709551617]")
@example("[" * 70 + "]" * 70)
def test_compact_json_reads_as_the_strict_decoder_reads_it(text):
    assert outcome(load_json, text) == outcome(lambda text: load_json_prefix(text, 0)[0], text)
