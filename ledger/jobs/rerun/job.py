"""The three ways to give reruns: in files, by running a harness, or typed in."""

from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from ledger.base.errors import BadInput, NotAllowed
from ledger.events.types import Type
from ledger.home import Home
from ledger.jobs.rerun.command import HarnessCommand
from ledger.jobs.rerun.from_files import lines_of
from ledger.jobs.rerun.harness import record_or_keep, run_harness
from ledger.jobs.rerun.lines import PendingLine, typed_line
from ledger.jobs.rerun.preview import preview
from ledger.jobs.rerun.record import record
from ledger.opened.ledger import OpenLedger
from ledger.opened.writer import EventWriter
from ledger.reports import RerunReport
from ledger.rules.book import authorise
from ledger.sources.dates import zone_of
from ledger.sources.inputs import Input, inputs_of
from ledger.sources.items import Declared
from ledger.sources.library import Library

_BECOME_A_RUNNER = """
Make a runner's key, have a maintainer grant it, and sign with it:
  kledger key new runner.key
  kledger key grant runner.key.pub --role runner --name NAME --operator YOU --machine HOST
  kledger --key runner.key rerun ..."""


class RerunJob:
    def __init__(
        self,
        opened: OpenLedger | None,
        writer: Callable[[], EventWriter],
        digest_of: Callable[[str], str],
        *,
        dry_run: bool,
    ) -> None:
        """Raises at once if the key is no runner's, except in a dry run, which anyone may make.

        `opened` is None if the ledger cannot be read from here. `digest_of` finds a run by name.
        """
        self._opened, self._digest_of, self._dry_run = opened, digest_of, dry_run
        self._runner: EventWriter | None = None
        self._notices: list[str] = []
        try:
            self._runner = _as_runner(opened, writer())
        except (NotAllowed, BadInput) as error:
            if not dry_run:
                raise
            self._notices = [f"this could not be recorded as it is: {str(error).splitlines()[0]}"]

    def from_files(
        self, paths: list[Path], run: str | None, declared: Declared | None, library: list[Path]
    ) -> RerunReport:
        declared, known = _checked(declared), Library(library)
        with inputs_of(paths) as files:
            return self._record_files(files, run, declared, known)

    def from_harness(
        self,
        command: Sequence[str],
        timeout: float,
        run: str | None,
        declared: Declared | None,
        library: list[Path],
    ) -> RerunReport:
        run = self._target(run)  # so that a wrong name costs no time on the GPU
        harness, declared = HarnessCommand(command), _checked(declared)
        # These are read before the harness starts, since they may be edited while it runs.
        known = Library(library)
        problem = [*library, *known.add_harness_files(harness.problem_files())]
        notices = harness.notices(declared.clocks)
        with TemporaryDirectory() as scratch:
            local_times = declared.timezone is None
            traces, log = run_harness(harness, timeout, Path(scratch), local_times=local_times)
            home = self._opened.home if self._opened else Home()
            report = record_or_keep(
                traces,
                home,
                problem,
                lambda: self._record_files([traces], run, declared, known, log),
            )
        return report.with_notices(notices)

    def typed(
        self, run: str, gpu: str, latency: str | None, status: str | None, observed_at: str | None
    ) -> RerunReport:
        return self._record([typed_line(self._digest_of(run), gpu, latency, status, observed_at)])

    def _record_files(
        self,
        files: Sequence[Input],
        run: str | None,
        declared: Declared,
        library: Library,
        log: Input | None = None,
    ) -> RerunReport:
        view = self._opened.view() if self._opened else None
        lines, notices = lines_of(view, self._target(run), files, declared, library, log)
        return self._record(lines).with_notices(notices)

    def _record(self, lines: list[PendingLine]) -> RerunReport:
        if self._runner and not self._dry_run:
            return record(self._opened, self._runner, lines)
        key = self._runner.key if self._runner else None
        return preview(self._opened, key, lines).with_notices(self._notices)

    def _target(self, run: str | None) -> str | None:
        """None has each measurement matched to its run, which needs a ledger to look in."""
        return None if run is None and self._opened else self._digest_of(run or "")


def _checked(given: Declared | None) -> Declared:
    declared = given or Declared()
    zone_of(declared.timezone)
    return declared


def _as_runner(opened: OpenLedger | None, writer: EventWriter) -> EventWriter:
    """With no ledger at hand, the key's role is checked only when its file is ingested."""
    if opened:
        try:
            authorise(opened.store.facts(), writer.key.public, Type.RERUN)
        except NotAllowed as error:
            raise NotAllowed(f"{error}.{_BECOME_A_RUNNER}") from None
    return writer
