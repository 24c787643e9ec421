"""An open ledger. Jobs are imported where they are called, since most commands need just one."""

from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from ledger import reports
from ledger.api.correcting import Correcting
from ledger.api.governing import Governing
from ledger.api.signing import Paths, paths_of
from ledger.api.view import LedgerView
from ledger.api.writing import Passphrase
from ledger.base.errors import Unavailable
from ledger.base.progress import Progress, silent
from ledger.base.warn import warn
from ledger.home import Home
from ledger.opened.ledger import OpenLedger
from ledger.opened.location import Location
from ledger.opened.policy_file import policy_if_named
from ledger.opened.trust_file import GivenTrust
from ledger.opened.witnessing import Witnessing
from projections.model.view import Point, Time
from projections.queries.search import Filters

if TYPE_CHECKING:
    from ledger.signing.keys import Key
    from ledger.sources.items import Declared


class Ledger(Correcting, Governing):
    """Methods raise a `LedgerError` that names the cause, or the system's own `OSError`."""

    def __init__(
        self,
        location: str | Path | None = None,
        *,
        key: "Key | str | Path | None" = None,
        passphrase: Passphrase = None,
        home: str | Path | None = None,
        progress: Progress = silent,
        offline: bool = False,
        confirm_clock: bool = False,
    ) -> None:
        """`location` is a folder, a postgresql URL, a server's URL or a published copy.

        The defaults are those of the command line: KLEDGER_LEDGER, KLEDGER_KEY, KLEDGER_HOME.
        With `offline`, writes do not check the place where the ledger is published. With
        `confirm_clock`, they accept a clock that is over a year past the last entry.
        """
        self._opened = OpenLedger(
            Location(location), Home(home), progress, offline=offline, confirm_clock=confirm_clock
        )
        self._given_key, self._passphrase = key, passphrase

    @classmethod
    def create(
        cls,
        location: str | Path | None = None,
        *,
        origin: str,
        name: str = "maintainer",
        url: str | None = None,
        key: "Key | None" = None,
        home: str | Path | None = None,
    ) -> Self:
        """Start a ledger. Without `key`, its first maintainer gets a new one, kept under `home`."""
        from ledger.jobs.governance import create

        create(Location(location), Home(home), origin, name, key, url)
        return cls(location, key=key, home=home)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._opened.close()

    def view(
        self,
        as_of: Point | None = None,
        *,
        observed_before: Time | None = None,
        trust: GivenTrust | None = None,
        witnesses: str | Path | None = None,
    ) -> LedgerView:
        """What the ledger knew at a tree size or a time; by default, now.

        `trust` is a trust file's path, or a mapping with its keys. Levels and flags follow it.
        `witnesses` is a witness policy's path. Witnessed times and proofs follow its quorum.
        """
        opened, policy = self._opened, policy_if_named(witnesses)
        view = opened.view(as_of, observed_before, trust)
        return LedgerView(opened, view, Witnessing(opened.store, policy))

    def checkpoint(self, as_of: Point | None = None) -> bytes:
        """The latest signed checkpoint, or the first one at hand that covers `as_of`.

        Each witness's latest cosignature of it is one more line.
        """
        if as_of is not None:
            return self._opened.store.cosigned_checkpoint(self.view(as_of).size)
        self._opened.refresh()
        return self._opened.store.cosigned_checkpoint()

    def ingest(
        self,
        paths: Paths,
        *,
        declared: "Declared | None" = None,
        library: Paths = (),
        public: bool = False,
        dry_run: bool = False,
        skip_invalid: bool = False,
    ) -> reports.IngestReport:
        """Check files and folders whole, then append what is new. `-` is standard input."""
        from ledger.jobs.ingest.job import IngestJob, Options
        from ledger.sources.inputs import inputs_of
        from ledger.sources.items import Declared
        from ledger.sources.library import Library

        options = Options(declared or Declared(), public, skip_invalid)
        if not dry_run:
            self._opened.catch_up()
        with inputs_of(paths_of(paths)) as files:
            known = Library(paths_of(library))
            job = IngestJob(self._opened, lambda: self.key, files, known, options, dry_run=dry_run)
            return job.run()

    def sync(
        self, config: str | Path = "sync.toml", *, dry_run: bool = False
    ) -> reports.SyncReport:
        """Fetch the sources that a TOML file lists, and append their news.

        A source that fails raises nothing: the report has its error, and `ok` is false.
        """
        from ledger.jobs.sync.job import sync

        return sync(self._opened, Path(config), self._writer, dry_run=dry_run)

    def audit(
        self,
        *,
        vkey: str | None = None,
        checkpoints: Sequence[bytes] = (),
        full: bool = False,
        projections: bool = True,
        sources: bool = False,
        files: Paths = (),
        witnesses: str | Path | None = None,
        max_age: str | timedelta | None = None,
        ask_witnesses: bool = False,
    ) -> reports.AuditReport:
        """Raises AuditFailed, whose `report` names the first bad entry and the cause.

        With `sources`, each run is held against the file that it cites. `files` are your own
        copies of private ones, or folders of them, and imply `sources`.

        `witnesses` is the path of a policy, whose quorum must have cosigned a checkpoint of this
        log, within `max_age` (such as `"2h"`). `ask_witnesses` also asks each for its latest.
        """
        from ledger.jobs.audit.job import audit
        from ledger.jobs.audit.request import checked_request

        copies = paths_of(files)
        request = checked_request(
            vkey=vkey,
            checkpoints=checkpoints,
            full=full,
            projections=projections,
            sources=copies if sources or copies else None,
            policy=policy_if_named(witnesses),
            max_age=max_age,
            ask_witnesses=ask_witnesses,
        )
        return audit(self._opened, request)

    def rebuild(self) -> int:
        """Compute the projections again from entry 0. Returns the tree size."""
        opened = self._opened
        opened.refresh()
        return opened.mended(lambda: opened.projections.rebuild(opened.progress)).size

    def export(
        self,
        folder: str | Path,
        *,
        format: Literal["jsonl", "csv", "sqlite", "parquet", "manifests"] = "jsonl",
        as_of: Point | None = None,
        observed_before: Time | None = None,
        trust: GivenTrust | None = None,
        filters: Filters | None = None,
        with_log: bool = False,
        overwrite: bool = False,
        witnesses: str | Path | None = None,
    ) -> reports.Snapshot:
        """Write a signed snapshot of one point. It appears whole or not at all.

        With `witnesses`, a policy's path, it is tied to a checkpoint that meets that quorum.
        """
        from ledger.jobs.snapshots.export import export

        opened, key, policy = self._opened, self.key, policy_if_named(witnesses)
        request = (
            opened.view(as_of, observed_before, trust),
            filters or Filters(),
            format,
            key,
            Path(folder),
        )
        return opened.mended(
            lambda: export(
                opened, *request, with_log=with_log, overwrite=overwrite, witnesses=policy
            )
        )

    def publish(self, folder: str | Path, *, at: str | None = None) -> reports.Published:
        """Write, or bring up to date, the log as static files.

        `at` names the URL or folder where others find them. From then on, every write first checks
        that place and catches up from it. An empty text ends that.
        """
        from ledger.jobs.publish import publish
        from ledger.opened.published import name_place

        if at is None:
            try:  # the files of a copy that is behind would roll the place back when uploaded
                self._opened.catch_up()
            except Unavailable:
                warn("the place where this ledger is published cannot be checked, and may be ahead")
        published = publish(self._opened, Path(folder))
        if at is not None:
            name_place(self._opened.home.keys(self._opened.id), at)
        return published
