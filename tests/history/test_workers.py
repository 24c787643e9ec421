"""Work on other cores gives the answers, and the errors, that it gives in the main process."""

import fcntl
import operator
import os
import secrets
import shutil
import sqlite3
from contextlib import closing
from functools import partial
from itertools import count
from pathlib import Path

import pytest

from ledger import AuditFailed, Ledger, Unavailable, clone
from ledger.base import parallel
from ledger.base.parallel import Workers
from ledger.home import Home
from ledger.jobs.ingest import job, spool
from ledger.opened import fact_check
from ledger.store.sqlite import SqliteRecorder
from projections.tables import database, projector
from projections.tables.file import ProjectionFile
from tests.ingest.test_races import once, others
from tests.support import ORIGIN, granted, runs, write_lines
from tests.support.forge import execute
from tests.support.story import write_story


@pytest.fixture
def two_cores(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1}, raising=False)
    monkeypatch.setattr(os, "cpu_count", lambda: 2)


@pytest.fixture
def workers(two_cores):
    with closing(Workers()) as made:
        yield made


@pytest.fixture
def sent(two_cores, monkeypatch):
    """Pages are so small that workers are started. Gives the calls that are sent to them."""
    monkeypatch.setattr("ledger.log.PAGE", 4)
    calls, plain = [], parallel._Worker.call
    monkeypatch.setattr(parallel._Worker, "call", lambda w, c: calls.append(c) or plain(w, c))
    return calls


def test_workers_answer_in_order_up_to_the_first_error(workers):
    calls = [*(partial(abs, -n) for n in range(20)), os.getpid, partial(int, "x")]
    results = workers.map_pages(operator.call, calls)
    assert [next(results) for _ in range(20)] == list(range(20))
    assert next(results) != os.getpid()
    with pytest.raises(ValueError, match="invalid literal"):
        next(results)


def test_a_worker_that_dies_is_an_error_and_no_shorter_answer(workers):
    calls = [*[os.getpid] * 20, partial(os._exit, 1), os.getpid]
    with pytest.raises(Unavailable, match="a worker process died"):
        list(workers.map_pages(operator.call, calls))


def test_a_few_pages_start_no_workers_and_many_start_them_for_all_later_calls(workers):
    here = {os.getpid()}
    assert set(workers.map_pages(operator.call, [os.getpid] * 4)) == here
    assert set(workers.map(operator.call, [os.getpid] * 50)) == here
    assert not here & set(workers.map_pages(operator.call, [os.getpid] * 5))
    assert workers.submit(os.getpid).result() not in here


def test_closing_ends_the_workers_in_the_middle_of_a_call(two_cores):
    with closing(Workers()) as workers:
        [pid, *_] = workers.map_pages(operator.call, [os.getpid] * 5)
        workers.submit(sum, range(10**15))
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


def test_what_a_worker_prints_does_not_spoil_its_answers(workers, monkeypatch, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('Welcome to the cluster', flush=True)")
    monkeypatch.syspath_prepend(tmp_path)
    calls = [*[os.getpid] * 5, partial(print, "a library's notice", flush=True), os.getpid]
    assert os.getpid() not in workers.map_pages(operator.call, calls)


def test_workers_start_where_a_user_may_have_no_more_large_pipes(workers, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(fcntl, "fcntl", refuse)
    assert os.getpid() not in workers.map_pages(operator.call, [os.getpid] * 5)


def audit_of(location, **options):
    with Ledger(location, **options) as ledger:
        return ledger.audit(full=True).model_dump(exclude={"audited_at", "trust"})


@pytest.mark.parametrize(
    ("location", "published"),
    [("sqlite", False), ("sqlite", True), ("postgres", False)],
    indirect=["location"],
)
def test_an_audit_by_workers_gives_the_same_report(location, published, request, tmp_path):
    story = write_story(location, tmp_path)
    with Ledger(location) as ledger:
        run = ledger.view().show(story.run)
        with granted(ledger, "runner", "c") as runner:
            runner.rerun_typed(run.digest, gpu="H100", latency=f"{run.value}ns")
        with granted(ledger, "runner", "d") as runner:
            runner.rerun_typed(run.digest, gpu="H100", latency=f"{run.value + 100}ns")
        if published:
            ledger.publish(location := "published")
    audit_of(location)  # so that both of those below have a checkpoint to extend
    plain = audit_of(location)
    assert plain["findings"]
    assert any(act["ranks_changed"] for act in plain["governance"])
    assert any(act["levels_changed"] for act in plain["governance"])
    sent = request.getfixturevalue("sent")
    assert audit_of(location) == plain
    calls = b"".join(sent)
    assert all(name in calls for name in (b"check_page", b"model.impact", b"queries.findings"))


def test_workers_name_a_damaged_entry(story_copy, sent):
    execute(story_copy, "UPDATE stored_events SET state = x'00' WHERE originator_version = 21")
    with pytest.raises(AuditFailed, match="entry 21: its stored bytes are damaged"):
        audit_of(story_copy)
    assert sent


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ("UPDATE entries SET at = 0 WHERE entry = 21", "entry 21: its projection row was edited"),
        ("DROP INDEX ingests_by_run", "schema or indexes were edited"),
    ],
)
def test_workers_find_an_edited_projection(story_copy, sent, edit, cause):
    with Ledger(story_copy) as ledger:
        ledger.view()
    with closing(sqlite3.connect(story_copy / "projections.db", isolation_level=None)) as db:
        db.execute(edit)
    with pytest.raises(AuditFailed, match=cause):
        audit_of(story_copy)
    assert b"indexes_are_sound" in b"".join(sent)


@pytest.mark.parametrize("before", [b"_held_digest", b"model.impact"])
def test_projections_that_are_deleted_during_an_audit_do_not_fail_it(
    story_copy, sent, monkeypatch, before
):
    plain, waiting = parallel._Worker.call, [story_copy / "projections.db"]

    def call(worker, pickled):
        if before in pickled and waiting:
            waiting.pop().unlink()
        return plain(worker, pickled)

    monkeypatch.setattr(parallel._Worker, "call", call)
    report = audit_of(story_copy)
    assert not waiting
    assert any(act["ranks_changed"] for act in report["governance"])


def test_an_audit_judges_the_log_of_its_own_session(story_copy, sent, monkeypatch):
    """Here the workers reach a replica that lags behind."""
    replica = shutil.copytree(story_copy, Path("replica").absolute())
    execute(replica, "DELETE FROM stored_events WHERE originator_version > 20")
    monkeypatch.setattr(SqliteRecorder, "opener", lambda _: (SqliteRecorder, replica))
    with Ledger(story_copy) as ledger:
        assert ledger.audit(projections=False).checked > 20
        assert ledger.audit().rehashed > 20
    assert sent


def test_a_database_that_refuses_the_workers_is_read_by_the_main_process(cluster, request):
    import psycopg

    name = f"test_{secrets.token_hex(6)}"
    with Ledger.create(url := cluster.database(name), origin=ORIGIN) as ledger:
        ledger.ingest(write_lines("all.jsonl", others(20)))
    with Ledger(url, home="another") as ledger:
        size = ledger._opened.store.row_counts()[0]  # on the one connection that it will get
        with psycopg.connect(url.replace(name, "postgres"), autocommit=True) as admin:
            admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        sent = request.getfixturevalue("sent")
        assert ledger.rebuild() == size
        assert ledger.audit().checked == size
    assert all(name in b"".join(sent) for name in (b"_page_rows", b"check_page"))


def test_a_clone_stores_the_bytes_that_its_workers_checked(story, sent):
    clone(story.location, "copy")
    assert sent
    assert not any(b"UnreadPage" in call for call in sent)
    assert audit_of("copy")["root"] == audit_of(story.location)["root"]


@pytest.mark.parametrize(
    ("held", "overtaken"),
    [(3, False), (30, False), (0, True)],
    ids=["projected afresh", "extended", "a reader caught up meanwhile"],
)
def test_rows_that_were_staged_during_an_ingest_equal_a_replay(sent, monkeypatch, held, overtaken):
    monkeypatch.setattr(spool, "PAGE", 2)
    monkeypatch.setattr(database, "PAGE", 1)
    monkeypatch.setattr(fact_check, "PAGE", 1)  # or it would catch up at each commit
    monkeypatch.setattr(job, "PAGES_A_COMMIT", 3)
    monkeypatch.delattr(ProjectionFile, "discard")  # a rebuild would hide wrong rows
    documents, commits = others(held + 50), count()

    def read_between_commits(stage, done, total):
        if overtaken and stage == "appending" and next(commits) == 4:
            with Ledger("ledger") as reader:
                reader.view()

    Ledger.create("ledger", origin=ORIGIN).close()
    with Ledger("ledger", progress=read_between_commits) as ledger:
        if held:
            with monkeypatch.context() as patch:
                patch.setattr(Workers, "_start", lambda _: None)
                ledger.ingest(write_lines("held.jsonl", documents[:held]))
        ledger.ingest(write_lines("all.jsonl", documents))
        assert sum(b"_stage" in call for call in sent) > 5
        monkeypatch.setattr(Workers, "_start", lambda _: None)
        assert ledger.audit().projections == "checked"
        assert len(runs(ledger)) == len(documents)


@pytest.fixture
def staging(sent, monkeypatch):
    """A file whose ingest stages several commits, and a ledger for it."""
    monkeypatch.setattr(spool, "PAGE", 2)
    monkeypatch.setattr(job, "PAGES_A_COMMIT", 3)
    monkeypatch.setattr(fact_check, "PAGE", 1)
    Ledger.create("ledger", origin=ORIGIN).close()
    return write_lines("all.jsonl", others(30))


def test_an_ingest_does_without_a_staged_file_that_cannot_be_written(staging, sent, monkeypatch):
    plain = projector.Projector.stage
    monkeypatch.setattr(
        projector.Projector, "stage", lambda p, file, *span: plain(p, file / "nowhere", *span)
    )
    with Ledger("ledger") as ledger:
        assert ledger.ingest(staging).new == len(runs(ledger)) == 30
    assert b"_stage" in b"".join(sent)


def test_the_next_ingest_removes_the_staged_file_of_one_that_was_killed(staging, monkeypatch):
    def staged():
        return list(Home().data.rglob("staged.db"))

    with Ledger("ledger") as ledger:
        with monkeypatch.context() as as_if_killed:
            as_if_killed.setattr(shutil, "rmtree", lambda *_, **__: None)
            ledger.ingest(staging)
        assert staged()
        ledger.ingest(write_lines("more.jsonl", others(31)[30:]))
    assert not staged()


def test_an_ingest_that_fails_between_commits_says_how_far_it_came(staging):
    def fail():
        raise Unavailable("the disk is full")

    with (
        Ledger("ledger", progress=once("appending", fail)) as ledger,
        pytest.raises(Unavailable, match=r"had committed at least \d+ entries"),
    ):
        ledger.ingest(staging)
