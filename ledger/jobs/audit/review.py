"""What an audit says of a log that is intact: what its maintainers did, and what is doubtful."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import groupby
from tempfile import TemporaryDirectory

from ledger.base import times
from ledger.base.errors import VerificationFailed
from ledger.base.strict import b64
from ledger.home import Home
from ledger.log import Refused
from ledger.opened.ledger import OpenLedger
from ledger.tlog.checkpoint import Checkpoint
from projections.answers import Finding
from projections.model.view import View


@contextmanager
def audited_view(opened: OpenLedger, checkpoint: str) -> Iterator[View]:
    """The ledger at the checkpoint that was audited, though it may have grown since."""
    audited = Checkpoint.claimed_by(checkpoint.encode())
    with ExitStack() as stack:
        try:
            latest = opened.view()
        except OSError:  # this user's home cannot hold a mirror or projections
            home = Home(stack.enter_context(TemporaryDirectory()))
            scratch = OpenLedger(opened.location, home, opened.progress)
            latest = stack.enter_context(closing(scratch)).view()
        if latest.size < audited.size or latest.at(audited.size).root != b64(audited.root):
            raise VerificationFailed(
                "the log changed while it was being audited: a second reading gave different "
                "entries"
            )
        yield latest.at(audited.size)


def not_admissible(refused: Iterable[Refused]) -> Iterator[Finding]:
    for cause, alike in groupby(refused, lambda each: each.cause):
        text = f"admission would refuse this today: {cause}"
        yield Finding(kind="not_admissible", entries=[each.entry for each in alike], text=text)


def clock_ahead(recorded_at: Callable[[int], int], size: int, latest: int) -> Iterator[Finding]:
    """The entries that are dated later than the auditor's own clock allows."""
    if warning := times.clock_warning(latest):
        first = bisect_right(range(size - 1), times.latest_believable(), key=recorded_at)
        yield Finding(kind="clock_ahead", entries=list(range(first, size)), text=warning)
