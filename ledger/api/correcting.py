"""The methods of `Ledger` with which maintainers correct runs and moderate remarks."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal

from ledger.api.writing import Writing
from ledger.events.types import Outcome, Type
from ledger.reports import Written
from projections.model.run import Run
from projections.model.view import Time
from projections.queries.bars import Span
from projections.queries.lookup import find_run

if TYPE_CHECKING:
    pass


class Correcting(Writing):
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

    def _runs(self, names: str | Iterable[str]) -> list[Run]:
        wanted = [names] if isinstance(names, str) else list(names)
        view = self._opened.view()
        found = self._opened.mended(lambda: [find_run(view, name) for name in wanted])
        return list({run.digest: run for run in found}.values())
