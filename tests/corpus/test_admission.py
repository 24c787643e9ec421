"""What release 1.0 would fail on Python 3.11 is valid in an old entry, but refused in a new one."""

from pathlib import Path

import pytest

from ledger import BadInput, Key, Ledger, Outbox
from ledger.events.types import Type
from ledger.manifests.identity import manifest_digest
from ledger.opened.writer import Draft
from tests.support import granted, run_document, run_of, write_lines

KNOWN, NEWER = "\U0001fae0", "\U0001fae8"  # from Unicode 14.0 and 15.0
LATE = "2026-01-01T24:00:00Z"


def test_an_origin_holds_no_newer_character():
    with pytest.raises(BadInput, match=r"U\+1FAE8"):
        Ledger.create("new", origin=f"example.org/{NEWER}")
    Ledger.create("new", origin=f"example.org/{KNOWN}").close()


def test_a_link_holds_no_newer_character(measured):
    run, size = run_of(measured, "torch_eager"), measured.view().size
    source = {"source": "a", "name": NEWER, "url": f"https://a/{NEWER}"}
    with pytest.raises(BadInput, match=r"U\+1FAE8"):
        measured.attest(run, "reproduced", "fine", url=f"https://a/{NEWER}")
    with pytest.raises(BadInput, match=r"U\+1FAE8"):
        measured._writer().commit([Draft(Type.SOURCE, source)])
    assert measured.view().size == size

    measured.attest(run, "reproduced", NEWER, url=f"https://a/{KNOWN}")
    measured._writer().commit([Draft(Type.SOURCE, source | {"url": f"https://a/{KNOWN}"})])
    assert measured.view().size == size + 2


def test_nothing_is_observed_at_hour_24(measured):
    run, late = run_of(measured, "torch_eager"), run_document(5, observedAt=LATE)
    ingest = {"run": manifest_digest(late), "manifest": late, "source": "a"}
    traced = {"digest": manifest_digest(late), "manifest": late, "matchedBy": "name"}
    typed = {"gpu": "H100", "status": "timeout", "observedAt": LATE}
    with granted(measured, "runner", "runner") as runner:
        for signer, draft in (
            (measured, Draft(Type.INGESTED, ingest)),
            (runner, Draft(Type.RERUN, {"run": run, "traced": traced})),
            (runner, Draft(Type.RERUN, {"run": run, "typed": typed})),
        ):
            with pytest.raises(BadInput, match="00:00 of the next day"):
                signer._writer().commit([draft])
    assert measured.ingest(write_lines("titled.jsonl", [run_document(5, title=LATE)])).new == 1


def test_an_ingest_can_skip_such_records(measured, monkeypatch):
    monkeypatch.setattr("ledger.opened.writer.Request", lambda *_: None)  # as release 1.0 signed
    outbox = Outbox("signed.jsonl", key=Key(), ledger=measured)
    outbox.attest(run_of(measured, "torch_eager"), "reproduced", "a", url=f"https://a/{NEWER}")
    runs = write_lines("runs.jsonl", [run_document(5, observedAt=LATE), run_document(6)])
    size = measured.view().size
    measured.ingest([runs, "signed.jsonl"], skip_invalid=True)
    added = [entry.type for entry in measured.view().log() if entry.index >= size]
    assert [kind for kind in added if kind != Type.CAPTURED] == [Type.INGESTED]


def test_a_link_that_no_ledger_would_take_is_not_signed_into_a_file(measured):
    outbox = Outbox("signed.jsonl", key=Key(), ledger=measured)
    run = run_of(measured, "torch_fused")
    with pytest.raises(BadInput, match=r"U\+1FAE8"):
        outbox.attest(run, "reproduced", "See", url=f"https://example.org/{NEWER}")
    assert not Path("signed.jsonl").exists()
