"""The application, put together."""

import asyncio
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp

from ledger.base.errors import Unavailable
from ledger.log import head_of
from ledger.server import api, changes, files, governance, intake, pages, problems, typed_fields
from ledger.server.allowance import Allowance
from ledger.server.host import Host, host_of
from ledger.server.middleware import Cached, Guarded
from projections.queries.witnessed import age

_HEALTH_SECONDS = 5
_PROBLEM = {"content": {problems.MEDIA_TYPE: {"schema": problems.Problem.model_json_schema()}}}


def create_app(host: Host, allowance: Allowance) -> ASGIApp:
    app = FastAPI(
        title="kernel-ledger",
        version=version("kernel-ledger"),
        openapi_url="/api/v1/openapi.json",
        docs_url=None,  # its pages load scripts from another host
        redoc_url=None,
        redirect_slashes=False,
        responses={"default": {"description": "An RFC 9457 problem", **_PROBLEM}},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.host, app.state.commits = host, intake.CommitQueue(host, allowance)
    app.state.typed_uploads = typed_fields.new_uploads()
    for kind in problems.HANDLED:
        app.add_exception_handler(kind, problems.explain)
    app.add_api_route("/health", health)
    app.include_router(intake.router)
    app.include_router(typed_fields.router)
    for router in (*pages.ROUTERS, governance.pages, files.router):
        app.include_router(router, include_in_schema=False)
    for router in (api.router, pages.best.api, changes.api, governance.api, files.router):
        app.include_router(router, prefix="/api/v1")
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))
    app.add_middleware(Cached, host=host)
    return Guarded(app)


async def health(request: Request) -> dict[str, object]:
    """200 while the store answers, else 503."""
    try:
        async with asyncio.timeout(_HEALTH_SECONDS):
            return await asyncio.to_thread(_health_of, host_of(request))
    except TimeoutError:
        raise Unavailable(f"the store gave no answer in {_HEALTH_SECONDS} seconds") from None


def _health_of(host: Host) -> dict[str, object]:
    size = head_of(host.opened.store).size
    latest, alarm = host.witnessing.present(size)
    return {
        "ok": True,
        "size": size,
        "writable": host.appender() is not None and not alarm,
        "witnessed": latest and {"size": latest.size, "time": latest.time, "age": age(latest)},
        "alarm": alarm,
    }
