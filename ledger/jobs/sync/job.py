"""Syncing each source in turn. One that fails does not stop the others."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from ledger.base.errors import LedgerError, Unavailable
from ledger.base.files import locked
from ledger.events.types import Type
from ledger.home import private_folder
from ledger.jobs.sync import gpumode, single_file, sol_execbench
from ledger.jobs.sync.config import (
    GpuModeConfig,
    SolExecBenchConfig,
    SourceConfig,
    UrlConfig,
    read_config,
)
from ledger.jobs.sync.downloads import Downloads
from ledger.jobs.sync.fetched import Fetched
from ledger.jobs.sync.update import SourceUpdate
from ledger.opened.ledger import OpenLedger
from ledger.opened.writer import EventWriter
from ledger.reports import SyncedSource, SyncReport
from ledger.rules.book import authorise


def sync(
    opened: OpenLedger, config: Path, writer: Callable[[], EventWriter], *, dry_run: bool
) -> SyncReport:
    sources = read_config(config)
    signer = None if dry_run else writer()
    opened.refresh()
    if signer:  # before an hour is spent on fetching
        authorise(opened.store.facts(), signer.key.public, Type.INGESTED)
    with locked(opened.cache / "sync.lock"):
        synced = [_sync_one(opened, source, signer) for source in sources]
    exit_code = next((each.exit_code for each in synced if each.exit_code), 0)
    return SyncReport(
        ok=not exit_code,
        exit_code=exit_code,
        dry_run=dry_run,
        size=opened.held_view().size,
        appended=sum(each.appended for each in synced),
        sources=synced,
    )


def _sync_one(opened: OpenLedger, source: SourceConfig, writer: EventWriter | None) -> SyncedSource:
    if not source.enabled:
        return SyncedSource(name=source.name, outcome="off")
    try:
        cache = private_folder(opened.cache / "sync" / source.name)
        with (
            TemporaryDirectory(prefix="kledger-") as scratch,
            closing(Downloads(source, Path(scratch), cache, opened.progress)) as downloads,
        ):
            fetched = _fetch(source, downloads)
            downloads.prune_cache()
            return SourceUpdate(opened, source, fetched, downloads.all, writer).run()
    except (LedgerError, OSError) as error:
        return SyncedSource(
            name=source.name,
            outcome="failed",
            error="\n".join([str(error), *getattr(error, "__notes__", ())]),
            exit_code=getattr(error, "exit_code", Unavailable.exit_code),
        )


def _fetch(source: SourceConfig, downloads: Downloads) -> Fetched:
    if isinstance(source, GpuModeConfig):
        return gpumode.fetch(source, downloads)
    if isinstance(source, SolExecBenchConfig):
        return sol_execbench.fetch(source, downloads)
    assert isinstance(source, UrlConfig)
    return single_file.fetch(source, downloads)
