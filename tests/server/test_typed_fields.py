"""The server's side of the forms: reading typed fields, and the limit on withdrawals."""

import json

import pytest

from ledger import BadInput, Key
from ledger.base.strict import b64
from ledger.base.units import parse_quantity
from ledger.events.types import Type
from ledger.opened.writer import blobs_of, reasoned, sign_all
from ledger.server.typed_fields import FormFields, understand
from tests.support import run_of
from tests.support.sites import site_of

# Each field's inputs, with a part of the error, or None for one that is taken.
CASES = {
    "note": {
        "x" * 2000: None,
        "😀" * 2000: None,
        "a\r\nb\0\u202e ": None,
        "x" * 3253: "3,253 characters, and the limit is 2,000",
        "😀" * 2001: "2,001 characters",
        "": "Write a few words",
        " \n\x1f": "Write a few words",
        "ab\ud83d": "Character 3 is broken",
    },
    "environment": {
        "😀" * 200: None,
        "H100\nCUDA 13": None,
        "x" * 201: "201 characters, and the limit is 200",
        "\udc00": "Character 1 is broken",
    },
    "url": {
        "https://example.org/é?q=😀": None,
        "https://example.org/" + "x" * 1980: None,
        "https://example.org/" + "x" * 1981: "2,001 characters",
        "http://example.org": "starts with https://",
        "example.org": "starts with https://",
        "https://me:secret@example.org": "no user name",
        "https://example.org/a b": "a space",
        "https://example.org/\u200b": "invisible",
        "https://example.org/\U0001fae8": "Percent-encode",
    },
    "measured": {
        "0.5ms": None,
        " 12.5 µs ": None,
        "1.1e-3 seconds": None,
        "900 GB/s": None,
        "1e7s": None,
        "12,5": "comma",
        "1,250 us": "comma",
        "125": "its unit",
        "-3us": "positive",
        "0us": "positive",
        "\u0661\u0662us": "its unit",
    },
}


@pytest.mark.parametrize("field", CASES)
def test_a_field_is_taken_or_refused_as_on_the_command_line(measured, field):
    run = run_of(measured, "torch_eager")
    for text, error in CASES[field].items():
        understood, said = understand(FormFields(**{field: text})), {"note": "Same", field: text}
        if error:
            assert error in understood.errors[field], ascii(text)
            with pytest.raises(BadInput):
                measured.attest(run, "reproduced", **said)
        else:
            entry = measured.attest(run, "reproduced", **said).entry
            signed = measured.view().entry(entry).body.get("measured")
            assert (understood.errors, understood.measured) == ({}, signed), ascii(text)


def test_stray_words_do_not_become_a_unit():
    for text in ("5 ms ± 1", "61us (median)", "3 apples"):
        errors = understand(FormFields(measured=text, run_unit="ns")).errors
        assert "put the rest in the note" in errors["measured"]
    own = understand(FormFields(measured="0.8 score", run_unit="score"))
    assert own.measured == {"value": 0.8, "unit": "score"}


def test_the_route_names_every_wrong_field_and_refuses_what_no_form_sends(book):
    with site_of(".kledger") as ask:
        typed = json.dumps({"note": "\ud83d", "url": "here", "measured": "1ms"})
        answer = ask("POST", "/api/forms/check", content=typed).json()
        assert (set(answer["errors"]), answer["measured"]["value"]) == ({"note", "url"}, 1e6)
        odd = '{"signer": "\\ud83d"}', '{"\\ud83d": 1}', '{"note": 1}', "[" * 9000, b"\xff", "[]"
        for body in odd:
            assert ask("POST", "/api/forms/check", content=body).status_code == 400
        assert ask("POST", "/api/forms/check", json={"note": "x" * 70_000}).status_code == 413


def test_a_withdrawal_is_free_and_buys_nothing(measured):
    run, author, stranger = run_of(measured, "torch_eager"), Key(), Key()
    size, ledger = measured.view().size, measured.view().status().id

    def send(key, kind, **body):
        drafts = [reasoned(kind, "Words", run=run, **body)]
        events = [json.loads(each.envelope.encode()) for each in sign_all(key, ledger, drafts)]
        blobs = {digest: b64(blob) for digest, blob in blobs_of(drafts).items()}
        return ask("POST", "/api/v1/events", json={"events": events, "blobs": blobs}).status_code

    with site_of(".kledger", hourly=1) as ask:
        assert send(author, Type.DISPUTED, type="other") == 200
        assert send(author, Type.DISPUTED, type="other") == 429
        assert send(stranger, Type.WITHDRAWN, entry=size) == 429
        assert send(author, Type.WITHDRAWN, entry=size - 1) == 429
        assert [send(author, Type.WITHDRAWN, entry=size) for _ in range(3)] == [200] * 3
        assert send(author, Type.WITHDRAWN, entry=size + 1) == 429
        assert send(author, Type.DISPUTED, type="other") == 429
    assert [entry.type for entry in measured.view().log(start=size)] == [
        Type.DISPUTED,
        Type.WITHDRAWN,
    ]


def test_a_mirror_offers_the_ledgers_own_address_in_place_of_forms(story):
    with site_of(story.location, read_only=True) as ask:
        page = ask("GET", f"/runs/{story.run}").text
    assert "read-only mirror" in page
    assert f'href="https://kernels.example.org/runs/{story.run}#notes"' in page
    assert "sign.js" not in page


@pytest.mark.parametrize("text", ["1e3", "2.5E2", "1e-3", "1e3000"])
def test_an_exponent_is_not_taken_for_a_unit(text):
    with pytest.raises(BadInput, match="give a positive number and a unit"):
        parse_quantity(text)


def test_an_exponent_may_come_before_a_unit():
    assert parse_quantity("1e3us") == (1_000_000, "ns")


@pytest.mark.parametrize("text", ["61 us on my card", "5 ms ± 1", "61us (median)"])
def test_the_command_line_too_refuses_words_after_a_time(text):
    with pytest.raises(BadInput, match="goes on after its unit"):
        parse_quantity(text)


def test_a_time_may_be_per_something():
    found = [parse_quantity(text)[1] for text in ("5 ms/token", "5 ms / token", "5 ms per token")]
    assert found == ["ms_token", "ms_token", "ms_per_token"]
