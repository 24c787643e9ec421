"""HTTP load on loopback: 16 clients against the server, and against an empty FastAPI route."""

import asyncio
import json
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle, repeat
from pathlib import Path

import httpx
import orjson

from benchmarks.generate import Built
from benchmarks.measure import KLEDGER
from ledger import Key, Ledger
from ledger.base.strict import b64
from ledger.events.text import seal
from ledger.events.types import Type
from ledger.rules.form import sign_event

CLIENTS = 16
ARRIVALS = 10  # events a second, while pages are read


def rates(folder: Path, built: Built, seconds: float) -> dict[str, float]:
    """Requests a second. Any answer but 200 ends the benchmark."""
    with Ledger(folder) as ledger:
        ledger_id = ledger.view().status().id
    with _server([sys.executable, "-m", __name__]) as port:
        found = {"empty": asyncio.run(_rate(port, repeat(_get("/")), seconds))}
    keys = cycle([Key() for _ in range(CLIENTS)])
    runs = cycle(built.runs)
    posts = iter(
        [_attestation(next(keys), ledger_id, next(runs)) for _ in range(int(2000 * seconds))]
    )
    serve = [
        *KLEDGER,
        "serve",
        "--ledger",
        str(folder),
        "--port",
        "0",
        "--limit",
        "9999999",
        "--json",
    ]
    with _server(serve) as port:
        # This page waits for what a large ledger's server counts as it starts.
        httpx.get(f"http://127.0.0.1:{port}/gpus/B200", timeout=None, trust_env=False)
        for name, pages in (("page", [built.crowded]), ("pages", built.runs)):
            requests = cycle([_get(f"/runs/{run}") for run in pages])
            asyncio.run(_rate(port, requests, 0.5))
            found[name] = asyncio.run(_rate(port, requests, seconds, posts))
        found["attest"] = asyncio.run(_rate(port, posts, seconds))
    return found


async def _rate(
    port: int, requests: Iterator[bytes], seconds: float, arriving: Iterator[bytes] | None = None
) -> float:
    started = time.perf_counter()
    clients = [_client(port, requests, started + seconds, 0) for _ in range(CLIENTS)]
    writer = _client(port, arriving or iter(()), started + seconds, 1 / ARRIVALS)
    *counts, _ = await asyncio.gather(*clients, writer)
    return sum(counts) / (time.perf_counter() - started)


async def _client(port: int, requests: Iterator[bytes], until: float, period: float) -> int:
    reader, writer = await asyncio.open_connection("127.0.0.1", port, limit=1 << 22)
    done, started = 0, time.perf_counter()
    while time.perf_counter() < until and (request := next(requests, None)):
        writer.write(request)
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        body = await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
        if not head.startswith(b"http/1.1 200"):
            raise SystemExit(f"the server answered {head[:30]!r} {body[:300]!r}")
        done += 1
        if period:
            await asyncio.sleep(started + done * period - time.perf_counter())
    writer.close()
    return done


def _get(path: str) -> bytes:
    return f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()


def _attestation(key: Key, ledger_id: str, run: str) -> bytes:
    text, blob = seal("The same on our machine.")
    event = sign_event(
        key, ledger_id, Type.ATTESTED, {"run": run, "type": "reproduced", "text": text}
    )
    body = orjson.dumps(
        {"events": [orjson.Fragment(event.encode())], "blobs": {text["digest"]: b64(blob)}}
    )
    head = "POST /api/v1/events HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body


@contextmanager
def _server(command: list[str]) -> Iterator[int]:
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            said = ""
            while not said.endswith("}\n") and process.poll() is None:
                said += process.stdout.readline()
            time.sleep(0.5)
            yield int(json.loads(said)["url"].rpartition(":")[2])
        finally:
            process.terminate()


def _serve_nothing() -> None:
    import uvicorn
    from fastapi import FastAPI, Response

    async def empty() -> Response:
        return Response()

    app = FastAPI()
    app.add_api_route("/", empty)
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(json.dumps({"url": f"http://127.0.0.1:{listener.getsockname()[1]}"}), flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


if __name__ == "__main__":
    _serve_nothing()
