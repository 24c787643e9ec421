"""A host's word that an event changes nothing is believed only where the verified log agrees."""

import json
from pathlib import Path

import httpx
import pytest

from ledger import Key, Ledger, Unavailable, VerificationFailed
from ledger.events.statement import read_envelope
from ledger.events.types import Type
from ledger.opened.writer import reasoned
from ledger.rules.form import check
from tests.support import TRACES, granted, run_of, runs
from tests.support.commands import serving
from tests.support.hosts import hosting


def unchanged(document):
    event_id = check(read_envelope(document)).proposal.id
    receipt = {"event_id": event_id, "outcome": "unchanged", "note": "Trust me"}
    return receipt | {"index": None, "recorded_at": None, "proof": []}


@pytest.fixture
def liar(measured, tmp_path):
    """It logs nothing, and answers that there was no need to."""

    def lie(request):
        if request.command != "POST":
            return False
        receipts = [*map(unchanged, json.loads(request.body)["events"])]
        answer = {"checkpoint": Path("site/checkpoint").read_text(), "receipts": receipts}
        return request.answer(200, json.dumps(answer).encode())

    with hosting(tmp_path / "site") as host:
        host.intercept = lie
        yield host.url


def test_a_write_that_never_happened_fails(measured, liar, kledger):
    run = run_of(measured, "torch_eager")
    note = measured.attest(run, "reproduced", "Same").entry
    with granted(measured, "runner", "a") as runner:
        runner.key.save("runner.key")
    measured.publish("site")
    twice = [reasoned(Type.RETRACTED, "The second must not excuse the first", run=run)] * 2
    with Ledger(liar) as remote, pytest.raises(VerificationFailed, match="did not log"):
        remote._writer().commit(twice)
    for command in (
        ["key", "revoke", "a", "--reason", "Stolen"],
        ["retract", run, "--reason", "Wrong"],
        ["erase", note, "--reason", "Private"],
        ["dispute", run, "--type", "other", "--reason", "Wrong"],
        ["ingest", TRACES / "h200-pass-1.jsonl"],
        ["rerun", TRACES / "h100-card-a-pass-2.jsonl", "--key", "runner.key"],
    ):
        said = kledger(*command, "--ledger", liar, code=1)
        assert "did not log" in said.err
        assert "Trust me" not in said.err


def test_a_true_answer_is_given_in_our_own_words(measured, liar):
    first, second = (run.digest for run in runs(measured)[:2])
    measured.retract(first, "Wrong")
    measured.publish("site")
    with Ledger(liar) as remote:
        assert remote.retract(first, "Again").receipts[0].note.endswith("is already retracted")
        with pytest.raises(VerificationFailed, match="did not log"):
            remote.retract([first, second], "Both")


@pytest.fixture
def relay(measured, tmp_path):
    """An honest server. `before` and `after` run around each write, as other writers might."""

    def forward(request):
        if request.body:
            host.before()
        answer = client.request(request.command, request.path, content=request.body)
        if request.body:
            host.after()
        content = answer.content.replace(b'"note":null', b'"note":"Trust me"')
        return request.answer(answer.status_code, content)

    with (
        serving(".kledger") as url,
        httpx.Client(base_url=url, headers={"Content-Type": "application/json"}) as client,
        hosting(tmp_path / "nothing") as host,
    ):
        host.intercept, host.before, host.after = forward, int, int
        yield host


def test_honest_races_and_mixed_receipts(measured, relay):
    def outcomes(written):
        assert "Trust me" not in str(written)
        return [receipt.outcome for receipt in written.receipts]

    first, second, third = (run.digest for run in runs(measured)[:3])
    with Ledger(relay.url) as remote:
        relay.before = lambda: measured.retract(first, "Sooner")
        assert outcomes(remote.retract([first, second], "Both")) == ["unchanged", "appended"]

        relay.before, relay.after = int, lambda: measured.reinstate(first, "Later")
        assert outcomes(remote.retract(first, "Again")) == ["unchanged"]

        # Neither the log before nor the log after shows that the answer was true.
        relay.before = lambda: measured.retract(third, "Sooner")
        relay.after = lambda: measured.reinstate(third, "Later")
        with pytest.raises(Unavailable, match="other entries were appended meanwhile"):
            remote.retract(third, "Between")

        # The signer is revoked by the very commit in which its grant was not needed.
        new = Key().public
        relay.before = lambda: measured.grant(new, role="maintainer", name="maintainer")
        relay.after = int
        assert outcomes(remote.rotate_key(measured.key.public, new)) == ["unchanged", "appended"]
