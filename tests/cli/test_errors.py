"""The errors that a program catches."""

import pickle

import pytest

from ledger import AuditFailed, BadInput, Ledger
from ledger.base.errors import BadEntry, TooNew
from projections.queries.pairing import SeveralComparisons
from tests.support import ORIGIN


def failed_audit(book):
    with Ledger.create("other", origin=ORIGIN) as other, pytest.raises(AuditFailed) as caught:
        book.audit(vkey=other.view().status().vkey)
    return caught.value


def test_an_error_comes_back_whole_from_another_process(book):
    for error in (
        failed_audit(book),
        SeveralComparisons(["1", "2"], []),
        BadInput("no such run", command_advice="try `kledger runs`"),
        BadEntry(3, "it is damaged"),
        TooNew("this type"),
    ):
        copy = pickle.loads(pickle.dumps(error))
        assert (type(copy), str(copy), vars(copy)) == (type(error), str(error), vars(error))
