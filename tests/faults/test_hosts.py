"""A host that misbehaves: its disk, its clock, its permissions and its pipes."""

import json
import os
import re
import resource
import signal
import subprocess
from pathlib import Path

import psycopg
import pytest

from ledger import Ledger, Unavailable
from ledger.store.append import Appender
from tests.support import ORIGIN, TRACES, run_document, write_lines
from tests.support.commands import KLEDGER, spawn, unprivileged


def with_room_for(size, *arguments):
    """A limit on file size fails writes part of the way through, as a full disk does."""

    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    process = spawn(*arguments, preexec_fn=limit)
    return process.communicate()[1], process.returncode


@pytest.mark.parametrize("room", [40_000, 400_000, 700_000])
def test_a_full_disk(book, room):
    write_lines("runs.jsonl", map(run_document, range(1, 600)))
    said, code = with_room_for(room, "ingest", "runs.jsonl")
    assert code == 4
    assert "File too large" in said or "disk" in said
    assert book.audit().ok
    assert book.ingest("runs.jsonl").size == 601
    said, code = with_room_for(100_000, "export", "snapshot")
    assert (code, "File too large" in said, list(Path().glob("*snapshot*"))) == (4, True, [])


def test_a_full_disk_under_postgres(cluster):
    with (
        Ledger.create(url := cluster.database("full_disk"), origin=ORIGIN) as book,
        psycopg.connect(url, autocommit=True) as db,
    ):
        fail = "BEGIN RAISE disk_full USING MESSAGE = 'No space left on device'; END"
        db.execute(f"CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ {fail} $$")
        db.execute("CREATE TRIGGER no_room BEFORE INSERT ON facts EXECUTE FUNCTION fail()")
        with pytest.raises(Unavailable, match="No space left"):
            book.ingest(TRACES / "h200-pass-1.jsonl")
        assert book.audit().size == 1
        db.execute("DROP TRIGGER no_room ON facts")
        assert book.ingest(TRACES / "h200-pass-1.jsonl").new == 20


def test_a_clock_that_steps_back(location):
    with Ledger.create(location, origin=ORIGIN) as book:
        book._opened.sink = Appender(book._opened.store, book._opened.home, clock=lambda: 1000)
        book.set_policy(tolerance=0.1)
        first, second = book.view().log()
        assert second.recorded_at == first.recorded_at
        assert book.audit().ok


def test_a_read_only_folder_is_read_audited_and_exported(story, story_copy):
    (story_copy / "projections.db").unlink()
    for path in (story_copy / "log.db", story_copy):
        path.chmod(0o555)

    def kledger(*arguments):
        return subprocess.run(
            [*unprivileged(), *KLEDGER, *arguments, "--ledger", story_copy],
            capture_output=True,
            text=True,
        )

    for arguments in (["runs"], ["audit"], ["export", "snapshot"]):
        progress = r"(?m)^[a-z ]+: [0-9,]+( of [0-9,]+)?\n"  # which a slow machine prints
        assert re.sub(progress, "", kledger(*arguments).stderr) == ""
    refused = kledger("retract", story.run, "--reason", "Why")
    assert (refused.returncode, "is read-only" in refused.stderr) == (4, True)
    assert [path.name for path in story_copy.iterdir()] == ["log.db"]
    story_copy.chmod(0o755)


def test_an_auditor_who_can_write_only_temporary_files_gets_the_whole_report(story_copy, kledger):
    usual = kledger.json("audit", "--full", "--ledger", story_copy)
    (home := Path("locked").absolute()).mkdir()
    for path in (*story_copy.iterdir(), story_copy, home):
        path.chmod(0o555)
    process = spawn(
        *("audit", "--json", "--ledger", story_copy),
        under=unprivileged(),
        env={**os.environ, "KLEDGER_HOME": str(home)},
    )
    report = json.loads(process.communicate()[0])
    story_copy.chmod(0o755)
    assert (process.returncode, report.get("projections")) == (0, "not_checked"), report
    assert report["governance"] == usual["governance"] != []
    assert report["findings"] == usual["findings"]


@pytest.mark.parametrize(
    ("mode", "named"), [(0o000, "results/more"), (0o444, "results/more/b.jsonl")]
)
def test_a_part_of_a_folder_that_cannot_be_read_is_named(book, mode, named):
    (inner := Path("results/more")).mkdir(parents=True)
    write_lines("results/a.jsonl", [run_document(5)])
    write_lines(inner / "b.jsonl", [run_document(6)])
    Path("results/latest.json").symlink_to("gone")  # which holds nothing, and so is no fault
    inner.chmod(mode)
    refused = spawn("ingest", "results", under=unprivileged())
    assert f"{named}: Permission denied" in refused.communicate()[1]
    assert (refused.returncode, book.view().size) == (2, 1)
    partly = spawn("ingest", "results", "--skip-invalid", "--json", under=unprivileged())
    report = json.loads(partly.communicate()[0])
    assert (report["new"], report["refused"]) == (1, 1)
    inner.chmod(0o755)


def test_a_full_disk_that_the_system_does_not_name_may_be_the_temporary_one(story):
    with Path("/dev/full").open("w") as full:
        process = spawn("runs", "--ledger", story.location, stdout=full)
    said = process.communicate()[1]
    assert said.startswith("error: No space left on device")
    assert "TMPDIR" in said
    assert process.returncode == 4


@pytest.mark.parametrize("arguments", [["runs"], ["log", "--json"], ["checkpoint"]])
def test_a_closed_pipe_is_no_error_to_report(story, arguments):
    reader, writer = os.pipe()
    os.close(reader)
    process = spawn(*arguments, "--ledger", story.location, stdout=writer)
    os.close(writer)
    assert (process.communicate()[1], process.returncode) == ("", 141)
