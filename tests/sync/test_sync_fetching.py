"""Hosts that are slow, busy, broken or nosy."""

import gzip
from pathlib import Path

import pytest

from ledger import Ledger
from ledger.base.limits import MIB
from ledger.jobs.ingest.spool import Spool
from ledger.log import content_size
from tests.support import ORIGIN
from tests.support.hosts import hosting
from tests.support.sources import submission, table, write_config

TOKEN = "hf_Zm9yIHRlc3Rz"
ROWS = table(("a", 1), ("b", 2))


@pytest.fixture(autouse=True)
def _lab(services, monkeypatch):
    services.files["lab.csv"] = ROWS
    write_config(services.file_source())
    monkeypatch.setenv("LAB_TOKEN", f"{TOKEN}\n")


def in_turn(services, *answers):
    """The first requests get these, and the rest the usual."""
    left = list(answers)
    services.before = lambda request: left and left.pop(0)(request)


def status(code, body=b"", **headers):
    return lambda request: request.answer(code, body, **headers)


def cut_off(request):
    return request.answer(200, table(("a", 1)), Content_Length=len(ROWS))


def test_it_waits_as_asked_and_for_a_cold_index(services, sync, waits):
    cold = status(500, X_Error_Code="ResponseNotReady")
    in_turn(services, status(429, Retry_After="90"), *[cold] * 8, status(503), cut_off)
    assert len(sync().new) == 2
    assert waits == [90, *[15] * 8, 1, 2]


@pytest.mark.parametrize(
    ("answer", "settings", "code", "cause"),
    [
        (status(429, Retry_After="7200"), {}, 4, "429; the source needs longer than its 3600 s"),
        (status(500, X_Error_Code="ResponseNotReady"), {"max_seconds": 60}, 4, "index is not"),
        (status(502), {}, 4, "answered 502"),
        (status(401, b'{"message": "Who?"}'), {}, 3, "said: 'Who?'; if it wants a token"),
        (status(404, b"[]"), {}, 4, "answered 404"),
        (status(304), {}, 4, "asked for the whole file"),
        (status(302, Location="/lab.csv"), {}, 4, "more than 5 times"),
        (status(302, Location="ftp://127.0.0.1/x"), {}, 4, "not followed"),
        (cut_off, {}, 4, "cut its answer off"),
        (status(200, b"<html>Sign in</html>"), {}, 2, "lab.csv"),
        (status(200, b""), {}, 2, "the file is empty"),
        (
            status(200, gzip.compress(b"0" * 2_000_000), Content_Encoding="gzip"),
            {"max_mib": 1},
            2,
            "larger than its max_mib of 1",
        ),
    ],
)
def test_a_failing_source_appends_nothing_and_stops_no_other(
    book, services, kledger, answer, settings, code, cause
):
    services.files["other.csv"] = ROWS
    services.before = lambda request: request.path == "/lab.csv" and answer(request)
    write_config(services.file_source(**settings), services.file_source("other"))
    report = kledger.json("sync", code=code)
    failed, other = report["sources"]
    assert (report["ok"], failed["outcome"], other["outcome"]) == (False, "failed", "updated")
    assert cause in failed["error"]
    assert book.view().size == 1 + other["appended"]


def test_a_body_that_trickles_for_too_long_is_given_up(book, services, waits):
    services.before = lambda request: waits.append(61)
    write_config(services.file_source(max_seconds=60))
    assert "longer than its 60 s" in book.sync().sources[0].error


def test_a_file_with_no_stated_end_makes_nothing_vanish(services, sync):
    def unframed(request):
        request.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + table(("a", 1)))
        return True

    sync()
    in_turn(services, unframed)
    source = sync()
    assert (source.vanished, source.appended) == ([], 0)
    assert "may be cut off" in source.partial[0]


def test_a_304_skips_no_work(book, services, sync):
    """Neither after a failed ingest or a dry run, nor for another ledger in the same place."""
    write_config(services.file_source(declare={}))
    assert not book.sync().ok
    write_config(services.file_source())
    assert len(sync(dry_run=True).new) == len(sync().new) == 2
    assert sync().outcome == "unchanged"
    book.close()
    Path(".kledger").rename("first")
    with Ledger.create(".kledger", origin=ORIGIN) as second:
        assert len(sync(second).new) == 2
    assert services.statuses == [200, 304, 304, 304, 304]


def test_a_damaged_cache_is_not_used(book, services, sync):
    sync()
    [body] = (book._opened.cache / "sync/lab").glob("*.body")
    body.write_bytes(table(("a", 1)))
    assert (sync().outcome, services.statuses) == ("unchanged", [200, 200])


@pytest.mark.parametrize("is_over", [True, False])
def test_a_date_is_a_condition_only_once_its_second_is_over(services, sync, is_over):
    modified = f"Thu, 01 Jan {2004 if is_over else 2404} 00:00:00 GMT"
    in_turn(services, status(200, ROWS, Last_Modified=modified))
    sync(), sync()
    assert services.requests[1].headers["If-Modified-Since"] == (modified if is_over else None)


def everything_stored(book):
    folders = Path(".kledger"), book._opened.cache
    return b"".join(p.read_bytes() for folder in folders for p in folder.rglob("*") if p.is_file())


def test_a_token_goes_only_to_its_own_host(book, services, sync, tmp_path):
    write_config(services.file_source(token_env="LAB_TOKEN", definitions=[]))
    with hosting(tmp_path) as other:
        other.intercept = status(302, Location=f"{services.url}/lab.csv")
        in_turn(services, status(302, Location=f"{other.url}/x?signature={TOKEN}"))
        assert len(sync().new) == 2
        write_config(services.file_source(token_env="LAB_TOKEN", solutions=[f"{other.url}/s"]))
        book.sync()
    sent = [request.headers["Authorization"] for request in services.requests]
    assert sent == [f"Bearer {TOKEN}", None] * 2
    assert [request.headers["Authorization"] for request in other.requests] == [None, None]
    assert TOKEN.encode() not in everything_stored(book)


@pytest.mark.parametrize(
    "answer",
    [
        status(403, b'{"detail": "%b is revoked"}' % TOKEN.encode()),
        status(400, b'{"error": "%b%b"}' % (b"x" * 490, TOKEN.encode())),
        status(200, table((TOKEN, 1)), ETag='"1"'),
        status(200, b"x", Content_Encoding=f"gzip, {TOKEN}, br"),
        lambda request: request.wfile.write(b"%b\r\n\r\n" % TOKEN.encode()),
    ],
)
def test_a_host_that_repeats_the_token_does_not_spread_it(book, services, kledger, answer):
    write_config(services.file_source(token_env="LAB_TOKEN"))
    services.before = answer
    report = book.sync()
    said = kledger("sync", code=report.exit_code)
    assert not report.ok
    assert TOKEN[:8] not in f"{report}{said}"
    assert TOKEN.encode() not in everything_stored(book)


@pytest.mark.parametrize(
    ("value", "query", "cause"),
    [
        ("", "", "is not set"),
        (f"{TOKEN}\nx", "", "not allowed in a token"),
        (TOKEN, TOKEN, "are published"),
    ],
)
def test_a_token_that_cannot_be_used_is_not_shown(book, services, monkeypatch, value, query, cause):
    monkeypatch.setenv("LAB_TOKEN", value)
    write_config(services.file_source(token_env="LAB_TOKEN", url=f"{services.url}/?{query}"))
    [source] = book.sync().sources
    assert (cause in source.error, TOKEN in source.error, services.requests) == (True, False, [])


def test_plain_http_never_goes_through_a_proxy(services, sync, tmp_path, monkeypatch):
    with hosting(tmp_path) as proxy:
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.url)
        sync()
    assert proxy.requests == []


def test_many_responses_reach_a_server_in_requests_that_it_takes(book, services, sync, monkeypatch):
    """Each of these has 3 MiB, both those that give new runs and those that do not."""
    sizes, append = [], book._opened.sink.append

    def measured(events, blobs, planned_at=None):
        sizes.append(sum(map(content_size, blobs.values())))
        return append(events, blobs, planned_at)

    monkeypatch.setattr(book._opened.sink, "append", measured)
    batches = Spool.batches
    monkeypatch.setattr(Spool, "batches", lambda spool, _: batches(spool, 1))  # as for a server
    services.kernels = [1, 2, 3, 4]
    services.submissions = [submission(n, kernel=n) for n in services.kernels]
    services.extra = {"padding": "x" * 3 * MIB}
    write_config(services.sol_source())
    assert len(sync().new) == 4
    assert (sum(sizes) // MIB, max(sizes) // MIB) == (27, 9)
