"""Whatever the format: encodings, limits, and bad input that leaves the ledger as it was."""

import gzip
import json
import os
import re
import resource
import tempfile
from pathlib import Path

import pytest
import zstandard

from ledger import BadInput, Unavailable
from ledger.base.canonical import digest_bytes
from ledger.sources.inputs import inputs_of
from ledger.sources.yaml import yaml_values
from tests.support import DATA, TRACES, run_document, runs, write_lines
from tests.support.commands import spawn

FORMS = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "UTF-16 with no mark": lambda text: text.encode("utf-16-le"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n\n")).encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "zstandard": lambda text: zstandard.compress(text.encode()),
}
COPIES = {
    "one line": lambda text: re.sub(r"\s*\n\s*", " ", text),
    "no blank lines": lambda text: re.sub(r"\n+", "\n", text),
    "tabs after labels": lambda text: re.sub(
        r"(?m)^(implementation|project|revision|workload)", "\\1\t", text
    ),
    "no-break spaces": lambda text: re.sub(r"(?m)^ +", lambda found: "\xa0" * len(found[0]), text),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "path", [DATA / "kernelindex/sol-submission-849.json", TRACES / "h200-pass-1.jsonl"]
)
def test_any_encoding_gives_the_same_runs(book, path, form):
    Path("saved").write_bytes(FORMS[form](path.read_text()))
    clean = book.ingest(path, dry_run=True).runs
    assert clean
    assert book.ingest("saved", library=DATA / "rmsnorm", dry_run=True).runs == clean


@pytest.mark.parametrize("form", COPIES)
def test_a_page_copied_with_other_white_space(book, shared, form):
    text = (shared / "samples/run-pages/sol-submission-21578.txt").read_text()
    Path("page.txt").write_text(COPIES[form](text))
    book.ingest("page.txt")
    run = book.view().show("ec6977c0c18c")
    assert (run.project, run.ingests[0].stated.rank) == ("Proud Wren @ NVIDIA", 5)


def test_a_page_whose_manifest_was_edited_is_refused(book, shared):
    text = (shared / "samples/run-pages/sol-submission-21578.txt").read_text()
    Path("page.txt").write_text(text.replace('"mean": 60694', '"mean": 40694'))
    with pytest.raises(BadInput, match="the file was changed"):
        book.ingest("page.txt")


def test_one_bad_line_keeps_every_file_out(book, kledger):
    write_lines("runs.jsonl", [*map(run_document, range(1, 1500)), run_document(9, status="great")])
    said = kledger("ingest", DATA / "kernelindex", "runs.jsonl", code=2).err
    assert re.search(r"runs.jsonl: line 1500: spec.status: .*'great'", said)
    assert book.view().size == 1
    report = kledger.json("ingest", "runs.jsonl", "--skip-invalid")
    assert (report["new"], report["files"][0]["refused"][0]["row"]) == (1499, "line 1500")


def test_a_key_that_may_not_ingest_is_no_invalid_row(book, kledger):
    write_lines("runs.jsonl", map(run_document, range(1, 1500)))
    kledger("key", "new", "stranger")
    assert (
        "needs the role importer"
        in kledger("ingest", "runs.jsonl", "--skip-invalid", "--key", "stranger", code=3).err
    )
    assert book.view().size == 1


ALIASES = "kind: x\na0: &a0 [x, x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)
)
PAGE_START = b'KernelIndex\nPrimary measurement\n{"run": ['
TALL_ALIASES = "kind: x\na0: &a0 []\n" + "".join(
    f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(70)
)


def test_yaml_is_read_by_version_1_2():
    text = """
    words: [no, on, 1:30, 2026-01-02, "1", !!str 2, https://example.org/a?b]
    numbers: [010, 0o10, 0x10, 1_000, 1e3, -.5, .inf, !!float 1]
    others: [~, True, false]
    base: &base {a: 1, b: 2}
    merged: {<<: *base, b: 3}
    """
    [(place, value)] = yaml_values(text)
    assert place == "line 2"
    assert repr(value) == repr(
        {
            "words": ["no", "on", "1:30", "2026-01-02", "1", "2", "https://example.org/a?b"],
            "numbers": [10, 8, 16, 1000, 1000.0, -0.5, float("inf"), 1.0],
            "others": [None, True, False],
            "base": {"a": 1, "b": 2},
            "merged": {"a": 1, "b": 3},
        }
    )


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("empty.json", lambda: b"", "empty"),
        ("cut.json", lambda: b'{\n"run": {', "line 2: invalid JSON"),
        ("twice.json", lambda: b'{"kind": 1, "kind": 2}', "repeated"),
        ("deep.json", lambda: b"[" * 100_000, "nested deeper"),
        ("deep.yaml", lambda: b"kind: " + b"[" * 100, "nested deeper"),
        ("deeper.yaml", lambda: b"kind: " + b"[" * 5000, "nest"),
        ("aliases.yaml", ALIASES.encode, "aliases add more"),
        ("tall.yaml", TALL_ALIASES.encode, "nested deeper"),
        ("itself.yaml", lambda: b"kind: &a [*a]", "line 1: .*undefined alias"),
        ("twice.yaml", lambda: b"kind: 1\nkind: 2", "line 2: .*repeated"),
        ("old.yaml", lambda: b"%YAML 1.1\n---\nkind: no", "line 3: 'no' means one thing"),
        ("octal.yaml", lambda: b"%YAML 1.1\n---\nkind: 010", "line 3: '010' means one thing"),
        ("cut.yaml", lambda: b"kind: x\nspec: 'a", "line 2: invalid YAML"),
        ("hollow.json", lambda: b'[{"runs":[' + b"{}," * 2_000_000 + b"{}]}]", "2,000,000 objects"),
        ("hollow.jsonl", lambda: b'{"runs":[' + b"{}," * 2_000_000 + b"{}]}", "2,000,000 objects"),
        ("hollow.txt", lambda: PAGE_START + b"{}," * 2_000_000 + b"{}]}", "2,000,000 objects"),
        ("tag.yaml", lambda: b"kind: !!python/name:os.getcwd x", "not allowed"),
        (
            "bomb.zst",
            lambda: zstandard.compress(b'{"a":"' + b"x" * (80 << 20)),
            "larger than the limit",
        ),
        ("cut.zst", lambda: zstandard.compress(b"{}" * 999)[:-3], "ends early"),
        ("sheet.xlsx", lambda: b"PK\x03\x04", "save the sheet as CSV"),
        (
            "long.json",
            lambda: json.dumps(
                run_document(
                    1,
                    measurements=[{"metric": "m", "unit": "s", "statistic": "s", "value": 1}]
                    * 2000,
                )
            ).encode(),
            "one event holds at most",
        ),
    ],
)
def test_what_is_beyond_the_limits_is_refused_by_name(book, kledger, name, content, cause):
    Path(name).write_bytes(content())
    assert re.search(f"{name}: .*{cause}", kledger("ingest", name, code=2).err)


def test_standard_input(book):
    process = spawn("ingest", "-", "--source", "our-lab", stdin=-1)
    assert "standard input: 1 new" in process.communicate(json.dumps(run_document(5)))[0]
    assert [run.source for run in runs(book)] == ["our-lab"]


def test_a_missing_file_is_named(book, kledger):
    assert "nothing.json: No such file" in kledger("ingest", "nothing.json", code=2).err


def test_a_file_that_grows_is_hashed_read_and_stored_as_it_first_was():
    path = Path("growing.jsonl")
    path.write_text("first\n")
    with inputs_of([path]) as (file,):
        assert file.head == "first\n"
        with path.open("a") as log:
            log.write("second\n")
        assert file.blob == (digest_bytes(b"first\n"), 6)
        assert list(file.lines()) == ["first\n"]
        assert file.stored.read_bytes() == b"first\n"


def test_copies_hold_no_descriptors_and_are_removed(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    Path("many").mkdir()
    for n in range(100):
        Path(f"many/{n}.json").write_text("{}")
    before = len(os.listdir("/dev/fd"))  # noqa: PTH208
    with inputs_of([Path("many")]) as files:
        assert all(file.stored.is_relative_to(scratch) and file.head for file in files)
        assert len(os.listdir("/dev/fd")) <= before  # noqa: PTH208
    assert list(scratch.iterdir()) == []


def test_no_room_for_the_copy_is_no_fault_of_the_file(book):
    Path("runs.jsonl").write_text(json.dumps(run_document(1)) + "\n" * (4 << 20))
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2 << 20, usual[1]))
    try:
        with pytest.raises(Unavailable, match="temporary folder"):
            book.ingest("runs.jsonl", skip_invalid=True, dry_run=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
