"""An open ledger. Jobs are imported where they are called, since most commands need just one."""

from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from ledger import reports
from ledger.api.correcting import Correcting
from ledger.api.governing import Governing
from ledger.api.paths import Paths, paths_of
from ledger.api.view import LedgerView
from ledger.base.errors import Unavailable
from ledger.base.progress import Progress, silent
from ledger.base.warn import warn
from ledger.home import Home
from ledger.opened.ledger import OpenLedger
from ledger.opened.location import Location
from ledger.opened.policy_file import policy_if_named
from ledger.opened.trust_file import GivenTrust
from ledger.opened.witnessing import Witnessing
from ledger.signing.key_text import Passphrase
from projections.model.view import Point, Time
from projections.queries.search import Filters

if TYPE_CHECKING:
    from ledger.signing.keys import Key
    from ledger.sources.items import Declared


class Ledger(Correcting, Governing):
    """An open ledger. Write to it here, and put questions to its `view()`.

    Threads may share one. Use it in a `with` block, or call `close`.

    A run is named by its digest or the start of that, by a KernelIndex id, or by its source's id. A
    `reason` or `note` is published. An event that would change nothing raises no error: its receipt
    in the answer says why it was not appended.

    Each method lists the errors that are particular to it. These apply to all of them:

    Raises:
        BadInput: An argument is malformed, or a name matches more than one thing.
        NotAllowed: On a write, there is no key, the key is revoked or lacks the role, or this copy
            of the ledger may not be written.
        Unavailable: The ledger cannot be reached, read or written now, or a later release wrote it.
        VerificationFailed: The ledger is damaged, or a remote one fails its checks.
        OSError: The system refused a file or folder.
    """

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
        """Open a ledger that exists.

        Args:
            location: A folder, a postgresql URL, a server's URL or a published copy. The default is
                KLEDGER_LEDGER, or else `.kledger`.
            key: The key that signs: a `Key`, a key file's path, or its text. The default is
                KLEDGER_KEY, or else the key that `create` made. Reading needs no key.
            passphrase: The key's passphrase, or a function that is called if one is needed.
                KLEDGER_PASSPHRASE takes precedence.
            home: The folder for keys, remembered checkpoints and caches. The default is
                KLEDGER_HOME, or else the user's own data and cache folders.
            progress: Long jobs call it with the stage, the work done, and the total or None.
            offline: Write without checking the place where the ledger is published.
            confirm_clock: Write even if the clock is over a year past the last entry.

        Raises:
            BadInput: `location` is a URL of another kind.
            Unavailable: There is no ledger there.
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
        """Start a new ledger, and open it.

        Args:
            location: A folder or a postgresql URL, with the same default as in `Ledger()`.
            origin: The ledger's permanent name, such as `example.org/kernels`.
            name: What to call its first maintainer.
            url: Where it will be served. Citations link to it.
            key: The first maintainer's key. Without it, a new one is made and kept in `home`.
            home: The folder that keeps the log key, with the same default as in `Ledger()`.

        Raises:
            BadInput: `location` already holds a ledger or cannot hold one, or `home` is inside it.
        """
        from ledger.jobs.governance import create

        create(Location(location), Home(home), origin, name, key, url)
        return cls(location, key=key, home=home)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connections to the ledger and its projections."""
        self._opened.close()

    def view(
        self,
        as_of: Point | None = None,
        *,
        observed_before: Time | None = None,
        trust: GivenTrust | None = None,
        witnesses: str | Path | None = None,
    ) -> LedgerView:
        """What the ledger knew at one point, ready for questions.

        Args:
            as_of: A tree size or a time. The default is now. A time is a `date`, a `datetime`
                (local time if it is naive), or text (UTC unless it has a zone).
            observed_before: Count only what was measured before this time.
            trust: A trust file's path, or a mapping with its keys. Levels and flags follow it.
            witnesses: A witness policy's path. Witnessed times and proofs follow its quorum.

        Raises:
            BadInput: The ledger has no such point, or the trust file or policy is malformed.
        """
        opened, policy = self._opened, policy_if_named(witnesses)
        view = opened.view(as_of, observed_before, trust)
        return LedgerView(opened, view, Witnessing(opened.store, policy))

    def checkpoint(self, as_of: Point | None = None) -> bytes:
        """A signed checkpoint, with a line for each witness's latest cosignature of it.

        Args:
            as_of: Give the first checkpoint at hand that covers this tree size or time. The default
                is the latest checkpoint.

        Raises:
            BadInput: The ledger has no such point.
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
        """Check results files, then append what is new. It needs an importer or a maintainer.

        Args:
            paths: One or more files or folders. `-` is standard input.
            declared: What the files leave out, such as their source or time zone.
            library: Files or folders of definitions and solutions that are not near the traces.
            public: Let the files themselves be published and served.
            dry_run: Report what would be appended, and append nothing.
            skip_invalid: Take the valid rows, and list the others in the report.

        Raises:
            BadInput: A file cannot be read, a row is invalid, or there is nothing to ingest.
                Nothing is appended then.
        """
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
        """Fetch the configured sources, and append what is new. It needs an importer.

        Args:
            config: The TOML file that lists the sources.
            dry_run: Fetch and report, and append nothing.

        Returns:
            A report for each source. A source that fails raises nothing, so check `ok`.

        Raises:
            BadInput: `config` is missing or malformed.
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
        """Replay the log, and check every signature, rule and hash. It needs no private key.

        Args:
            vkey: The log's public key, which you got from somewhere that you trust.
            checkpoints: Checkpoints that you saved earlier. The log must extend each.
            full: Check every entry again, not only those since the last audit.
            projections: If false, skip every check and finding that needs the projections.
            sources: Also compare each run with the file that it was read from.
            files: Your own copies of private source files, or folders of them. Implies `sources`.
            witnesses: A witness policy's path. Its quorum must have cosigned this log.
            max_age: How recently the quorum must have cosigned, such as `"2h"`.
            ask_witnesses: Also ask each witness for the latest checkpoint that it has seen.

        Raises:
            AuditFailed: The log fails a check. Its `report` has the cause and any bad entry.
            BadInput: A key, checkpoint or policy is malformed, `sources` is set without
                `projections`, or `max_age` or `ask_witnesses` is set without `witnesses`.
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
        """Compute the projections again from the whole log.

        Returns:
            The tree size that they now cover.
        """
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
        title: str | None = None,
        authors: str | Sequence[str] = (),
        doi: str | None = None,
    ) -> reports.Snapshot:
        """Write a signed snapshot of one point. It appears whole or not at all.

        Args:
            folder: Where to write it. A name that ends in `.zip` gives one zip file.
            format: The format of its tables.
            as_of: As for `view`.
            observed_before: As for `view`.
            trust: As for `view`.
            filters: Which runs to include. The default is all of them.
            with_log: Pack the whole log in, so that `verify` can replay it with no ledger.
            overwrite: Replace the snapshot that is already there.
            witnesses: A witness policy's path. The snapshot is tied to a checkpoint that its quorum
                cosigned, if there is one.
            title: The title by which it is cited.
            authors: One author or several. Give a person as `"Family, Given"`.
            doi: The DOI that you reserved for it.

        Raises:
            BadInput: `folder` holds something else, or holds a snapshot and `overwrite` is not set.
            NotAllowed: There is no key to sign with. Any key will do.
            Unavailable: The format is Parquet, and pyarrow is not installed.
        """
        from ledger.jobs.snapshots.credits import checked
        from ledger.jobs.snapshots.export import export

        credits = checked(title, authors, doi)
        opened, key, policy = self._opened, self.key, policy_if_named(witnesses)
        view = opened.view(as_of, observed_before, trust)
        return opened.mended(
            lambda: export(
                opened,
                view,
                filters or Filters(),
                format,
                key,
                Path(folder),
                credits=credits,
                with_log=with_log,
                overwrite=overwrite,
                witnesses=policy,
            )
        )

    def publish(self, folder: str | Path, *, at: str | None = None) -> reports.Published:
        """Write the log as static files for any web host, or bring them up to date.

        Args:
            folder: Where to write them. Private files are left out.
            at: The URL or folder where others will find them. From then on, every write first
                checks that place and catches up from it. An empty string turns that off.

        Raises:
            BadInput: `folder` cannot hold a published copy, or `at` is no URL or published folder.
            NotAllowed: `folder` holds another history, so publishing would fork the log.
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
