"""What contributors and runners sign, whether for a ledger at hand or into a file."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ledger.api.paths import Paths, paths_of
from ledger.base.canonical import is_digest
from ledger.base.errors import BadInput
from ledger.events.types import AttestationType, DisputeType, Type
from ledger.opened.ledger import OpenLedger
from ledger.reports import RerunReport, Written
from projections.queries.lookup import find_run

if TYPE_CHECKING:
    from ledger.jobs.rerun.job import RerunJob
    from ledger.opened.writer import EventWriter
    from ledger.sources.items import Declared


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
        return self._reruns(dry_run).from_files(paths_of(traces), run, declared, paths_of(library))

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
        job = self._reruns(dry_run)
        return job.from_harness(command, timeout, run, declared, paths_of(library))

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
        return self._reruns(dry_run).typed(run, gpu, latency, status, observed_at)

    def _reruns(self, dry_run: bool) -> "RerunJob":
        from ledger.jobs.rerun.job import RerunJob

        return RerunJob(self._readable(), self._writer, self._digest, dry_run=dry_run)

    def _digest(self, run: str) -> str:
        if opened := self._readable():
            return opened.mended(lambda: find_run(opened.view(), run).digest)
        if not is_digest(digest := "sha256:" + run.strip().removeprefix("sha256:")):
            raise BadInput("with no ledger to look in, name the run by its whole digest")
        return digest
