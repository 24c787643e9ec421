"""The JSON API's reads. Docstrings here are published in the OpenAPI document."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Request
from fastapi.responses import PlainTextResponse

from ledger.base.canonical import MAX_INTEGER
from ledger.server import paging
from ledger.server.address import cited_address
from ledger.server.host import Read
from ledger.server.paging import Page, Paged, SearchPage
from ledger.server.params import Filtered, FilteredOfAnyKind, LogFiltered
from projections import answers
from projections.queries import search

router = APIRouter()
EntryIndex = Annotated[int, Path(ge=0, le=MAX_INTEGER)]


class RankingPage(answers.Ranking):
    next: str | None


@router.get("/status")
def status(read: Read) -> answers.Status:
    return read.answers().status()


@router.get("/policy")
def policy(read: Read) -> answers.Policy:
    return read.answers().policy()


@router.get("/sources", response_model=Page[answers.Source])
def sources(read: Read, window: Paged) -> Any:
    view = read.answers(window.size)
    return paging.of_list(view.size, view.sources(), window)


@router.get("/keys", response_model=Page[answers.KeyInfo])
def keys(read: Read, window: Paged) -> Any:
    view = read.answers(window.size)
    return paging.of_list(view.size, view.keys(), window)


@router.get("/disputes", response_model=Page[answers.Dispute])
def disputes(read: Read, filters: FilteredOfAnyKind, window: Paged, closed: bool = False) -> Any:
    """The open disputes; with `closed`, all."""
    view = read.answers(window.size)
    return paging.of_list(view.size, view.disputes(filters, closed=closed), window)


@router.get("/runs", response_model=SearchPage[answers.RunSummary])
def runs(read: Read, filters: Filtered, window: Paged) -> Any:
    """The group with the newest run first, and each group's runs by rank."""
    view = read.view(window.size)
    return paging.of_groups(view, filters, window, lambda group, runs: map(group.summary, runs))


@router.get("/runs/{run}/history")
def history(read: Read, run: str) -> list[answers.Moment]:
    return read.answers().history(run)


@router.get("/runs/{run}/citation")
def citation(request: Request, read: Read, run: str) -> answers.Citation:
    return read.answers().cite(run, site=cited_address(request, read.latest))


@router.get("/runs/{run}/since/{point}")
def since(read: Read, run: str, point: str) -> list[answers.Explanation]:
    """Whether the run was retracted, superseded, barred, voided or flagged after that point."""
    return read.answers().since(run, point)


@router.get("/runs/{run}/proof", response_class=PlainTextResponse)
def run_proof(read: Read, run: str) -> bytes:
    """A C2SP tlog-proof of the run's ingest, for `kledger verify`."""
    return read.answers().prove(run)


@router.get("/runs/{run:path}")
def run(read: Read, run: str) -> answers.RunDetail:
    """By its digest or the start of it, a KernelIndex id, or its source's id."""
    return read.answers().show(run)


@router.get("/groups/{group}")
def ranking(read: Read, group: str, window: Paged, by: str | None = None) -> RankingPage:
    """By the start of a comparison key or group id. `by` is `measured` or a figure."""
    view, stop = read.answers(window.size), window.offset + window.limit
    found = view.rank(group=group, by=by, limit=window.limit, offset=window.offset)
    return RankingPage(
        **dict(found), next=window.after(view.size, stop) if stop < found.total else None
    )


@router.get("/records", response_model=SearchPage[answers.Record])
def records(
    read: Read, filters: Filtered, window: Paged, history: bool = False, retracted: bool = False
) -> Any:
    view = read.view(window.size)
    return paging.of_groups(
        view, filters, window, partial(search.records, history=history, retracted=retracted)
    )


@router.get("/standings", response_model=Page[answers.Standing])
def standings(read: Read, source: str, window: Paged, gpu: str = "", protocol: str = "") -> Any:
    """A source's entrants, by their wins in groups that hold another entrant too."""
    view = read.answers(window.size)
    found = view.standings(source, gpu=gpu.strip() or None, protocol=protocol.strip() or None)
    return paging.of_list(view.size, found, window)


@router.get("/compare")
def compare(read: Read, run: Annotated[list[str], Query(max_length=8)]) -> answers.Comparison:
    return read.answers().compare(*run)


@router.get("/log", response_model=Page[answers.LogEntry])
def log(read: Read, filters: LogFiltered, window: Paged) -> Any:
    """Newest first."""
    view, narrowed = read.answers(window.size), dict[str, Any](filters)
    stop = window.offset if window.size else None
    found = list(view.log(stop=stop, limit=window.limit + 1, **narrowed))[::-1]
    more = window.after(view.size, found[-1].index + 1) if len(found) > window.limit else None
    return Page(size=view.size, items=found[: window.limit], next=more)


@router.get("/log/{index}")
def entry(read: Read, index: EntryIndex) -> answers.LogEntry:
    return read.answers().entry(index)


@router.get("/log/{index}/proof", response_class=PlainTextResponse)
def entry_proof(read: Read, index: EntryIndex) -> bytes:
    """A C2SP tlog-proof that carries the entry."""
    return read.answers().prove(index)
