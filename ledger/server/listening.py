"""A listening socket, and an HTTP server for an application on it."""

import signal
import socket
from collections.abc import Sequence

import uvicorn
from starlette.types import ASGIApp

from ledger.base.errors import Unavailable
from ledger.server.connections import ImpatientConnection
from ledger.server.proxies import trusted


def listening(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise Unavailable(f"cannot listen on {host} port {port}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
    return listener


def url_of(host: str, listener: socket.socket) -> str:
    name = f"[{host}]" if ":" in host else host
    return f"http://{name}:{listener.getsockname()[1]}"


def http_server(
    app: ASGIApp, listener: socket.socket, proxies: Sequence[str] = ()
) -> uvicorn.Server:
    return uvicorn.Server(
        uvicorn.Config(
            app,
            http=ImpatientConnection,
            ws="none",  # whatever libraries happen to be installed
            log_level="warning",
            server_header=False,
            proxy_headers=bool(proxies),
            forwarded_allow_ips=trusted(proxies, listener.family),
            timeout_graceful_shutdown=20,
        )
    )


def stop_on_signals(server: uvicorn.Server) -> None:
    for stop in (signal.SIGINT, signal.SIGTERM):  # uvicorn raises the signal again at its end
        signal.signal(stop, lambda *_: setattr(server, "should_exit", True))
