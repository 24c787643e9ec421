"""Solutions whose code lies in files beside solution.json."""

import json
import os
from contextlib import contextmanager
from pathlib import Path

import pytest

from ledger import BadInput, Declared, Key, Ledger
from ledger.sources.side_files import fill
from ledger.sources.traces.lines import Trace
from tests.support import granted, runs
from tests.support.problems import CLAIM, SOLUTION, measured_again, problem

[MAIN] = SOLUTION["sources"]
EMPTY = MAIN | {"content": ""}
# What release 1.0 made of CLAIM with the source EMPTY.
RUN_OF_1_0 = "sha256:3800bf7089ae1de97aa5ac4e165e7f736b6621daf0e187f6ec528078b0c1c5c7"


def beside(folder, line=CLAIM, code=MAIN["content"], source=EMPTY):
    traces = problem(folder, line, sources=[source])
    Path(folder, source["path"]).write_bytes(code.encode())
    return traces


@contextmanager
def as_release_1_0():
    """It read no side file, and took an empty source for code."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ledger.sources.side_files._lacks_content", lambda source: False)
        patch.setattr(Trace, "has_code", property(lambda trace: bool(trace.solution)))
        yield


@pytest.fixture
def runner(book):
    with granted(book, "runner", "a") as opened:
        yield opened


@pytest.mark.parametrize("source", [EMPTY, {"path": MAIN["path"]}, MAIN | {"content": None}])
def test_a_side_file_is_the_same_as_code_in_place(book, source):
    with_crlf = MAIN["content"].replace("\n", "\r\n")
    assert book.ingest(beside("a", code=with_crlf, source=source).parent).new == 1
    assert book.ingest(problem("b")).new == 0
    book.view().checkout(runs(book)[0].digest, "work")
    assert json.loads(Path("work/solution.json").read_text()) == SOLUTION


def test_only_the_same_side_file_verifies(book, runner):
    book.ingest(beside("claim"))
    [other] = runner.rerun(beside("other", measured_again(), code="faster")).lines
    assert other.outcome == "unmatched"
    [same] = runner.rerun(beside("same", measured_again())).lines
    assert (same.matched_by, same.level_after) == ("source", "verified")


def test_two_solutions_that_differ_only_in_a_side_file_are_not_one(book):
    beside("all/a")
    beside("all/b", code="other")
    with pytest.raises(BadInput, match="different solutions with the same name"):
        book.ingest("all")


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("../secret", "not a path inside"),
        ("ABSOLUTE", "not a path inside"),
        ("link", "leads out"),
        ("linked/secret", "leads out"),
        ("absent", "not a file"),
        ("pipe", "not a file"),
        ("loop", "not a file"),
        ("nul\0", "not a file"),
        ("x" * 5000, "cannot be read|not a file"),
        ("binary", "not UTF-8"),
        ("runner.key", "private key"),
    ],
    ids=lambda value: value[:12],
)
def test_what_is_not_read(path, cause):
    folder = Path("problem")
    folder.mkdir()
    Path("secret").write_text("hush")
    (folder / "link").symlink_to("../secret")
    (folder / "linked").symlink_to("..")
    (folder / "loop").symlink_to("loop")
    (folder / "binary").write_bytes(b"\xff")
    os.mkfifo(folder / "pipe")
    Key().save(folder / "runner.key")
    path = path.replace("ABSOLUTE", str(Path("secret").resolve()))
    filled = fill({"sources": [{"path": path}]}, folder)
    assert filled.document == {"sources": [{"path": path, "content": ""}]}
    assert any(each in filled.unread[0] for each in cause.split("|"))


def test_a_link_inside_the_folder_is_read():
    Path("src").mkdir()
    Path("src/real.py").write_text("code")
    Path("link.py").symlink_to("src/real.py")
    assert fill({"sources": [{"path": "link.py"}]}, Path()).document["sources"][0]["content"]


def test_a_run_whose_side_file_is_missing_says_so_and_gets_its_code_later(book, runner):
    [file] = book.ingest(problem("a", sources=[EMPTY])).files
    assert "known only by name" in file.notices[0]
    report = runner.rerun(problem("b", measured_again(), sources=[EMPTY]))
    assert report.lines[0].matched_by == "name"
    assert "known only by name" in report.notices[0]
    book.ingest(beside("a"))
    [ranked] = [run for run in runs(book) if run.rank]
    assert book.view().checkout(ranked.digest, "work").missing == []


def test_what_release_1_0_ingested_is_not_added_again(book, runner):
    traces = beside("claim")
    with as_release_1_0():
        book.ingest(traces)
    assert [run.digest for run in runs(book)] == [RUN_OF_1_0]
    assert book.ingest(traces).appended == 0
    assert book.ingest(traces, declared=Declared(source="another")).new == 0
    assert runner.rerun(traces).appended == 0
    found = book.view().checkout(RUN_OF_1_0, "work")
    assert (found.command, found.missing[0][:11]) == (None, "the code of")


def test_an_old_run_with_no_code_is_matched_by_name(book, runner):
    old_rerun = beside("other", measured_again(), code="faster")
    with as_release_1_0():
        book.ingest(beside("claim"))
        entry = runner.rerun(old_rerun).lines[0].entry
    assert book.view().entry(entry).body["traced"]["matchedBy"] == "source"
    assert runner.rerun(old_rerun).appended == book.ingest(old_rerun).new == 0
    runner.rerun(problem("inline", measured_again(second=2)))
    assert [rerun.matched_by for rerun in book.view().show(RUN_OF_1_0).reruns] == ["name", "name"]
    assert book.audit().ok


def test_an_old_run_that_lacks_one_file_of_two_is_matched_by_name(book, runner):
    def with_helper(folder, line, main=MAIN):
        traces = problem(folder, line, sources=[main, {"path": "helper.py", "content": ""}])
        Path(folder, "helper.py").write_text("helps")
        return traces

    with as_release_1_0():
        book.ingest(with_helper("claim", CLAIM))
    assert runner.rerun(with_helper("same", measured_again())).lines[0].matched_by == "name"
    changed = with_helper("changed", measured_again(second=2), MAIN | {"content": "other"})
    assert runner.rerun(changed).lines[0].outcome == "unmatched"


def test_the_log_and_the_queue_know_that_an_old_run_has_no_code(book, runner):
    with as_release_1_0():
        book.ingest(beside("claim"))
        assert [task.source for task in book.view().queue()] == ["unknown"]
        entry = runner.rerun(beside("again", measured_again())).lines[0].entry
    assert book.view().entry(entry).summary.endswith("(matched by name)")


def test_an_auditors_own_side_file_is_used_and_not_reported_as_stray(book):
    book.ingest(beside("mine").parent)
    Path("mine/notes.txt").write_text("nothing")
    book.publish("site")
    with Ledger("site") as copy:
        found = copy.audit(files="mine").sources
    assert (found.matched, found.unused_files) == (1, ["mine/notes.txt"])
