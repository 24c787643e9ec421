"""What an audit doubts in a log that breaks no rule."""

import httpx
import pytest

from ledger import Declared, Ledger
from ledger.base import times
from ledger.events.types import Type
from ledger.jobs.rerun.known import NewMeasurements
from ledger.manifests.kinds import parse_manifest
from ledger.opened.writer import Draft, reasoned
from ledger.rules import admission
from tests.support import TRACES, granted, run_document, run_of, runs, write_lines
from tests.support.commands import serving


def kinds(findings):
    return {finding.kind: finding.entries for finding in findings}


def test_entries_that_admission_refuses_today_are_findings_in_every_audit(book, monkeypatch):
    rival = parse_manifest(run_document(20, day=2)).document
    book.ingest(write_lines("runs.jsonl", [run_document(10), rival]))
    first, second = (run.digest for run in runs(book))
    book.retract(first, "It cheats")
    with monkeypatch.context() as earlier_release:
        for check in ("check_event", "check_text", "check_correction"):
            earlier_release.setattr(admission, check, lambda *_: None)
        body = {"run": second, "type": "reproduced", "measured": {"value": 1e25, "unit": "ns"}}
        huge = book._writer().commit([reasoned(Type.ATTESTED, "Slow", **body)]).entry
        link = book.attest(second, "reproduced", "See", url="https://example.org/\U0001fae8").entry
        passed_on = reasoned(Type.SUPERSEDED, "Why", run=first, by=second, source="local")
        again = {"run": second, "manifest": rival, "source": "local", "project": "mine"}
        overreach = book._writer().commit([Draft(Type.INGESTED, again), passed_on]).entry
    book.publish("site")
    for _ in range(2):
        for location in (".kledger", "site"):
            with Ledger(location) as audited:
                found = audited.audit(projections=False).findings
            assert [(each.kind, each.entries) for each in found] == [
                ("not_admissible", [entry]) for entry in (huge, link, overreach)
            ]
    assert "U+1FAE8" in found[1].text


def test_a_clock_ahead_is_a_finding(book, monkeypatch):
    size, now = book.view().size, times.now()
    with monkeypatch.context() as patch:
        patch.setattr(times.time, "time_ns", lambda: (now + 3_600_000) * 1_000_000)
        with Ledger(".kledger") as hasty:
            hasty.set_policy(tolerance=0.01)
            hasty.set_policy(tolerance=0.02)
    assert kinds(book.audit().findings) == {"clock_ahead": [size, size + 1]}


def test_a_measurement_dated_after_its_entry_is_a_finding(book):
    soon, far = (times.iso(times.now() + hours * 3_600_000) for hours in (14, 48))
    documents = [run_document(1, observedAt=soon), run_document(2, observedAt=far)]
    book.ingest(write_lines("runs.jsonl", documents))
    assert kinds(book.audit().findings) == {"clock_ahead": [runs(book)[1].entry]}


def outsiders_audit(book):
    """By someone who has only a published copy and its key."""
    book.publish("site")
    with Ledger("site", home="auditor") as copy:
        return copy.audit(vkey=book.view().status().first_vkey)


def test_typed_reruns_under_a_loose_tolerance_are_caught_from_a_published_copy(measured, kledger):
    run = measured.view().show(run_of(measured, "triton_8_warps"))
    policy, reruns = measured.set_policy(tolerance=0.9).entry, []
    for name in ("a", "b"):
        with granted(measured, "runner", name) as runner:
            typed = runner.rerun_typed(run.digest, gpu="H100", latency=f"{run.value * 1.8:.0f}ns")
            reruns.append(typed.lines[0].entry)
    assert measured.view().show(run.digest).evidence == "replicated"
    report = outsiders_audit(measured)
    assert kinds(report.findings) == {
        "loose_tolerance": [policy, *reruns],
        "typed_or_named": reruns,
    }
    assert [act.type for act in report.governance] == ["policy-set", "key-granted", "key-granted"]
    assert report.findings[0].runs == [run.digest]
    assert "looser than 5%" in kledger("audit", "--ledger", "site").out
    with serving(".kledger") as url:
        assert run.digest in httpx.get(f"{url}/governance").text
        served = httpx.get(f"{url}/api/v1/findings").json()
    assert served == kledger.json("audit")["findings"]
    measured.retract(run.digest, "It does not repeat")
    assert outsiders_audit(measured).findings == []


@pytest.mark.parametrize(("misses", "is_found"), [(1, False), (2, True), (5, True)])
def test_retrying_until_lucky_is_a_finding_when_most_tries_missed(measured, misses, is_found):
    run = measured.view().show(run_of(measured, "triton_8_warps"))
    with granted(measured, "runner", "a") as runner:
        for factor in [*range(2, 2 + misses), 1]:
            assert "most_reruns_disagree" not in kinds(measured.view().findings())
            runner.rerun_typed(run.digest, gpu="H100", latency=f"{run.value * factor:.0f}ns")
    assert measured.view().show(run.digest).evidence == "verified"
    found = kinds(outsiders_audit(measured).findings).get("most_reruns_disagree", [])
    assert len(found) == (misses + 1 if is_found else 0)


def test_a_claims_own_trace_is_caught_from_a_published_copy(measured, monkeypatch):
    monkeypatch.setattr(NewMeasurements, "add", lambda *_: None)  # as release 1.0 sent it
    sent = []
    for name, zone in (("a", "Europe/Berlin"), ("b", "Asia/Tokyo")):
        with granted(measured, "runner", name) as runner:
            own = runner.rerun(
                TRACES / "h100-card-a-pass-1.jsonl", declared=Declared(timezone=zone)
            )
            sent += [line.entry for line in own.lines]
    assert kinds(outsiders_audit(measured).findings) == {"repeated_measurement": sent}
    with Ledger("site", home="auditor") as copy:
        assert {run.evidence for run in runs(copy)} == {"reported"}


def test_honest_reruns_raise_no_finding(measured):
    for name, trace in (("a", "h100-card-a-pass-2"), ("b", "h100-card-b-pass-1")):
        with granted(measured, "runner", name) as runner:
            assert runner.rerun(TRACES / f"{trace}.jsonl").appended == 20
    assert outsiders_audit(measured).findings == []
