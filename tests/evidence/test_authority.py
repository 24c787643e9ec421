"""What a role allows by the rules, and admission still refuses."""

from pathlib import Path

import pytest

from ledger import BadInput, Declared, NotAllowed
from ledger.events.text import blob_ref
from ledger.events.types import Type
from ledger.manifests.kinds import parse_manifest
from ledger.opened.writer import Draft, reasoned
from tests.support import TRACES, granted, run_document, run_of, write_lines

FIRST = TRACES / "h100-card-a-pass-1.jsonl"
CAUGHT, RIVAL, STRANGER = (
    parse_manifest(run_document(value, day=value, workload=workload))
    for value, workload in ((1, 1), (2, 1), (3, 2))
)


@pytest.fixture
def importer(book):
    book.ingest(write_lines("runs.jsonl", [run.document for run in (CAUGHT, RIVAL, STRANGER)]))
    with granted(book, "importer", "bot") as opened:
        yield opened


def in_the_name_of(source, signer, kind, run, by=None):
    """A correction, with the ingests that the rules ask for."""
    ingests = [
        Draft(Type.INGESTED, {"run": each.digest, "manifest": each.document, "source": source})
        for each in filter(None, (run, by))
    ]
    correction = reasoned(kind, "Why", run=run.digest, by=by and by.digest, source=source)
    return signer._writer().commit([*ingests, correction])


def test_a_digest_alone_does_not_publish_a_private_file(book, importer):
    book.ingest(FIRST)
    blob = blob_ref(FIRST.read_bytes(), "public")
    body = {"blob": blob, "name": "mine", "kind": "input"}
    with pytest.raises(NotAllowed, match="someone who sends the file itself"):
        importer._writer().commit([Draft(Type.CAPTURED, body)])
    assert book.publish("site").blobs == 0
    importer._writer().commit([Draft(Type.CAPTURED, body, {blob["digest"]: FIRST})])
    assert book.publish("site").blobs == 1
    other = blob_ref(Path("runs.jsonl").read_bytes(), "public")
    book._writer().commit([Draft(Type.CAPTURED, body | {"blob": other})])
    assert book.publish("site").blobs == 1


@pytest.mark.parametrize(("kind", "by"), [(Type.RETRACTED, None), (Type.SUPERSEDED, RIVAL)])
def test_a_reinstatement_holds_under_any_new_source_name(book, importer, kind, by):
    in_the_name_of("one", importer, kind, CAUGHT, by)
    book.reinstate(CAUGHT.digest, "They were wrong")
    with pytest.raises(NotAllowed, match="a maintainer reinstated"):
        in_the_name_of("two", importer, kind, CAUGHT, by)
    assert book.view().show(CAUGHT.digest).rank == 1


@pytest.mark.parametrize("innocent", [RIVAL, STRANGER])
def test_an_accusation_cannot_be_passed_to_another_result(book, importer, innocent):
    book.retract(CAUGHT.digest, "It cheats")
    with pytest.raises(NotAllowed, match="not a later state"):
        in_the_name_of("one", importer, Type.SUPERSEDED, CAUGHT, innocent)
    claim = {"run": innocent.document, "supersedes": CAUGHT.digest}
    [file] = importer.ingest(write_lines("claim.json", [claim])).files
    assert "was left out" in file.notices[0]
    assert book.view().show(innocent.digest).rank == 1
    assert book.audit().ok


def test_a_sources_own_retraction_does_not_hide_the_accusation(book, importer):
    book.retract(CAUGHT.digest, "It cheats")
    in_the_name_of("one", importer, Type.RETRACTED, CAUGHT)
    with pytest.raises(NotAllowed, match="not a later state"):
        in_the_name_of("two", importer, Type.SUPERSEDED, CAUGHT, RIVAL)
    assert book.view().show(RIVAL.digest).rank == 1


def test_an_accusation_passes_to_a_later_state_that_came_first(book, importer):
    later = parse_manifest(run_document(9, day=9))
    claim = {"run": later.document, "supersedes": (late := parse_manifest(run_document(8))).digest}
    importer.ingest(write_lines("later.json", [claim]), declared=Declared(source="one"))
    importer.ingest(write_lines("late.json", [late.document]))
    book.retract(late.digest, "It cheats")
    importer.ingest("late.json", declared=Declared(source="one"))
    assert book.view().show(later.digest).reasons == ["RETRACTED"]


def test_and_to_another_state_of_the_same_result(book, importer):
    twin = parse_manifest(run_document(9))  # it shares its source and time with CAUGHT
    importer.ingest(write_lines("twin.json", [twin.document]))
    book.retract(CAUGHT.digest, "It cheats")
    in_the_name_of("one", importer, Type.SUPERSEDED, CAUGHT, twin)
    assert book.view().show(twin.digest).reasons == ["RETRACTED"]


def test_a_run_of_another_workload_cannot_be_made_an_heir_in_advance(importer):
    with pytest.raises(NotAllowed, match="not a later state"):
        in_the_name_of("one", importer, Type.SUPERSEDED, CAUGHT, STRANGER)


def test_a_value_that_no_instrument_gives_is_refused(measured):
    run, huge = run_of(measured, "torch_eager"), {"value": 1.7e308, "unit": "s"}
    typed = {"gpu": "H100", "status": "passed", "observedAt": "2026-01-01T00:00:00Z"}
    figure = huge | {"metric": "latency", "statistic": "mean"}
    manifest = parse_manifest(run_document(5, measurements=[figure]))
    traced = {"digest": manifest.digest, "manifest": manifest.document, "matchedBy": "name"}
    with granted(measured, "runner", "a") as runner:
        for draft in (
            Draft(Type.RERUN, {"run": run, "traced": traced}),
            Draft(Type.RERUN, {"run": run, "typed": typed | {"measured": huge}}),
            reasoned(Type.ATTESTED, "Slow", run=run, type="reproduced", measured=huge),
        ):
            with pytest.raises(BadInput, match="is no measurement"):
                runner._writer().commit([draft])
        assert runner.rerun_typed(run, gpu="H100", latency="9e14s").appended == 1


def test_erasing_a_reason_offers_its_other_copies(book, importer, kledger):
    first = book.retract([CAUGHT.digest, RIVAL.digest, STRANGER.digest], "Call 555-0100").entry - 2
    dispute = book.dispute(RIVAL.digest, "other", "Something else").entry
    said = kledger("erase", first, "--reason", "Private").err
    assert f"kledger erase {first + 1}-{first + 2} --reason" in said
    said = kledger("erase", first, "--reason", "Private", "--copies").err
    assert "its copies cannot be found" in said
    assert kledger("erase", f"{first + 1}-{first + 2}", "--reason", "Private").err == ""
    book.reinstate(RIVAL.digest, "Sorry")
    last = book.resolve(dispute, "upheld", "Call 555-0199", retract=True).entry
    assert book.erase(last, "Private", copies=True).copies == []
    notes = [entry.text.get("note", "") for entry in book.view().log() if entry.text is not None]
    assert not [note for note in notes if "555" in note]
    assert "Something else" in notes
