"""Ingests that are interrupted, raced and repeated. A hook forces each race."""

import secrets
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from threading import Event

import httpx
import pytest

from ledger import BadInput, Declared, Ledger, clone
from ledger.base import parallel
from ledger.base.canonical import digest_bytes
from ledger.events.types import Type
from ledger.home import Home, KeyFolder
from ledger.jobs import governance
from ledger.jobs.ingest import spool
from ledger.log import read_blob
from ledger.manifests.kinds import parse_manifest
from ledger.opened.writer import Draft
from tests.support import ORIGIN, granted, run_document, runs, write_lines
from tests.support.commands import serving


def digest_of(document):
    return parse_manifest(document).digest


def state(value, day):
    """A state of one and the same result."""
    return {"run": run_document(value, day=day), "externalId": "result/1"}


def others(count):
    return [run_document(1000 + n, workload=2) for n in range(count)]


OLD = run_document(10)
NEW = {"run": run_document(20, day=2), "supersedes": digest_of(OLD)}
PAIRS = {"stated": [NEW, {"run": OLD}], "states": [state(20, day=2), state(10, day=1)]}


def standing(ledger):
    """Their values, without those of `others`."""
    return sorted(run.value for run in runs(ledger, status="eligible") if run.value < 1000)


def append_unplanned(ledger, *documents):
    """The runs with none of the corrections that they call for, as release 1.0 could leave them."""
    for document in documents:
        provenance = {"file": digest_bytes(b""), "row": "line 1", "parser": "manifest/1"}
        run = {"run": digest_of(document["run"]), "manifest": document["run"]}
        body = document | run | {"source": "local", "provenance": provenance}
        ledger._writer().commit([Draft(Type.INGESTED, body)])


def once(stage, action):
    """A progress callback that acts when the stage is first reported."""
    waiting = [action]

    def progress(name, done, total):
        if name.startswith(stage) and waiting:
            waiting.pop()()

    return progress


def interrupt():
    raise KeyboardInterrupt


@pytest.fixture
def small_commits(monkeypatch):
    monkeypatch.setattr(spool, "PAGE", 2)
    monkeypatch.setattr(parallel.Workers, "_start", lambda _: None)


@pytest.fixture(params=["sqlite", "postgres", "server"])
def user(request, tmp_path):
    """Opens one ledger as its maintainer, each time from a home of its own."""
    location = str(tmp_path / "stored")
    if request.param == "postgres":
        location = request.getfixturevalue("cluster").database(f"test_{secrets.token_hex(6)}")
    with ExitStack() as stack:
        first = stack.enter_context(Ledger.create(location, origin=ORIGIN))
        if request.param == "server":
            location = stack.enter_context(serving(location))

        def user(name, **options):
            keys = Home().keys(first._opened.id).path
            shutil.copytree(keys, Home(name).keys(first._opened.id).path, dirs_exist_ok=True)
            return stack.enter_context(Ledger(location, home=name, **options))

        yield user


def test_an_interrupted_ingest_still_supersedes_a_run_far_down_its_file(user, small_commits):
    file = write_lines("runs.jsonl", [NEW, *others(20), OLD])
    with pytest.raises(KeyboardInterrupt):
        user("ann", progress=once("appending", interrupt)).ingest(file)
    ann = user("ann")
    held = [run.value for run in runs(ann)]
    assert (20 in held, 10 in held) == (True, False)
    report = ann.ingest(file)
    assert (report.new, report.known) == (22 - len(held), len(held))
    assert standing(ann) == [20]
    assert ann.ingest(file).appended == 0
    assert ann.audit().ok


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("together", [True, False])
def test_the_superseded_run_may_be_in_another_file_or_ingest(book, order, together):
    files = [write_lines("new.json", [NEW]), write_lines("old.json", [OLD])][::order]
    with granted(book, "importer", "bot") as importer:
        for some in [files] if together else files:
            importer.ingest(some)
    assert standing(book) == [20]
    assert len(book.view().show(digest_of(OLD)).ingests) == 1


def test_a_source_cannot_supersede_the_run_of_another(book):
    book.ingest(write_lines("old.json", [OLD]), declared=Declared(source="other"))
    file = write_lines("new.json", [NEW])
    assert book.ingest(file).events == {Type.CAPTURED: 1, Type.INGESTED: 1}
    assert book.ingest(shutil.copy(file, "again.json")).appended == 0
    assert standing(book) == [10, 20]


def test_two_homes_ingest_two_states_at_once(user):
    bob, later = user("bob"), write_lines("later.json", [state(20, day=2)])
    ann = user("ann", progress=once("reading", lambda: bob.ingest(later)))
    report = ann.ingest(write_lines("earlier.json", [state(10, day=1)]))
    assert report.events == {Type.CAPTURED: 1, Type.INGESTED: 1, Type.SUPERSEDED: 1}
    assert standing(ann) == [20]


def test_a_race_between_two_commits_of_one_ingest(user, small_commits):
    mine = [*others(20), state(10, day=1)]
    bob, theirs = user("bob"), write_lines("theirs.jsonl", [mine[-2], state(20, day=2)])
    ann = user("ann", progress=once("appending", lambda: bob.ingest(theirs)))
    report = ann.ingest(write_lines("mine.jsonl", mine))
    assert (report.new, report.known) == (20, 1)
    assert report.events == {Type.CAPTURED: 1, Type.INGESTED: 20, Type.SUPERSEDED: 1}
    assert report.size == 1 + 3 + report.appended
    assert standing(ann) == [20]
    assert ann.audit().ok


def test_two_policy_changes_at_once_both_hold(user, monkeypatch):
    ann, bob, changed = user("ann"), user("bob"), governance._changed_policy

    def overtaken(view, change):
        monkeypatch.setattr(governance, "_changed_policy", changed)
        bob.set_policy(attesters="granted")
        return changed(view, change)

    monkeypatch.setattr(governance, "_changed_policy", overtaken)
    ann.set_policy(tolerance=0.25)
    policy = ann.view().policy()
    assert (policy.tolerance, policy.attesters) == (0.25, "granted")


@pytest.mark.parametrize("user", ["server"], indirect=True)
def test_a_lost_answer_is_asked_for_again_and_counted_once(user, small_commits, monkeypatch):
    send, posts = httpx.Client.send, []

    def lose_the_first(client, request, **options):
        response = send(client, request, **options)
        if request.method == "POST":
            posts.append(request.content)
            if len(posts) == 1:
                response.close()
                raise httpx.ReadError("lost")
        return response

    monkeypatch.setattr(httpx.Client, "send", lose_the_first)
    report = user("ann").ingest(write_lines("runs.jsonl", [NEW, *others(3), OLD]))
    assert posts[0] == posts[1]
    assert (report.new, report.known, report.appended, report.size) == (5, 0, 7, 8)


@pytest.mark.parametrize("repeated", [0, 1])
@pytest.mark.parametrize("pair", PAIRS)
def test_a_repeat_makes_the_correction_that_a_ledger_lacks(book, pair, repeated):
    append_unplanned(book, *PAIRS[pair])
    assert standing(book) == [10, 20]
    file = write_lines("one.json", [PAIRS[pair][repeated]])
    with granted(book, "importer", "bot") as importer:
        planned, report = importer.ingest(file, dry_run=True), importer.ingest(file)
        assert (report.new, report.known, report.events) == (0, 1, planned.events)
        assert standing(book) == [20]
        both = write_lines("both.jsonl", PAIRS[pair])
        assert importer.ingest(both).appended == 0
        book.reinstate(digest_of(OLD), "Both are right")
        assert importer.ingest(both).appended == 0
    assert standing(book) == [10, 20]
    assert book.audit().ok


@pytest.mark.parametrize("pair", PAIRS)
def test_a_repeat_leaves_what_a_maintainer_superseded_and_reinstated(book, pair):
    append_unplanned(book, *PAIRS[pair])
    book.supersede(digest_of(OLD), by=digest_of(NEW["run"]), reason="By hand")
    book.reinstate(digest_of(OLD), "Both are right")
    assert book.ingest(write_lines("both.jsonl", PAIRS[pair])).appended == 0
    assert standing(book) == [10, 20]


@pytest.mark.parametrize("mine", [state(20, day=2), state(30, day=3)])
def test_a_repair_signs_for_no_run_that_its_file_lacks(book, mine):
    """Else a forged run would outlive the voiding of the key that brought it."""
    with granted(book, "importer", "stolen") as thief:
        append_unplanned(thief, state(10, day=1), state(20, day=2))
    book.ingest(write_lines("mine.json", [mine]))
    value = mine["run"]["spec"]["timing"]["latencyNs"]["median"]
    assert standing(book) == [value]
    book.revoke("stolen", "Leaked", compromised_since=0)
    assert [run.value for run in runs(book)] == [value]


def test_a_file_that_grows_while_its_ingest_waits_for_the_lock(location, monkeypatch):
    file, waiting, lock = write_lines("runs.jsonl", [OLD]), Event(), KeyFolder.writers_lock
    before = file.read_bytes()
    with Ledger.create(location, origin=ORIGIN) as book, ThreadPoolExecutor(1) as pool:
        with lock(Home().keys(book._opened.id)):
            monkeypatch.setattr(KeyFolder, "writers_lock", lambda keys: waiting.set() or lock(keys))
            ingest = pool.submit(book.ingest, file)
            assert waiting.wait(60)
            write_lines(file, [OLD, *others(1)])
        assert ingest.result().new == 1
        assert read_blob(book._opened.blobs, digest_bytes(before)) == before
        assert book.ingest(file).new == 1
        assert book.audit().ok
    assert clone(location, "copy").blobs == 2


@pytest.mark.parametrize("changed", [b"one\ntwo\n", b"two\n", b""])
def test_the_appender_refuses_a_file_that_changed_under_it(location, monkeypatch, changed):
    file, lock = Path("blob"), KeyFolder.writers_lock
    file.write_bytes(b"one\n")
    blob = {"digest": digest_bytes(b"one\n"), "size": 4, "visibility": "private"}
    body = {"blob": blob, "name": "blob", "kind": "input"}

    def change_and_lock(keys):
        file.write_bytes(changed)
        return lock(keys)

    with Ledger.create(location, origin=ORIGIN) as book:
        monkeypatch.setattr(KeyFolder, "writers_lock", change_and_lock)
        with pytest.raises(BadInput, match="changed while it was being stored"):
            book._writer().commit([Draft(Type.CAPTURED, body, {blob["digest"]: file})])
        assert book.audit().size == 1
