"""An open ledger. Jobs are imported where they are called, since most commands need just one."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from ledger.api.signing import Paths, Signing, paths_of
from ledger.api.view import LedgerView
from ledger.base.canonical import present
from ledger.base.progress import Progress, silent
from ledger.events.types import Outcome, Role, Type
from ledger.home import Home
from ledger.jobs import reports
from ledger.jobs.location import Location
from ledger.jobs.reports import Written
from ledger.jobs.site import Site
from projections.lookup import find_run
from projections.run import Run
from projections.search import Filters
from projections.view import Point, Time

if TYPE_CHECKING:
    from ledger.jobs.pen import Pen
    from ledger.signing.keys import Key
    from ledger.sources.items import Declared

Passphrase = str | Callable[[], str] | None


class Ledger(Signing):
    """Methods raise a `LedgerError` that names the cause, or the system's own `OSError`."""

    def __init__(
        self,
        location: str | Path | None = None,
        *,
        key: "Key | str | Path | None" = None,
        passphrase: Passphrase = None,
        home: str | Path | None = None,
        progress: Progress = silent,
    ) -> None:
        """`location` is a folder, a postgresql URL, a server's URL or a published copy.

        The defaults are those of the command line: KLEDGER_LEDGER, KLEDGER_KEY, KLEDGER_HOME.
        """
        self._site = Site(Location(location), Home(home), progress)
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
        self._site.close()

    @cached_property
    def key(self) -> "Key":
        """The key that signs."""
        from ledger.jobs.keyring import signing_key

        return signing_key(self._given_key, self._passphrase, self._site)

    def view(
        self, as_of: Point | None = None, *, observed_before: Time | None = None
    ) -> LedgerView:
        """What the ledger knew at a tree size or a time; by default, now."""
        return LedgerView(self._site, self._site.view(as_of, observed_before))

    def checkpoint(self, as_of: Point | None = None) -> bytes:
        """The latest signed checkpoint, or the first one at hand that covers `as_of`."""
        if as_of is not None:
            return self._site.store.checkpoint_covering(self.view(as_of).size)
        self._site.refresh()
        return self._site.store.checkpoint()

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
        from ledger.jobs.ingest import ingest
        from ledger.sources.inputs import inputs_of
        from ledger.sources.items import Declared
        from ledger.sources.library import Library

        with inputs_of(paths_of(paths)) as files, self._site.ingesting():
            return ingest(
                self._site,
                lambda: self.key,
                files,
                declared or Declared(),
                Library(paths_of(library)),
                public=public,
                dry_run=dry_run,
                skip_invalid=skip_invalid,
            )

    def retract(self, runs: str | Iterable[str], reason: str) -> Written:
        """Retract one run or many, in one commit."""
        from ledger.jobs.pen import reasoned

        drafts = [reasoned(Type.RETRACTED, reason, run=run.digest) for run in self._runs(runs)]
        return self._pen().commit(drafts)

    def reinstate(
        self,
        runs: str | Iterable[str],
        reason: str,
        *,
        undo: Literal["retraction", "supersession"] | None = None,
    ) -> Written:
        from ledger.jobs.corrections import reinstate

        return self._pen().commit([reinstate(run, reason, undo) for run in self._runs(runs)])

    def supersede(self, run: str, *, by: str, reason: str) -> Written:
        from ledger.jobs.corrections import supersede

        [old], [new] = self._runs(run), self._runs(by)
        return self._pen().commit([supersede(old, new, reason)])

    def resolve(
        self, entry: int, outcome: Outcome, reason: str, *, retract: bool = False
    ) -> Written:
        """Close the dispute at `entry`; with `retract`, retract its run in the same commit."""
        from ledger.jobs.corrections import resolve

        return self._pen().commit(resolve(self._site.view(), entry, outcome, reason, retract))

    def hide(self, entry: int, reason: str) -> Written:
        from ledger.jobs.corrections import close

        return self._pen().commit([close(self._site.view(), Type.HIDDEN, entry, reason)])

    def erase(self, target: int | str, reason: str) -> Written:
        """Erase an entry's text or file, or the blob with this digest. It cannot be undone."""
        from ledger.jobs.corrections import erase

        return self._pen().commit(erase(self._site.view(), target, reason))

    def set_policy(
        self,
        *,
        tolerance: float | None = None,
        protocols: Mapping[str, float | None] | None = None,
        groups: Mapping[str, float | None] | None = None,
        attesters: Literal["any", "granted"] | None = None,
        url: str | None = None,
    ) -> Written:
        """Change what is given. Tolerances are fractions; None removes a protocol's or group's."""
        from ledger.jobs.governance import changed_policy

        changes = tolerance, protocols or {}, groups or {}, attesters, url
        return self._sign(Type.POLICY, policy=changed_policy(self._site.view(), *changes))

    def grant(
        self,
        key: str | Path,
        *,
        role: Role,
        name: str,
        operator: str | None = None,
        machine: str | None = None,
    ) -> Written:
        """`key` is a public key file, an `ssh-ed25519` line, or a `Key.public`."""
        from ledger.signing.keys import read_public_key

        place = {"operator": operator, "machine": machine}
        return self._sign(Type.GRANTED, key=read_public_key(key), role=role, name=name, **place)

    def revoke(
        self, key: str | Path, reason: str, *, compromised_since: int | None = None
    ) -> Written:
        """`key` may also be a name or fingerprint that the ledger knows."""
        from ledger.jobs.governance import revoke
        from ledger.jobs.keyring import public_key

        revoked = public_key(self._site.view(), key)
        return revoke(self._site, self._pen(), revoked, reason, compromised_since)

    def rotate_key(self, old: str | Path, new: str | Path) -> Written:
        """Give `new` the grant of `old`, and revoke `old`, in one commit."""
        from ledger.jobs.governance import replace_key
        from ledger.jobs.keyring import public_key
        from ledger.signing.keys import read_public_key

        view = self._site.view()
        return replace_key(view, self._pen(), public_key(view, old), read_public_key(new))

    def rotate_log_key(self) -> Written:
        from ledger.jobs.governance import rotate_log_key

        return rotate_log_key(self._site, self._pen())

    def audit(
        self,
        *,
        vkey: str | None = None,
        checkpoints: Sequence[bytes] = (),
        full: bool = False,
        projections: bool = True,
    ) -> reports.AuditReport:
        """Raises AuditFailed, whose `report` names the first bad entry and the cause."""
        from ledger.jobs.audit import audit

        site = self._site
        return audit(site, vkey=vkey, checkpoints=checkpoints, full=full, projections=projections)

    def rebuild(self) -> int:
        """Compute the projections again from entry 0. Returns the tree size."""
        site = self._site
        site.refresh()
        return site.mended(lambda: site.projections.rebuild(site.progress)).size

    def export(
        self,
        folder: str | Path,
        *,
        format: Literal["jsonl", "csv", "sqlite", "parquet", "manifests"] = "jsonl",
        as_of: Point | None = None,
        observed_before: Time | None = None,
        filters: Filters | None = None,
        with_log: bool = False,
        overwrite: bool = False,
    ) -> reports.Snapshot:
        """Write a signed snapshot of one point. It appears whole or not at all."""
        from ledger.jobs.snapshots.export import export

        site, key = self._site, self.key
        request = site.view(as_of, observed_before), filters or Filters(), format, key, Path(folder)
        return site.mended(lambda: export(site, *request, with_log=with_log, overwrite=overwrite))

    def publish(self, folder: str | Path) -> reports.Published:
        """Write, or bring up to date, the log as static files."""
        from ledger.jobs.publish import publish

        return publish(self._site, Path(folder))

    def _runs(self, names: str | Iterable[str]) -> list[Run]:
        wanted = [names] if isinstance(names, str) else list(names)
        view = self._site.view()
        found = self._site.mended(lambda: [find_run(view, name) for name in wanted])
        return list({run.digest: run for run in found}.values())

    def _sign(self, kind: Type, **body: Any) -> Written:
        from ledger.jobs.pen import Draft

        return self._pen().commit([Draft(kind, present(**body))])

    def _pen(self) -> "Pen":
        from ledger.jobs.pen import Pen

        sink = self._site.sink
        return Pen(self.key, self._site.id, sink)

    def _readable(self) -> Site:
        return self._site
