"""What contributors and runners sign, whether for a ledger at hand or into a file."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ledger.base.canonical import is_digest
from ledger.base.errors import BadInput, NotAllowed
from ledger.events.types import AttestationType, DisputeType, Type
from ledger.home import Home
from ledger.opened.ledger import OpenLedger
from ledger.reports import RerunReport, SubmitReport, Written
from projections.queries.lookup import find_run

if TYPE_CHECKING:
    from ledger.jobs.rerun.record import Line
    from ledger.opened.writer import EventWriter
    from ledger.signing.keys import Key
    from ledger.sources.inputs import Input
    from ledger.sources.items import Declared
    from ledger.sources.library import Library

    _Recorder = Callable[[list[Line]], RerunReport]

Paths = str | Path | Iterable[str | Path]


def paths_of(given: Paths) -> list[Path]:
    return [Path(given)] if isinstance(given, (str, Path)) else [Path(path) for path in given]


class Signing(ABC):
    @abstractmethod
    def _writer(self) -> "EventWriter": ...

    @abstractmethod
    def _readable(self) -> OpenLedger | None:
        """The ledger, if it can be read from here."""

    def attest(
        self,
        run: str,
        type: AttestationType,
        note: str,
        *,
        measured: str | None = None,
        environment: str | None = None,
        url: str | None = None,
    ) -> Written:
        """Add a signed reproduction or note to a run. It never changes a level or a rank.

        Args:
            run: The run's name.
            type: `"reproduced"`, `"could_not_reproduce"`, `"environment_note"` or
                `"regression_observed"`.
            note: What you found, in up to 2,000 characters.
            measured: The value that you measured, with its unit, such as `"61us"`.
            environment: Where you measured it, in up to 200 characters.
            url: An https link to logs or code.

        Raises:
            NotFound: The name matches no run.
            NotAllowed: The policy admits only granted keys, and this key has no role.
        """
        from ledger.jobs.corrections import quantity
        from ledger.opened.writer import reasoned

        writer = self._writer()
        body = {"run": self._digest(run), "type": type, "measured": quantity(measured)}
        return writer.commit([reasoned(Type.ATTESTED, note, environment, url, **body)])

    def dispute(
        self, run: str, type: DisputeType, reason: str, *, url: str | None = None
    ) -> Written:
        """Report a problem with a run, for a maintainer to resolve.

        Args:
            run: The run's name.
            type: `"incorrect_result"`, `"wrong_attribution"`, `"license_issue"`, `"comparability"`
                or `"other"`.
            reason: What is wrong, in up to 2,000 characters.
            url: An https link to the evidence.

        Raises:
            NotFound: The name matches no run.
            NotAllowed: The policy admits only granted keys, and this key has no role.
        """
        from ledger.opened.writer import reasoned

        writer = self._writer()
        draft = reasoned(Type.DISPUTED, reason, None, url, run=self._digest(run), type=type)
        return writer.commit([draft])

    def withdraw(self, entry: int, reason: str) -> Written:
        """Take back your own attestation or dispute.

        Args:
            entry: The index of its entry.
            reason: Why you take it back.

        Raises:
            NotFound: There is no such entry.
            BadInput: The entry is of another type, or an `Outbox` has no ledger to find it in.
            NotAllowed: Another key signed it.
        """
        from ledger.jobs.corrections import close

        if not (opened := self._readable()):
            raise BadInput("withdrawing needs a copy of the ledger, to find the entry in")
        return self._writer().commit([close(opened.view(), Type.WITHDRAWN, entry, reason)])

    def rerun(
        self,
        traces: Paths,
        *,
        run: str | None = None,
        declared: "Declared | None" = None,
        library: Paths = (),
        dry_run: bool = False,
    ) -> RerunReport:
        """Record each measurement in results files as a rerun of the run that it repeats.

        Args:
            traces: One or more harness traces or other results files, or folders of them.
            run: The run that was repeated. By default each measurement is matched to its run.
            declared: What the files leave out, such as the GPU's clocks.
            library: Files or folders of definitions and solutions that are not near the traces.
            dry_run: Report what would be recorded, and record nothing. Any key may do this.

        Returns:
            What became of each measurement. One that repeats no run raises nothing.

        Raises:
            NotFound: `run` matches no run.
            BadInput: A file cannot be read, or the files hold no result.
            NotAllowed: The key is not a runner's.
        """
        from ledger.sources.inputs import inputs_of
        from ledger.sources.library import Library

        record, known = self._recorder(dry_run), Library(paths_of(library))
        with inputs_of(paths_of(traces)) as files:
            return self._traced(record, run, files, declared, known, None)

    def rerun_command(
        self,
        command: Sequence[str],
        *,
        timeout: float = 3600,
        run: str | None = None,
        declared: "Declared | None" = None,
        library: Paths = (),
        dry_run: bool = False,
    ) -> RerunReport:
        """Run a harness, and record the traces that it prints or writes as reruns.

        Args:
            command: The program and its arguments. No shell reads them.
            timeout: How many seconds the harness may take.
            run: As for `rerun`.
            declared: As for `rerun`.
            library: As for `rerun`.
            dry_run: Record nothing. The harness still runs, and its traces are kept in a file.

        Raises:
            NotFound: `run` matches no run.
            BadInput: The harness cannot be started, or gives no trace.
            NotAllowed: The key is not a runner's. The harness is not started then.
            Unavailable: The harness ran out of time.
        """
        from tempfile import TemporaryDirectory

        from ledger.jobs.rerun.command import HarnessCommand
        from ledger.jobs.rerun.harness import keeping, run_harness
        from ledger.sources.items import Declared
        from ledger.sources.library import Library

        record, run = self._recorder(dry_run), self._target(run)
        harness, said = HarnessCommand(command), declared or Declared()
        # These are read before the harness starts, since they may be edited while it runs.
        known = Library(paths_of(library))
        problem = [*paths_of(library), *known.add_harness_files(harness.problem_files())]
        notices = harness.notices(said.clocks)
        with TemporaryDirectory() as scratch:
            local_times = said.timezone is None
            traces, log = run_harness(harness, timeout, Path(scratch), local_times=local_times)
            home = opened.home if (opened := self._readable()) else Home()
            report = keeping(
                traces, home, problem, lambda: self._traced(record, run, [traces], said, known, log)
            )
        return report.with_notices(notices)

    def rerun_typed(
        self,
        run: str,
        *,
        gpu: str,
        latency: str | None = None,
        status: str | None = None,
        observed_at: str | None = None,
        dry_run: bool = False,
    ) -> RerunReport:
        """Record a rerun that has no trace. It is marked as typed in wherever it is shown.

        Args:
            run: The run that was repeated.
            gpu: The name of the GPU that it ran on.
            latency: The time that it took, with its unit, such as `"61.2us"`.
            status: How it failed, such as `"incorrect_numerical"`, in place of `latency`.
            observed_at: When it was measured. The default is now.
            dry_run: Report what would be recorded, and record nothing.

        Raises:
            NotFound: The name matches no run.
            BadInput: There is neither a latency nor a failure, or there are both.
            NotAllowed: The key is not a runner's.
        """
        from ledger.jobs.rerun.record import typed

        record = self._recorder(dry_run)
        return record([typed(self._digest(run), gpu, latency, status, observed_at)])

    def _traced(
        self,
        record: "_Recorder",
        run: str | None,
        files: "Sequence[Input]",
        declared: "Declared | None",
        library: "Library",
        log: "Input | None",
    ) -> RerunReport:
        from ledger.jobs.rerun.record import traced
        from ledger.sources.items import Declared

        view = opened.view() if (opened := self._readable()) else None
        said = declared or Declared()
        lines, notices = traced(view, self._target(run), files, said, library, log)
        return record(lines).with_notices(notices)

    def _recorder(self, dry_run: bool) -> "_Recorder":
        """Raises at once if the key is no runner's, except in a dry run, which anyone may make."""
        from ledger.jobs.rerun.preview import preview
        from ledger.jobs.rerun.record import record

        opened = self._readable()
        if not dry_run:
            return partial(record, opened, self._runner())
        try:
            return partial(preview, opened, self._runner().key)
        except (NotAllowed, BadInput) as error:
            notice = f"this could not be recorded as it is: {str(error).splitlines()[0]}"
            return lambda lines: preview(opened, None, lines).with_notices([notice])

    def _runner(self) -> "EventWriter":
        from ledger.jobs.rerun.record import require_runner

        writer = self._writer()
        if opened := self._readable():
            require_runner(opened, writer)
        return writer

    def _target(self, run: str | None) -> str | None:
        return None if run is None and self._readable() else self._digest(run or "")

    def _digest(self, run: str) -> str:
        if opened := self._readable():
            return opened.mended(lambda: find_run(opened.view(), run).digest)
        if not is_digest(digest := "sha256:" + run.strip().removeprefix("sha256:")):
            raise BadInput("with no ledger to look in, name the run by its whole digest")
        return digest


class Outbox(Signing):
    """Signs one action into a new file, which a maintainer appends with `ingest`.

    Names, arguments and general errors are those of `Ledger`. Most of the ledger's rules are
    applied only when the file is ingested. Each action needs an `Outbox` of its own.
    """

    def __init__(self, path: str | Path, *, key: "Key", ledger: "str | Signing") -> None:
        """Prepare to sign. The file is written by the action.

        Args:
            path: The file to write.
            key: The key that signs.
            ledger: An open `Ledger`. If you cannot reach it, give the `id` from its status, and
                name runs by their whole digests.

        Raises:
            BadInput: `path` exists, or the id is not a whole digest.
        """
        self._path, self._key = Path(path), key
        self._opened = None if isinstance(ledger, str) else ledger._readable()
        self._id = (
            self._opened.id if self._opened else "sha256:" + str(ledger).removeprefix("sha256:")
        )
        if not is_digest(self._id):
            raise BadInput("a ledger's id is a whole digest; `kledger status` prints it")
        if self._path.exists():
            raise BadInput(f"{path} exists already; choose another name or remove it")

    def submit(
        self,
        paths: Paths,
        *,
        declared: "Declared | None" = None,
        library: Paths = (),
        skip_invalid: bool = False,
    ) -> SubmitReport:
        """Sign your own results, with the files that they need. Any key may submit.

        Everything in the submission becomes public.

        Args:
            paths: One or more results files or folders, as for `Ledger.ingest`.
            declared: What the files leave out, such as the GPU's clocks.
            library: Files or folders of definitions and solutions that are not near the traces.
            skip_invalid: Sign for the valid rows, and list the others in the report.

        Raises:
            BadInput: A row is invalid, there are no runs or too many, or a file holds a private
                key.
        """
        from ledger.jobs.submit.job import submit
        from ledger.jobs.submit.packing import SubmitRequest
        from ledger.sources.inputs import inputs_of
        from ledger.sources.items import Declared
        from ledger.sources.library import Library

        with inputs_of(paths_of(paths)) as files:
            known = Library(paths_of(library))
            request = SubmitRequest(files, declared or Declared(), known, skip_invalid)
            return submit(self._opened, self._id, self._key, request, self._path)

    def _writer(self) -> "EventWriter":
        from ledger.opened.writer import EventWriter

        return EventWriter(self._key, self._id, self._path)

    def _readable(self) -> OpenLedger | None:
        return self._opened
