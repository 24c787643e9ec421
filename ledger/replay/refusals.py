"""Entries that obey the rules, and that admission would refuse today.

Two of admission's checks leave no trace in the log, and so cannot be run again: whether a file's
bytes came with its event, and whether a plan was up to date.
"""

from collections.abc import Iterable, Iterator
from functools import partial

from ledger.base.errors import BadInput
from ledger.log import Log, Refused
from ledger.rules import admission
from ledger.rules.event_types import plain_event
from ledger.rules.facts import Facts
from ledger.rules.proposal import Checked, Place, Proposal


def refused_alone(events: Iterable[Checked], start: int) -> Iterator[Refused]:
    """The checks that need no other entry. The first event is entry `start`."""
    for index, event in enumerate(events, start):
        try:
            admission.check_event(event)
        except BadInput as error:
            yield Refused(index, str(error))


def refused_correction(log: Log, facts: Facts, event: Proposal, place: Place) -> Iterator[Refused]:
    """`facts` are those from before the event."""
    try:
        admission.check_correction(facts, event, partial(_origin, log, facts, place))
    except admission.Overreach as error:
        yield Refused(place.entry, str(error))


def _origin(log: Log, facts: Facts, place: Place, run: str) -> admission.Origin:
    """The log does not say where one request ended, so a whole commit is taken for one."""
    index = admission.first_ingest(facts, run)
    [entry] = log.entries(index, index + 1)
    is_new = entry.recorded_at == place.recorded_at
    return admission.Origin.of(plain_event(entry).body, is_new=is_new)
