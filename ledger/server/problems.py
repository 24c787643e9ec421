"""Errors become HTTP statuses here: RFC 9457 problems for programs, and pages for people."""

from contextlib import suppress
from http import HTTPStatus

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from ledger.base import limits
from ledger.base.errors import (
    BadInput,
    LedgerError,
    NotAllowed,
    NotFound,
    Outdated,
    TooNew,
    Unavailable,
)
from ledger.server import dead_ends
from ledger.server.allowance import TooMany
from ledger.server.host import host_of, logger
from ledger.server.render import html
from projections.tables.file import Damaged

MEDIA_TYPE = "application/problem+json"
HANDLED = (LedgerError, HTTPException, RequestValidationError, ClientDisconnect, Exception)
_FOR_PROGRAMS = ("/api/", "/checkpoint", "/cosigned/", "/tile/", "/blobs/", "/health")


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str


def explain(request: Request, error: Exception) -> Response:
    status, detail, headers = status_of(request, error, "the ledger")
    detail = detail[: limits.LONGEST_ERROR].encode(errors="replace").decode()
    problem = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail)
    if request.url.path.startswith(_FOR_PROGRAMS):
        return JSONResponse(problem.model_dump(), status, headers, MEDIA_TYPE)
    if status in (400, 404):
        with suppress(LedgerError):  # the frame of a page needs a ledger that can be read
            return HTMLResponse(dead_ends.page(request, error).body, status, headers)
    return HTMLResponse(html("error.html", problem=problem), status, headers)


def status_of(request: Request, error: Exception, served: str) -> tuple[int, str, dict[str, str]]:
    """The status, what to tell the client, and headers. `served` names what the server offers."""
    match error:
        case HTTPException():
            return error.status_code, error.detail, dict(error.headers or {})
        case RequestValidationError():
            return 400, "; ".join(f"{e['loc'][-1]}: {e['msg']}" for e in error.errors()[:3]), {}
        case ClientDisconnect():
            return 400, "the request was cut off", {}
        case TooMany():
            return 429, str(error), {"Retry-After": str(error.seconds)}
        case NotFound() if request.method == "GET":
            return 404, str(error), {}
        case BadInput():
            return 400, str(error), {}
        case Outdated():
            return 409, str(error), {}
        case NotAllowed():
            return 403, str(error), {}
        case TooNew():
            return 503, f"this server cannot go on: {error}", {}
    # The cause may name the host's files or database, so only its operator reads it.
    logger.error("%s %r: %s", request.method, request.url.path, error)
    if isinstance(error, Damaged):
        host_of(request).opened.projections.discard()
    if isinstance(error, (Unavailable, Damaged)):
        return 503, f"{served} is unavailable for now; it is safe to retry", {"Retry-After": "1"}
    return 500, "the server met a fault; its log has the cause", {}
