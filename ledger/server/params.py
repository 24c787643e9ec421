"""Query parameters that the pages and the API share."""

from typing import Annotated, Any

from fastapi import Depends, Query, Request

from ledger.base.canonical import MAX_INTEGER
from ledger.base.model import validated
from projections.queries.filters import Filters, default_kind

POINT = ("as_of", "observed_before", "trust")
"""The parameters that say which view is read. Every page takes them, and its links keep them."""

Position = Annotated[int, Query(ge=0, le=MAX_INTEGER)]

_KIND = "kernel, serving or any. The default is any with q or entrant, and else kernel."


async def _filters(
    q: Annotated[str, Query(description="Search words")] = "",
    source: str = "",
    gpu: str = "",
    operation: str = "",
    project: str = "",
    level: str = "",
    status: str = "",
    submission: str = "",
    implementation: str = "",
    protocol: str = "",
    flag: str = "",
    file: str = "",
    group: str = "",
    kind: Annotated[str | None, Query(description=_KIND)] = None,
    min_level: str = "",
    entrant: Annotated[str, Query(description="The whole name")] = "",
    dtype: str = "",
    license: str = "",
    with_source: Annotated[str, Query(description="true or false")] = "",
    axis: Annotated[list[str] | None, Query(description="NAME=VALUE; repeatable")] = None,
) -> Filters:
    given: dict[str, object] = {
        "words" if name == "q" else name: text.strip()
        for name, text in locals().items()
        if isinstance(text, str)
    }
    given["entrant"] = entrant.strip() and entrant  # an exact name may end in a space
    given["axis"] = [text for text in axis or () if text.strip()]
    if kind is None:
        given["kind"] = default_kind(q.strip(), entrant.strip())
    elif kind == "any":
        del given["kind"]
    return validated(Filters, {name: value for name, value in given.items() if value})


def parameters_of(filters: Filters) -> dict[str, str]:
    """What asks another page for the same runs."""
    return {"q" if name == "words" else name: text for name, text in filters.as_texts().items()}


async def _log_filters(
    type: Annotated[list[str] | None, Query(description="Repeat it for any of several")] = None,
    signer: str = "",
    run: str = "",
    group: str = "",
) -> dict[str, Any]:
    given = {"signer": signer.strip(), "run": run.strip(), "group": group.strip()}
    types = [each.strip() for each in type or () if each.strip()]
    return {name: value for name, value in (given | {"type": types}).items() if value}


Filtered = Annotated[Filters, Depends(_filters)]
LogFiltered = Annotated[dict[str, Any], Depends(_log_filters)]


async def _of_any_kind(request: Request, filters: Filtered) -> Filters:
    """For the lists that hold kernel and serving runs alike, unless `kind` is given."""
    is_given = request.query_params.get("kind", "").strip()
    return filters if is_given else filters.model_copy(update={"kind": None})


FilteredOfAnyKind = Annotated[Filters, Depends(_of_any_kind)]
