"""The address at which a visitor reaches this site, for text that is used away from it."""

from fastapi import Request
from starlette.datastructures import Headers
from starlette.types import Scope

from projections.model.view import View

VARY = b"Host, X-Forwarded-Proto"
"""The headers that name the address. A shared cache must not give one visitor's to another."""


def cited_address(request: Request, latest: View) -> str:
    """For links that must last: the ledger's own address, and without one the request's."""
    return str(latest.policy.get("url") or address_of(request, None)).rstrip("/")


def address_of(request: Request, stated: str | None) -> str:
    """Without a final slash. `stated` is the address in the ledger's policy, if it has one.

    The request is the better source, since a mirror has its own address. But a proxy that passes
    on no host name or no scheme hides the real address, and then the stated one is used.
    """
    scheme, host, is_proxied = route_to_site(request.scope)
    own = "{}:{}".format(*request.scope.get("server") or ("", ""))
    is_hidden = is_proxied and (scheme != "https" or host == own)
    return (stated if stated and is_hidden else str(request.base_url)).rstrip("/")


def route_to_site(scope: Scope) -> tuple[str, str, bool]:
    """All that the address takes from a request. Kept answers are told apart by it, so that one
    visitor's `Host` header cannot change what another is shown."""
    headers = Headers(scope=scope)
    return scope.get("scheme", "http"), headers.get("host", ""), "x-forwarded-for" in headers
