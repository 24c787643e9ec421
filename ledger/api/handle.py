"""An open ledger. Jobs are imported where they are called, since most commands need just one."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from ledger import reports
from ledger.api.signing import Paths, Signing, paths_of
from ledger.api.view import LedgerView
from ledger.base.canonical import present
from ledger.base.errors import Unavailable
from ledger.base.progress import Progress, silent
from ledger.base.warn import warn
from ledger.events.types import Outcome, Role, Type
from ledger.home import Home
from ledger.opened.ledger import OpenLedger
from ledger.opened.location import Location
from ledger.opened.policy_file import policy_if_named
from ledger.opened.trust_file import GivenTrust
from ledger.opened.witnessing import Witnessing
from ledger.reports import Written
from projections.model.run import Run
from projections.model.view import Point, Time
from projections.queries.bars import Span
from projections.queries.lookup import find_run
from projections.queries.search import Filters

if TYPE_CHECKING:
    from ledger.opened.writer import EventWriter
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

    @cached_property
    def key(self) -> "Key":
        """The key that signs."""
        from ledger.opened.keyring import signing_key

        return signing_key(self._given_key, self._passphrase, self._opened)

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

    def retract(self, runs: str | Iterable[str], reason: str) -> Written:
        """Retract one run or many, in one commit."""
        from ledger.opened.writer import reasoned

        return self._writer().commit(
            [reasoned(Type.RETRACTED, reason, run=run.digest) for run in self._runs(runs)]
        )

    def reinstate(
        self,
        runs: str | Iterable[str],
        reason: str,
        *,
        undo: Literal["retraction", "supersession"] | None = None,
    ) -> Written:
        from ledger.jobs.corrections import reinstate

        return self._writer().commit([reinstate(run, reason, undo) for run in self._runs(runs)])

    def supersede(self, run: str, *, by: str, reason: str) -> Written:
        from ledger.jobs.corrections import supersede

        writer = self._writer()
        [old], [new] = self._runs(run), self._runs(by)
        return writer.commit([supersede(old, new, reason)])

    def bar(
        self,
        protocol: str,
        reason: str,
        *,
        start: Time | None = None,
        until: Time | None = None,
        lift: bool = False,
    ) -> Written:
        """Bar a protocol's runs and reruns, present and future, observed from `start` to `until`.

        With `lift`, lift the bar with just that span; with no span, all the protocol's bars.
        """
        from ledger.jobs import corrections

        writer, view, span = self._writer(), self._opened.view(), Span.asked(start, until)
        if lift:
            return writer.commit(corrections.lift(view, protocol, reason, span))
        return writer.commit([corrections.bar(view, protocol, reason, span)])

    def resolve(
        self, entry: int, outcome: Outcome, reason: str, *, retract: bool = False
    ) -> Written:
        """Close the dispute at `entry`; with `retract`, retract its run in the same commit."""
        from ledger.jobs.corrections import resolve

        return self._writer().commit(resolve(self._opened.view(), entry, outcome, reason, retract))

    def hide(self, entry: int, reason: str) -> Written:
        from ledger.jobs.corrections import close

        return self._writer().commit([close(self._opened.view(), Type.HIDDEN, entry, reason)])

    def erase(
        self, target: int | str | Iterable[int | str], reason: str, *, copies: bool = False
    ) -> Written:
        """Erase an entry's text or file, or the blob with this digest. It cannot be undone.

        `target` may be several of those, and `12-40` is a range of entries. The answer's `copies`
        lists the same signer's other entries with the same text; `copies=True` erases them too.
        """
        from ledger.jobs.erase import erase

        targets = [target] if isinstance(target, (int, str)) else list(target)
        writer = self._writer()
        return erase(self._opened.view(), writer, targets, reason, copies=copies)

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
        from ledger.jobs.governance import PolicyChange, set_policy

        change = PolicyChange(tolerance, protocols or {}, groups or {}, attesters, url)
        return set_policy(self._opened, self._writer(), change)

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
        from ledger.opened.keyring import public_key

        writer = self._writer()
        revoked = public_key(self._opened.view(), key)
        return revoke(self._opened, writer, revoked, reason, compromised_since)

    def rotate_key(self, old: str | Path, new: str | Path) -> Written:
        """Give `new` the grant of `old`, and revoke `old`, in one commit."""
        from ledger.jobs.governance import replace_key
        from ledger.opened.keyring import public_key
        from ledger.signing.keys import read_public_key

        writer, view = self._writer(), self._opened.view()
        return replace_key(view, writer, public_key(view, old), read_public_key(new))

    def rotate_log_key(self) -> reports.Rotated:
        """The old key signs checkpoints too, for the witnesses' sake, until `retire_log_keys`."""
        from ledger.jobs.rotation import rotate_log_key

        return rotate_log_key(self._opened, self._writer())

    def retire_log_keys(self) -> reports.Retired:
        """From the next commit on, this host signs with the current log key alone."""
        from ledger.jobs.rotation import retire_log_keys

        return retire_log_keys(self._opened)

    def collect(self, witnesses: str | Path, *, timeout: float = 10) -> reports.Collected:
        """Ask the witnesses in a policy file to cosign the latest checkpoint, and keep their lines.

        A witness's fault raises nothing: see the answer's `quorum_met` and `alarm`.
        """
        from ledger.jobs.collect import collect
        from ledger.opened.policy_file import read_policy

        return collect(self._opened, read_policy(witnesses), timeout)

    def dismiss_alarms(self) -> reports.Dismissed:
        """Let writes go on after a witness's alarm. If the witness was right, they fork the log."""
        from ledger.jobs.collect import dismiss

        return dismiss(self._opened)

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

    def _runs(self, names: str | Iterable[str]) -> list[Run]:
        wanted = [names] if isinstance(names, str) else list(names)
        view = self._opened.view()
        found = self._opened.mended(lambda: [find_run(view, name) for name in wanted])
        return list({run.digest: run for run in found}.values())

    def _sign(self, kind: Type, **body: Any) -> Written:
        from ledger.opened.writer import Draft

        return self._writer().commit([Draft(kind, present(**body))])

    def _writer(self) -> "EventWriter":
        """It catches up with the published place, so call it before looking up any name."""
        from ledger.opened.writer import EventWriter

        sink = self._opened.sink
        self._opened.catch_up()
        self._opened.warn_of_clock()
        return EventWriter(self.key, self._opened.id, sink)

    def _readable(self) -> OpenLedger:
        return self._opened
