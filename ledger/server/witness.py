"""A witness over HTTP: the two routes of C2SP tlog-witness."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from ledger.base import limits
from ledger.jobs.witness.service import Witness
from ledger.server import problems
from ledger.server.listening import http_server, listening, stop_on_signals, url_of
from ledger.server.middleware import Guarded
from ledger.server.uploads import Uploads


def serve(witness: Witness, address: tuple[str, int], ready: Callable[[str], None]) -> None:
    """Until SIGTERM or Ctrl-C. Requests under way are finished."""
    with listening(*address) as listener:
        server = http_server(_app(witness), listener)
        stop_on_signals(server)
        ready(url_of(address[0], listener))
        server.run([listener])


@contextmanager
def running(witness: Witness, port: int = 0) -> Iterator[str]:
    """Serve on loopback from a thread of this process. Yields the URL."""
    with listening("127.0.0.1", port) as listener:
        url, server = url_of("127.0.0.1", listener), http_server(_app(witness), listener)
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


def _app(witness: Witness) -> ASGIApp:
    uploads = Uploads(limits.WITNESS_REQUEST, "send the log's own signature lines only")

    async def add_checkpoint(request: Request) -> Response:
        address = request.client.host if request.client else ""
        async with uploads.received(request, address) as upload:
            answer = await asyncio.to_thread(witness.add_checkpoint, upload.body.getvalue())
        # As a header, since Starlette would add a charset and clients compare the whole type.
        return Response(answer.body, answer.status, {"Content-Type": answer.media_type})

    def checkpoint(request: Request) -> Response:
        if not (note := witness.checkpoint(request.path_params["hashed_origin"])):
            raise HTTPException(404, "this witness has cosigned no checkpoint of that log")
        return PlainTextResponse(note, headers={"Cache-Control": "no-cache"})

    def about(request: Request) -> Response:
        lines = [f"A C2SP witness. Its key is {witness.vkey}", "It knows:", *witness.origins]
        return PlainTextResponse("\n".join(lines) + "\n")

    app = Starlette(
        routes=[
            Route("/", about),
            Route("/add-checkpoint", add_checkpoint, methods=["POST"]),
            Route("/{hashed_origin}/checkpoint", checkpoint),
        ],
        exception_handlers=dict.fromkeys(problems.HANDLED, _explain),
    )
    app.router.redirect_slashes = False
    return Guarded(app)


def _explain(request: Request, error: Exception) -> Response:
    status, detail, headers = problems.status_of(request, error, "the witness")
    return PlainTextResponse(f"{detail}\n", status, headers)
