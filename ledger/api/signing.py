"""What contributors and runners sign, whether for a ledger at hand or into a file."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ledger.base.canonical import is_digest
from ledger.base.errors import BadInput
from ledger.events.types import AttestationType, DisputeType, Type
from ledger.home import Home
from ledger.jobs.reports import RerunReport, Written
from ledger.jobs.site import Site
from projections.lookup import find_run

if TYPE_CHECKING:
    from ledger.jobs.pen import Pen
    from ledger.signing.keys import Key
    from ledger.sources.inputs import Input
    from ledger.sources.items import Declared

Paths = str | Path | Iterable[str | Path]


def paths_of(given: Paths) -> list[Path]:
    return [Path(given)] if isinstance(given, (str, Path)) else [Path(path) for path in given]


class Signing(ABC):
    @abstractmethod
    def _pen(self) -> "Pen": ...

    @abstractmethod
    def _readable(self) -> Site | None:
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
        """Add a note to a run. It never changes a level or a rank. `measured` is like `61us`."""
        from ledger.jobs.corrections import quantity
        from ledger.jobs.pen import reasoned

        body = {"run": self._digest(run), "type": type, "measured": quantity(measured)}
        return self._pen().commit([reasoned(Type.ATTESTED, note, environment, url, **body)])

    def dispute(
        self, run: str, type: DisputeType, reason: str, *, url: str | None = None
    ) -> Written:
        from ledger.jobs.pen import reasoned

        draft = reasoned(Type.DISPUTED, reason, None, url, run=self._digest(run), type=type)
        return self._pen().commit([draft])

    def withdraw(self, entry: int, reason: str) -> Written:
        """Take back your own attestation or dispute."""
        from ledger.jobs.corrections import close

        if not (site := self._readable()):
            raise BadInput("withdrawing needs a copy of the ledger, to find the entry in")
        return self._pen().commit([close(site.view(), Type.WITHDRAWN, entry, reason)])

    def rerun(
        self,
        traces: Paths,
        *,
        run: str | None = None,
        declared: "Declared | None" = None,
        library: Paths = (),
    ) -> RerunReport:
        """Record each measurement in harness traces against the run that it repeats.

        `library` names definitions and solutions that do not lie near the traces.
        """
        from ledger.sources.inputs import inputs_of

        pen = self._runner()
        with inputs_of(paths_of(traces)) as files:
            return self._traced(pen, run, files, declared, library, None)

    def rerun_command(
        self,
        command: Sequence[str],
        *,
        timeout: float = 3600,
        run: str | None = None,
        declared: "Declared | None" = None,
        library: Paths = (),
    ) -> RerunReport:
        """Run a harness, with no shell, and record the traces that it prints."""
        from tempfile import TemporaryDirectory

        from ledger.jobs.harness import keeping, problem_files, run_harness

        pen, run = self._runner(), self._target(run)
        with TemporaryDirectory() as scratch:
            traces, log = run_harness(command, timeout, Path(scratch))
            known = paths_of(library) or problem_files(command)
            home = site.home if (site := self._readable()) else Home()
            return keeping(
                traces, home, lambda: self._traced(pen, run, [traces], declared, known, log)
            )

    def rerun_typed(
        self,
        run: str,
        *,
        gpu: str,
        latency: str | None = None,
        status: str | None = None,
        observed_at: str | None = None,
    ) -> RerunReport:
        """Record a measurement that has no trace. It is marked as typed in wherever it is shown."""
        from ledger.jobs import rerun

        pen = self._runner()
        line = rerun.typed(self._digest(run), gpu, latency, status, observed_at)
        return rerun.record(self._readable(), pen, [line])

    def _traced(
        self,
        pen: "Pen",
        run: str | None,
        files: "Sequence[Input]",
        declared: "Declared | None",
        library: Paths,
        log: "Input | None",
    ) -> RerunReport:
        from ledger.jobs import rerun
        from ledger.sources.items import Declared
        from ledger.sources.library import Library

        site = self._readable()
        view = site.view() if site else None
        found = Library(paths_of(library))
        lines = rerun.traced(view, self._target(run), files, declared or Declared(), found, log)
        return rerun.record(site, pen, lines)

    def _runner(self) -> "Pen":
        from ledger.jobs.rerun import require_runner

        pen = self._pen()
        if site := self._readable():
            require_runner(site, pen)
        return pen

    def _target(self, run: str | None) -> str | None:
        return None if run is None and self._readable() else self._digest(run or "")

    def _digest(self, run: str) -> str:
        if site := self._readable():
            return site.mended(lambda: find_run(site.view(), run).digest)
        if not is_digest(digest := "sha256:" + run.strip().removeprefix("sha256:")):
            raise BadInput("with no ledger to look in, name the run by its whole digest")
        return digest


class Outbox(Signing):
    """Signs one action into a new file, which a maintainer appends with `ingest`."""

    def __init__(self, path: str | Path, *, key: "Key", ledger: "str | Signing") -> None:
        """`ledger` is an open `Ledger`, or, where none can be reached, the `id` in its status."""
        self._path, self._key = Path(path), key
        self._site = None if isinstance(ledger, str) else ledger._readable()
        self._id = self._site.id if self._site else "sha256:" + str(ledger).removeprefix("sha256:")
        if not is_digest(self._id):
            raise BadInput("a ledger's id is a whole digest; `kledger status` prints it")
        if self._path.exists():
            raise BadInput(f"{path} exists already; choose another name or remove it")

    def _pen(self) -> "Pen":
        from ledger.jobs.pen import Pen

        return Pen(self._key, self._id, self._path)

    def _readable(self) -> Site | None:
        return self._site
