"""Events that others signed into files, which a maintainer ingests."""

import json

import pytest

from ledger import BadInput, Key, Outbox
from ledger.base.canonical import canonical
from ledger.events.statement import Unsigned, sign_statement
from ledger.events.types import Type
from ledger.rules.event_types import EVENT_TYPES
from tests.support import as_key, run_document, runs, write_lines


@pytest.fixture
def run(book):
    book.ingest(write_lines("run.json", [run_document(5)]))
    return runs(book)[0].digest


def signed_file(book, uri, about, body):
    """One event, signed by the maintainer for this ledger."""
    event = sign_statement(book.key, book.view().status().id, Unsigned(uri, about, canonical(body)))
    return write_lines("event.json", [json.loads(event.encode())])


def test_an_event_of_a_later_release_is_one_invalid_row(book, run):
    uri = EVENT_TYPES[Type.ATTESTED].uri.replace(Type.ATTESTED, "run-featured")
    files = [signed_file(book, uri, run, {"run": run}), write_lines("b.json", [run_document(6)])]
    with pytest.raises(BadInput, match=r"(?s)event\.json.*upgrade kernel-ledger"):
        book.ingest(files)
    report = book.ingest(files, skip_invalid=True)
    assert (report.new, sum(len(file.refused) for file in report.files)) == (1, 1)


def test_a_file_cannot_carry_a_maintainers_act(book):
    """Even one that the maintainer did sign: ingesting a file must not give anyone a role."""
    status = book.view().status()
    body = {"key": Key().public, "role": "maintainer", "name": "eve"}
    path = signed_file(book, EVENT_TYPES[Type.GRANTED].uri, status.id, body)
    with pytest.raises(BadInput, match=f"a file may carry .* this is {Type.GRANTED}"):
        book.ingest(path)
    assert book.view().size == status.size


def test_a_withdrawal_that_was_signed_twice_is_appended_once(book, run):
    key = Key()
    with as_key(book, key) as visitor:
        entry = visitor.dispute(run, "other", "It looks cached").entry
    for name in ("first.json", "second.json"):
        Outbox(name, key=key, ledger=book).withdraw(entry, "I was wrong")
    assert book.ingest("first.json").appended == 1
    report = book.ingest("second.json")
    assert (report.appended, report.new, report.known) == (0, 0, 1)
