"""What a sync finds that a source did, and how readers of the log learn of it."""

import asyncio
import json
import shutil
from pathlib import Path

import httpx
import pytest

from ledger import Declared, Key, Ledger, Unavailable
from ledger.base import times
from ledger.jobs.sync.update import SourceUpdate
from ledger.server.allowance import Allowance
from ledger.server.app import create_app
from ledger.server.host import Host
from tests.support import DATA, TRACES, granted, runs
from tests.support.sources import TABLE, table, write_config

DAY = 86_400_000


@pytest.fixture
def lab(services, sync):
    """Puts these rows into the lab's table, and syncs it."""
    write_config(services.file_source(public=True))

    def lab(*rows, **options):
        services.files["lab.csv"] = table(*rows)
        return sync(**options)

    return lab


@pytest.fixture
def page(book):
    """The text of a page of the ledger's site."""
    transport = httpx.ASGITransport(create_app(Host(book._opened), Allowance(1)))
    web = httpx.AsyncClient(transport=transport, base_url="http://localhost")
    with asyncio.Runner() as runner:
        yield lambda path: runner.run(web.get(path)).raise_for_status().text


def found(source):
    """In microseconds."""
    lists = {
        "new": [run.value / 1000 for run in source.new],
        "changed": [(each.old.value / 1000, each.new.value / 1000) for each in source.changed],
        "vanished": [run.value / 1000 for run in source.vanished],
        "returned": [run.value / 1000 for run in source.returned],
    }
    return {name: values for name, values in lists.items() if values}


def test_rows_with_no_id_come_change_vanish_and_return(book, lab):
    assert found(lab(("a", 1), ("b", 2), ("c", 3))) == {"new": [1, 2, 3]}
    assert found(lab(("a", 1.5), ("c", 3), ("d", 4))) == {
        "new": [4],
        "changed": [(1, 1.5)],
        "vanished": [2],
    }
    assert lab(("d", 4), ("a", 1.5), ("c", 3)).appended == 0
    assert found(lab(("a", 1), ("b", 2), ("c", 3.5, 2), ("d", 4))) == {
        "changed": [(1.5, 1), (3, 3.5)],
        "returned": [2],
    }
    absent = [run.value for run in runs(book) if book.view().show(run.digest).unlisted]
    assert sorted(absent) == [1500, 3000]
    assert {run.source for run in runs(book)} == {"lab"}
    report = book.audit(sources=True)
    assert (report.findings, report.sources.matched, report.sources.unchecked) == ([], 6, 0)


def test_the_same_bytes_can_vanish_and_return_again_and_again(lab):
    lab(("a", 1), ("b", 2))
    for _ in range(2):
        assert found(lab(("a", 1))) == {"vanished": [2]}
        assert found(lab(("a", 1), ("b", 2))) == {"returned": [2]}


def test_rows_that_cannot_be_told_apart_are_not_paired(lab):
    lab(("a", 1, 1), ("a", 2, 2))
    assert found(lab(("a", 1, 1), ("a", 5, 2))) == {"changed": [(2, 5)]}
    assert found(lab(("a", 7, 3), ("a", 8, 4))) == {"new": [7, 8], "vanished": [1, 5]}


def test_the_command_shows_edits_that_rounding_would_hide(services, lab, kledger):
    lab(("a", 1000.001), ("b", 2), ("c", 3))
    services.files["lab.csv"] = table(("a", 1000.002), ("b", 2, 9))
    out = kledger("sync").out
    assert "lab: 0 new, 2 changed, 1 vanished, 0 returned; it lists 2 runs" in out
    assert "1000001.0 ns → 1000002.0 ns" in out
    assert "observedAt: 2026-01-01T00:00:00.000Z → 2026-01-09" in out


def test_a_first_sync_finds_edits_since_an_ingest_by_hand(book, lab):
    Path("old.csv").write_bytes(table(("a", 1), ("b", 2)))
    book.ingest("old.csv", declared=Declared(source="lab", mapping=TABLE))
    assert found(lab(("a", 9), ("b", 2))) == {"changed": [(1, 9)]}
    assert found(lab(("a", 9))) == {"vanished": [2]}


def test_a_dry_run_needs_no_key_and_reports_what_the_sync_then_does(book, lab):
    keyless = Ledger(".kledger", home="elsewhere")
    for rows in ([("a", 1), ("b", 2)], [("a", 3)], []):
        assert lab(*rows, ledger=keyless, dry_run=True) == lab(*rows)
    keyless.close()


def test_every_reader_sees_when_a_run_was_unlisted_and_it_stays_ranked(book, lab, kledger, page):
    lab(("a", 1), ("b", 2))
    listed = book.view().size
    [run] = lab(("b", 2)).vanished
    absent = book.view().size
    lab(("a", 1), ("b", 2))
    book.publish("site")
    with Ledger("site", home="reader") as reader:
        shown = [reader.view(size).show(run.digest) for size in (listed, absent, None)]
    assert [[each.entry for each in run.unlisted] for run in shown] == [[], [absent - 1], []]
    assert [run.rank for run in shown] == [1, 1, 1]
    said = "Unlisted: lab had stopped listing this run"
    assert said in kledger("show", run.digest, "--as-of", absent).out
    assert said in page(f"/runs/{run.digest}?as_of={absent}")
    assert said not in page(f"/runs/{run.digest}")
    lab(("b", 2))
    assert said in page(f"/runs/{run.digest}")


def test_the_site_shows_an_age_that_grows_while_the_log_does_not(lab, page, monkeypatch):
    lab(("a", 1))
    assert "is under a day old" in page("/keys") == page("/keys")  # the second is from the cache
    later = (times.now() + 2 * DAY) * 10**6
    monkeypatch.setattr("time.time_ns", lambda: later)
    assert "is 2 days old" in page("/keys")


def test_status_gives_each_source_its_age(measured, lab, kledger, monkeypatch):
    start = times.now()
    monkeypatch.setattr("time.time_ns", lambda: (start + 3 * DAY) * 10**6)
    lab(("a", 1), ("b", 2))
    monkeypatch.setattr("time.time_ns", lambda: (start + 5 * DAY) * 10**6)
    lab(("a", 1))
    monkeypatch.setattr("time.time_ns", lambda: (start + 9 * DAY) * 10**6)
    lab(("a", 1))
    ages = kledger.json("status")["sources"]
    assert [(each["source"], each["age_days"], each["synced_at"]) for each in ages] == [
        ("lab", 4, times.iso(start + 5 * DAY)),
        ("local", 9, None),
    ]
    assert "4 days old" in kledger("status").out


@pytest.mark.parametrize("public", [True, False])
def test_each_response_is_captured_with_its_url_and_time(book, services, lab, public):
    write_config(services.file_source(public=public))
    lab(("a", 1), ("b", 2))
    start = times.iso(times.now())
    lab(("a", 1))
    book.publish("site")
    blobs = [path.read_bytes() for path in Path("site/blobs").glob("*/*")]
    listings = [json.loads(blob) for blob in blobs if b'"responses"' in blob]
    [response] = max(listings, key=lambda listing: listing["after"])["responses"]
    assert response["url"] == f"{services.url}/lab.csv"
    assert start <= response["fetchedAt"] <= times.iso(times.now())
    assert b"".join(book._opened.store.chunks(response["digest"])) == table(("a", 1))
    assert (table(("a", 1)) in blobs) == public


def test_a_synced_ledger_has_only_the_event_types_of_release_1_0(book, lab):
    lab(("a", 1), ("b", 2))
    lab(("a", 3))
    types = {entry.type for entry in book.view().log(start=1)}
    assert types == {"file-captured", "source-described", "manifest-registered", "run-ingested"}


def test_the_configured_licence_holds_and_two_entries_of_one_source_do_not_fight(book, services):
    services.files = {"a.csv": table(("a", 1)), "b.csv": table(("b", 2))}
    declare = {"mapping": TABLE, "source": "lab"}
    first = services.file_source("a", declare=declare, credit="First")
    for licence in ("MIT", "CC0-1.0", "MIT"):
        write_config(first, services.file_source("b", declare=declare, licence=licence))
        book.sync()
        assert [each.licence for each in book.view().sources()] == [licence]
        assert book.sync().appended == 0


def test_new_declarations_are_applied_and_make_nothing_vanish(services, lab):
    lab(("a", 1))
    write_config(services.file_source(declare={"mapping": TABLE, "clocks": "locked"}))
    source = lab(("a", 1))
    assert (found(source), services.statuses[-1]) == ({"new": [1]}, 304)
    assert "settings have changed" in source.notices[0]
    assert lab(("a", 1)).appended == 0


def test_a_row_that_cannot_be_read_has_not_vanished(book, services, lab):
    lab(("a", 1), ("b", 2))
    services.files["lab.csv"] = table(("a", 1), ("b", 2, 99), ("c", 3))
    size, [source] = book.view().size, book.sync().sources
    assert "skip_invalid = true takes the good rows" in source.error
    assert book.view().size == size
    write_config(services.file_source(skip_invalid=True))
    source = lab(("a", 1), ("b", 2, 99), ("c", 3))
    assert (found(source), source.refused[0].row) == ({"new": [3]}, "lab.csv, line 3")
    assert found(lab(("a", 1), ("c", 3))) == {"vanished": [2]}


def test_a_sync_that_stopped_before_its_record_is_finished_by_the_next(
    book, services, lab, monkeypatch
):
    def fail(*_):
        raise Unavailable("the server has gone")

    lab(("a", 1), ("b", 2))
    services.files["lab.csv"] = table(("a", 5))
    with monkeypatch.context() as patch:
        patch.setattr(SourceUpdate, "_record", fail)
        assert "the next sync finishes" in book.sync().sources[0].error
    assert found(lab(("a", 5))) == {"changed": [(1, 5)], "vanished": [2]}


def test_a_stolen_key_cannot_unlist_a_run(book, lab):
    run = lab(("a", 1), ("b", 2)).new[1].digest
    thief, size = granted(book, "importer", "bot"), book.view().size
    lab(("a", 1), ledger=thief)
    assert book.view().show(run).unlisted
    book.revoke(thief.key.public, "stolen", compromised_since=size)
    assert not book.view().show(run).unlisted
    assert lab(("a", 1), ("b", 2)).appended == 0


def test_erased_records_are_made_again(book, lab):
    run = lab(("a", 1), ("b", 2)).new[1].digest
    lab(("a", 1))
    book.erase(book.view().show(run).unlisted[0].entry, "a mistake")
    assert not book.view().show(run).unlisted
    book.erase([e.index for e in book.view().log() if "listing.json" in e.summary], "a mistake")
    assert found(lab(("a", 1))) == {}
    assert found(lab()) == {"vanished": [1]}


def test_a_key_with_no_role_fetches_nothing(book, services, kledger):
    write_config(services.file_source())
    Key().save("stranger.key")
    kledger("sync", "--key", "stranger.key", code=3)
    assert services.requests == []


def test_a_trace_gets_only_the_definition_that_is_configured(book, services, sync, tmp_path):
    definition = DATA / "rmsnorm/definition.json"
    trace = TRACES / "h100-card-a-pass-1.jsonl"
    services.files = {"trace.jsonl": trace.read_bytes(), "def.json": definition.read_bytes()}
    source = {"name": "lab", "kind": "url", "url": f"{services.url}/trace.jsonl", "public": True}
    shutil.copy(definition, tmp_path)
    write_config(source)
    without = {run.digest for run in sync(dry_run=True).new}
    write_config(source | {"definitions": [f"{services.url}/def.json"]})
    with_it = {run.digest for run in sync().new}
    assert (len(with_it), with_it & without) == (20, set())
    assert book.audit(sources=True).sources.matched == 20


@pytest.mark.parametrize("kind", ["note", "submission"])
def test_a_source_cannot_bring_in_what_someone_signed(measured, services, kledger, kind):
    Key().save("author.key")
    note = ["attest", runs(measured)[0].digest, "--type", "reproduced", "--note", "The same"]
    signing = note if kind == "note" else ["submit", TRACES / "h200-pass-1.jsonl"]
    kledger("--key", "author.key", *signing, "--out", "signed.json")
    services.files["lab.csv"] = Path("signed.json").read_bytes()
    write_config(services.file_source(declare={}))
    size = measured.view().size
    [source] = measured.sync().sources
    assert "a maintainer can `ingest` it" in source.error
    assert measured.view().size == size
