"""Slow pages, visitors who leave, and senders who stall. Hooks hold each at a known point."""

import asyncio
import json
import socket
import threading
import time
import tracemalloc
from contextlib import asynccontextmanager, closing
from types import SimpleNamespace

import httpx
import pytest
import uvicorn

from ledger import Ledger
from ledger.api.view import LedgerView
from ledger.base import limits
from ledger.base.errors import BadInput
from ledger.home import Home
from ledger.opened.ledger import OpenLedger
from ledger.opened.location import Location
from ledger.server import computing, intake, run_page, submissions, uploads
from ledger.server.allowance import Allowance
from ledger.server.app import create_app
from ledger.server.connections import ImpatientConnection
from ledger.server.host import Host, Visit
from ledger.server.stopping import Stopped
from tests.server.test_api import signed
from tests.support import run_document, runs, write_lines
from tests.support.commands import serving

GIVE_UP = 20  # seconds; only a failing test waits for them
JSON = {"Content-Type": "application/json"}


@asynccontextmanager
async def served():
    """A real server in this process, where hooks reach it. Yields a client."""
    with (
        closing(OpenLedger(Location(".kledger"), Home())) as opened,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        app = create_app(Host(opened), Allowance(30))
        server = uvicorn.Server(uvicorn.Config(app, http=ImpatientConnection, log_config=None))
        running = asyncio.create_task(server.serve([listener]))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        try:
            async with httpx.AsyncClient(base_url=url, timeout=GIVE_UP) as web:
                yield web
        finally:
            server.should_exit = server.force_exit = True
            await running


async def until(condition):
    async with asyncio.timeout(GIVE_UP):
        while not condition():
            await asyncio.sleep(0.005)


async def begin(web, text):
    """A connection that has sent this much."""
    reader, writer = await asyncio.open_connection("127.0.0.1", web.base_url.port)
    writer.write(text.encode())
    return SimpleNamespace(reader=reader, send=writer.write, leave=writer.close, writer=writer)


def get(web, path):
    return begin(web, f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n")


def post(web, start, length, address="192.0.2.1"):
    head = "POST /api/v1/events HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    head += f"X-Forwarded-For: {address}\r\nContent-Length: {length}\r\n\r\n"
    return begin(web, head + start)


async def status_of(visitor):
    line = await asyncio.wait_for(visitor.reader.readline(), GIVE_UP)
    visitor.leave()
    return int(line.split()[1])


def instances(monkeypatch, kind):
    """A list that gains each new instance of a class."""
    made, init = [], kind.__init__

    def noted(self, *arguments):
        init(self, *arguments)
        made.append(self)

    monkeypatch.setattr(kind, "__init__", noted)
    return made


@pytest.fixture
def slow(measured, monkeypatch):
    """Histories wait for `may_go` before their queries."""
    run, history = runs(measured)[0].digest, LedgerView.history
    state = SimpleNamespace(run=run, started=[], ended=[], may_go=threading.Event())
    state.path, state.asked = (
        f"/api/v1/runs/{run}/history",
        instances(monkeypatch, computing.Shared),
    )

    def held(view, name):
        state.started.append(name)
        state.may_go.wait(2 * GIVE_UP)
        try:
            moments = history(view, name)
        except Stopped:
            state.ended.append("stopped")
            raise
        state.ended.append("finished")
        return moments

    monkeypatch.setattr(LedgerView, "history", held)
    yield state
    state.may_go.set()


def test_files_wait_for_no_page_and_abandoned_pages_stop_or_never_start(
    measured, slow, monkeypatch
):
    note = measured.attest(slow.run, "reproduced", "Same").entry
    blob = measured.view().entry(note).body["text"]["digest"][7:]
    files = ("checkpoint", f"tile/0/000.p/{note}", f"blobs/{blob[:2]}/{blob}")
    turns = computing._COMPUTING

    async def visit():
        async with served() as web:
            visitors = [await get(web, f"{slow.path}?n={n}") for n in range(turns + 3)]
            await until(lambda: (len(slow.started), len(slow.asked)) == (turns, turns + 3))
            for path in ("health", f"runs/{slow.run}", *files, *(f"api/v1/{f}" for f in files)):
                assert (await web.get(f"/{path}")).status_code == 200
            for visitor in visitors:
                visitor.leave()
            await until(lambda: all(work.is_over for work in slow.asked))
            routed = instances(monkeypatch, Visit)
            slow.may_go.set()
            await until(lambda: len(slow.ended) == turns)
            assert (await web.get(f"{slow.path}?n=0")).json()
            assert len(routed) == 1

    asyncio.run(visit())
    assert slow.ended == ["stopped"] * turns + ["finished"]


def test_a_page_goes_on_for_the_visitor_who_stays(slow):
    async def visit():
        async with served() as web:
            for _ in range(2):  # from then on the cache knows the checkpoint
                await web.get("/checkpoint")
            slow.asked.clear()
            first, second = await get(web, slow.path), await get(web, slow.path)
            await until(lambda: slow.started and slow.asked[0]._visitors == 2)
            first.leave()
            await until(lambda: slow.asked[0]._visitors == 1)
            slow.may_go.set()
            assert await status_of(second) == 200

    asyncio.run(visit())
    assert slow.ended == ["finished"]


def test_a_slow_run_page_holds_up_no_other(measured, monkeypatch):
    heavy, light = (run.digest for run in runs(measured)[:2])
    detail, started, may_go = run_page.detail, threading.Event(), threading.Event()

    def endless(run, *rest):
        started.set()
        give_up = time.monotonic() + 2 * GIVE_UP
        while run.digest == heavy and not may_go.is_set() and time.monotonic() < give_up:
            run.view.query("SELECT 1")
        return detail(run, *rest)

    async def visit():
        async with served() as web:
            waiting = await get(web, f"/runs/{heavy}")
            await until(started.is_set)
            assert (await web.get(f"/runs/{light}")).status_code == 200
            may_go.set()
            assert await status_of(waiting) == 200

    monkeypatch.setattr(run_page, "detail", endless)
    asyncio.run(visit())


@pytest.mark.parametrize(
    ("start", "piece", "cause"),
    [
        ('{"events":[', "{},", "JSON values"),
        ("", "[", "JSON values"),
        ("", '{"a":', "JSON values"),
        ('{"events":[{}],"blobs":{', '"a":"",', "JSON values"),
        ('{"events":[{}],"junk":[', "0,", "JSON values"),
        ('{"junk":"\U0001f600', "a", "ASCII"),
        ('{"junk":"\\ud83d\\ude00', "a", "ASCII"),
    ],
)
def test_a_costly_body_is_refused_before_anything_is_built(start, piece, cause):
    body = start.encode() + piece.encode() * (2 * limits.MIB // len(piece))
    tracemalloc.start()
    try:
        with pytest.raises(BadInput, match=cause):
            submissions.admit(body, "", None)
        assert tracemalloc.get_traced_memory()[1] < len(body) / 10
    finally:
        tracemalloc.stop()


def test_only_the_first_wrong_blob_is_described():
    body = json.dumps({"events": [{}], "blobs": dict.fromkeys(range(9), "")}).encode()
    with pytest.raises(BadInput, match=r"^blobs\.0[^;]*$"):
        submissions.admit(body, "", None)


def test_reading_a_large_request_holds_up_no_small_one(measured, monkeypatch):
    honest = signed(measured, runs(measured)[0].digest)
    started, may_go = threading.Event(), threading.Event()

    def held(body, *rest):
        if len(body) > uploads.SMALL:
            started.set()
            may_go.wait(2 * GIVE_UP)
        return submissions.admit(body, *rest)

    async def send():
        async with served() as web:
            large = await post(web, " " * 100_000, 100_000)
            await until(started.is_set)
            assert (await web.post("/api/v1/events", json=honest)).status_code == 200
            may_go.set()
            assert await status_of(large) == 400

    monkeypatch.setattr(intake, "admit", held)
    asyncio.run(send())


@pytest.mark.parametrize(
    ("limit", "room", "size"), [("_UPLOADS", 3, 1), ("_BYTES", 310_000, 10**5)]
)
@pytest.mark.parametrize(("stalled", "dropped"), [(False, 1), (True, 0)])
def test_a_full_room_drops_a_stalled_upload_or_else_the_one_of_the_greediest_address(
    measured, monkeypatch, limit, room, size, stalled, dropped
):
    honest = json.dumps(signed(measured, runs(measured)[0].digest)).ljust(size)
    held = instances(monkeypatch, uploads.Upload)
    monkeypatch.setattr(uploads, limit, room)
    monkeypatch.setattr(uploads, "_STALLED", 1000)

    async def send():
        async with served() as web:
            senders = []
            for address in ("192.0.2.1", "192.0.2.2", "192.0.2.2"):
                senders.append(await post(web, " " * size, size + 1, address))
                await until(lambda: sum(each.size for each in held) == size * len(senders))
            if stalled:
                held[0].deadline -= 2000
            assert await status_of(await post(web, honest, len(honest), "192.0.2.3")) == 200
            assert await status_of(senders.pop(dropped)) == 503
            for sender in senders:
                sender.send(b" ")
                assert await status_of(sender) == 400
            assert all(each.body.closed for each in held)

    asyncio.run(send())


def test_silence_and_trickles_run_out_of_time(book, monkeypatch):
    async def send():
        async with served() as web:
            silent, trickling = await post(web, "{", 10**6), await post(web, "{", 10**6)
            headless = await begin(web, "POST /api")
            answer = asyncio.create_task(status_of(trickling))
            while not answer.done():
                trickling.send(b" ")
                await asyncio.sleep(0.01)
            assert (await answer, await status_of(silent)) == (408, 408)
            assert await asyncio.wait_for(headless.reader.read(), GIVE_UP) == b""
            headless.leave()

    monkeypatch.setattr(uploads, "PATIENCE", 0.5)
    asyncio.run(send())


def test_an_ingest_that_fills_a_request_goes_through(book):
    """Its file is sent as a blob, which base64 makes a third larger."""
    path = write_lines("large.jsonl", [run_document(n + 1) for n in range(23)])
    path.write_text(path.read_text().replace("\n", " " * limits.MIB + "\n"))
    with serving(".kledger") as url, Ledger(url) as remote:
        assert remote.ingest(path).new == 23
    [captured] = book.view().log(type="captured")
    blob = captured.body["blob"]["digest"]
    assert b"".join(book._opened.store.chunks(blob)) == path.read_bytes()
