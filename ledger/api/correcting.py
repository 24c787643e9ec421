"""The methods of `Ledger` with which maintainers correct runs and moderate remarks."""

from collections.abc import Iterable
from typing import Literal

from ledger.api.writing import Writing
from ledger.events.types import Outcome, Type
from ledger.reports import Written
from projections.model.run import Run
from projections.model.view import Time
from projections.queries.bars import Span
from projections.queries.lookup import find_run


class Correcting(Writing):
    def retract(self, runs: str | Iterable[str], reason: str) -> Written:
        """Take runs out of the rankings, in one commit.

        Args:
            runs: The name of one run, or of several.
            reason: Why they are retracted.

        Raises:
            NotFound: A name matches no run.
        """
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
        """Undo the retraction or supersession of runs, in one commit.

        Args:
            runs: The name of one run, or of several.
            reason: Why they are reinstated.
            undo: Which to undo. The default is a run's retraction, or else its supersession.

        Raises:
            NotFound: A name matches no run.
        """
        from ledger.jobs.corrections import reinstate

        return self._writer().commit([reinstate(run, reason, undo) for run in self._runs(runs)])

    def supersede(self, run: str, *, by: str, reason: str) -> Written:
        """Replace a run with a corrected one.

        Args:
            run: The run that is replaced.
            by: The run that takes its place.
            reason: Why it is replaced.

        Raises:
            NotFound: A name matches no run.
            BadInput: `by` is retracted or barred, another run already supersedes `run`, or the
                two would supersede each other.
        """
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
        """Bar a protocol's runs and reruns from counting, including those that arrive later.

        Args:
            protocol: Its name, a part of that, or its digest.
            reason: Why it is barred, or why the bar is lifted.
            start: Bar only what was observed at this time or later.
            until: Bar only what was observed before this time.
            lift: Lift the bar that has exactly this span. With no span, lift all of its bars.

        Raises:
            NotFound: No protocol matches, or there is no such bar to lift.
            BadInput: `until` is not after `start`.
        """
        from ledger.jobs import corrections

        writer, view, span = self._writer(), self._opened.view(), Span.asked(start, until)
        if lift:
            return writer.commit(corrections.lift(view, protocol, reason, span))
        return writer.commit([corrections.bar(view, protocol, reason, span)])

    def resolve(
        self, entry: int, outcome: Outcome, reason: str, *, retract: bool = False
    ) -> Written:
        """Close a dispute.

        Args:
            entry: The index of the dispute's entry.
            outcome: `"upheld"` or `"rejected"`.
            reason: Why it is decided so.
            retract: Also retract the disputed run, in the same commit.

        Raises:
            NotFound: There is no such entry, or its dispute was voided.
            BadInput: The entry is not a dispute, or `retract` is set for a dispute that is rejected
                or already closed.
        """
        from ledger.jobs.corrections import resolve

        return self._writer().commit(resolve(self._opened.view(), entry, outcome, reason, retract))

    def hide(self, entry: int, reason: str) -> Written:
        """Take an attestation off its run's page. Its text stays in the log.

        Args:
            entry: The index of the attestation's entry.
            reason: Why it is hidden.

        Raises:
            NotFound: There is no such entry, or its attestation was voided.
            BadInput: The entry is not an attestation.
        """
        from ledger.jobs.corrections import close

        return self._writer().commit([close(self._opened.view(), Type.HIDDEN, entry, reason)])

    def erase(
        self, target: int | str | Iterable[int | str], reason: str, *, copies: bool = False
    ) -> Written:
        """Erase an entry's text or file. This cannot be undone.

        Args:
            target: An entry's index, a range such as `"12-40"`, a file's digest, or a list of
                those.
            reason: Why it is erased.
            copies: Also erase the same signer's other entries that have the same text.

        Returns:
            The receipts. `copies` lists such entries that still hold the text.

        Raises:
            NotFound: There is no such entry, or the digest does not match exactly one file.
            BadInput: The entry has no text or file of its own, or a range runs backwards.
        """
        from ledger.jobs.erase import erase

        targets = [target] if isinstance(target, (int, str)) else list(target)
        writer = self._writer()
        return erase(self._opened.view(), writer, targets, reason, copies=copies)

    def _runs(self, names: str | Iterable[str]) -> list[Run]:
        wanted = [names] if isinstance(names, str) else list(names)
        view = self._opened.view()
        found = self._opened.mended(lambda: [find_run(view, name) for name in wanted])
        return list({run.digest: run for run in found}.values())
