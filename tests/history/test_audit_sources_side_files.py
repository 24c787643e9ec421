"""`audit --sources`, where a run rests on a definition or on raw samples beside its file."""

import pytest

from ledger.base.canonical import digest_bytes
from ledger.manifests.kinds import make_manifest, parse_manifest
from tests.history.test_audit_sources import audited, published, signing, trace
from tests.ingest.test_nvbench import MINE, with_samples
from tests.support import write_lines
from tests.support.problems import CLAIM

UNKNOWN = digest_bytes(b"unknown")


def test_the_samples_that_an_ingest_names_must_be_the_runs_own(book):
    def swap(body):
        body["manifest"]["spec"]["timing"]["rawSamples"] = {"uri": UNKNOWN, "digest": UNKNOWN}
        body["run"], body["manifest"] = parse_manifest(body["manifest"])

    with signing(swap):
        book.ingest(with_samples(), declared=MINE)
    [mismatch] = audited(book).sources.mismatches
    assert (mismatch.field, mismatch.claimed) == ("raw samples", "another file")


def case_of(operation):
    spec = {
        "operationSpecDigest": operation,
        "axes": {},
        "tensors": {},
        "correctness": {"comparator": "allclose"},
    }
    return make_manifest("WorkloadCase", "case", spec, title="A case")


MODEL = make_manifest("ModelRevision", "model", {"model": "Llama"}, title=CLAIM["definition"])


@pytest.mark.parametrize(
    ("workload", "others"),
    [
        (case_of(UNKNOWN), None),
        (MODEL, []),
        (case_of(UNKNOWN), []),
        (case_of(MODEL.digest), [MODEL]),
    ],
    ids=["not registered", "no workload", "no operation", "a model for an operation"],
)
def test_a_private_definition_excuses_no_workload_that_lacks_an_operation(book, workload, others):
    """An auditor without the definition takes the operation from the run's own workload."""

    def edit(body):
        body["manifest"]["spec"]["workloadDigest"] = workload.digest
        body["run"], body["manifest"] = parse_manifest(body["manifest"])

    if others is not None:
        book.ingest(write_lines("parts.jsonl", [each.document for each in (workload, *others)]))
    with signing(edit):
        trace(book, [0])
    with published(book) as copy:
        [mismatch] = audited(copy, files="trace.jsonl").sources.mismatches
    assert mismatch.field == "workload"
