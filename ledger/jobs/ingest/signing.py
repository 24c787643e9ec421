"""An ingest's work for other cores. It is apart from the plan, so that a worker imports little."""

import pickle
from collections.abc import Iterator
from typing import IO, Any

from ledger.events.entry import Envelope
from ledger.events.statement import Unsigned, sign_statement
from ledger.rules.form import check_all
from ledger.rules.proposal import Checked, Proposal
from ledger.signing.keys import Key

# The key, the ledger's id, and unsigned events. Plain tuples pickle faster than named ones.
PageToSign = tuple[Key, str, list[tuple[Any, ...]]]


def sign_page(page: PageToSign) -> bytes:
    """The checked events, pickled here so that the parent only copies them to disk."""
    key, ledger_id, events = page
    checked = check_all([sign_statement(key, ledger_id, Unsigned._make(e)) for e in events])
    return pickle.dumps([(tuple(envelope), tuple(event)) for envelope, event in checked])


def read_page(file: IO[bytes]) -> Iterator[Checked]:
    """The events of the next page that `sign_page` made."""
    for envelope, event in pickle.load(file):
        yield Checked(Envelope._make(envelope), Proposal._make(event))
