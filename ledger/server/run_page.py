"""The page of one run, which is the page that is asked for most."""

import threading
import time
from functools import partial
from typing import NamedTuple

from fastapi import Request, Response

from ledger.base.canonical import is_digest
from ledger.base.errors import LedgerError
from ledger.server import code
from ledger.server.address import cited_address
from ledger.server.descriptions import Description
from ledger.server.host import Host, Visit, logger
from ledger.server.render import render, variables_of
from ledger.server.stopping import Stopped, stop_if_told, stopping_when
from projections.answers import RunDetail, Witnessed
from projections.model.group import Group
from projections.model.run import Run
from projections.queries import unmeasured
from projections.queries.cite import cite_run
from projections.queries.detail import detail
from projections.queries.lookup import find_run
from projections.queries.since import since

_QUICK = 0.05  # seconds of CPU, which is some twenty ordinary pages


class Asked(NamedTuple):
    request: Request
    digest: str
    abandoned: threading.Event


def page_of(request: Request, read: Visit, run: Run, *, writable: bool) -> Response:
    group, existed_by = Group(run.view, run.row.grp), read.existed_by(run.row.entry)
    return render(
        request,
        read,
        "run.html",
        description=_description(read, run, group, existed_by),
        citation=cite_run(run, group, existed_by, cited_address(request, read.latest)),
        digest=run.digest,
        unit=run.row.unit,
        ledger_id=read.host.opened.id,
        writable=writable,
        policy=run.view.policy,
    )


def _description(read: Visit, run: Run, group: Group, existed_by: Witnessed | None) -> Description:
    """One that was kept, if it still holds."""
    view, describe = run.view, partial(_describe, read, run, group, existed_by)
    # A mirror fetches each text when it is first read, so what it lacks now it may have next time.
    if any(read.point) or read.host.opened.location.is_remote:
        return describe()
    conditions = (
        run.latest_remark,
        group.holder and group.run(group.holder.run).latest_remark,  # its flags are quoted
        view.bars.entry_barring_new_reruns(view, run.row.protocol),  # goes by the latest time
        existed_by,
    )
    return read.host.descriptions.of_run(view, run.digest, conditions, describe)


def _describe(read: Visit, run: Run, group: Group, existed_by: Witnessed | None) -> Description:
    view, shown = run.view, detail(run, group, existed_by)
    files = _code_of(run, shown)
    parts = variables_of(
        "description.html",
        run=shown,
        link=read.point.link,
        since=since(run, read.latest) if read.as_of else [],
        code=code.listings(files or []),
        code_files=len(files or []),
        artifact_names={
            each.digest: code.capture_of(view, each.digest)["name"]
            for each in shown.artifacts
            if each.held == "public"
        },
        measured_beside=[each.sample() for each in unmeasured.measured_beside(view, run.row)],
    )
    return Description(
        title=shown.title,
        headline=parts["headline"],
        notes=parts["notes"],
        facts=parts["facts"],
        manifest=parts["manifest"],
        is_whole=files is not None,
    )


def _code_of(run: Run, shown: RunDetail) -> list[code.CodeFile] | None:
    """The page does not fail for want of a file. Its download, among the artifacts, says why."""
    try:
        return code.files_of(run.view, shown.artifacts, shown.manifests.get("implementation"))
    except LedgerError as error:
        logger.warning("the code of run %s cannot be shown: %s", run.digest, error)
        return None


def run_asked_for(request: Request) -> str | None:
    """The digest, if the request is for a run's page at its own address and in the present."""
    match request.scope["path"].split("/"):
        case ["", "runs", str(name)] if is_digest(name) and not request.scope["query_string"]:
            return name
    return None


def pages_of(host: Host, asked: list[Asked]) -> list[Response | Exception | None]:
    """The present pages of several runs, for one look at the log's head and one transaction."""
    read = Visit(host, as_of=None, observed_before=None)
    read.view()  # which may have to catch up, and no page is to be charged for that
    writable = host.appender() is not None
    with host.one_transaction():
        return [_if_quick(each, read, writable=writable) for each in asked]


def _if_quick(asked: Asked, read: Visit, *, writable: bool) -> Response | Exception | None:
    """None for a page that would hold up the batch. The route then makes it, in a thread."""
    started, cpu_before = time.monotonic(), time.thread_time()

    def should_stop() -> bool:
        # The CPU clock costs a system call, and cannot have gone further than the other.
        is_slow = time.monotonic() - started > _QUICK and time.thread_time() - cpu_before > _QUICK
        return is_slow or asked.abandoned.is_set()

    try:
        with stopping_when(should_stop):
            stop_if_told()
            run = find_run(read.view(), asked.digest)
            return page_of(asked.request, read, run, writable=writable)
    except Stopped:
        return None
    except Exception as error:  # whatever one request causes is its alone
        return error
