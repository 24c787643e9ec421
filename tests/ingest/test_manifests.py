import json

import jsonschema
import pytest

from ledger import BadInput, manifest_digests, manifest_schema
from ledger.manifests.kinds import KINDS, parse_manifest
from ledger.sources.documents import values
from ledger.sources.inputs import Input
from tests.support import DATA, run_document, runs, write_lines


@pytest.fixture
def examples(shared):
    return shared / "public/kernelindex/examples"


def test_the_examples_of_all_13_kinds_fit_both_schemas(examples):
    kinds = set()
    for path in examples.glob("*.yaml"):
        [(_, document)] = values(Input(path))
        if "kind" in document:
            kinds.add(document["kind"])
            theirs = examples.parent / "schemas" / f"{path.stem}.v1alpha1.schema.json"
            jsonschema.validate(parse_manifest(document).document, json.loads(theirs.read_text()))
            jsonschema.validate(document, manifest_schema(document["kind"]))
    assert kinds == set(KINDS)
    assert len(kinds) == 13


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("bad-digest", "Digest"),
        ("ambiguous-duration", "duration|nanoseconds"),
        ("unknown-field", "unknown field"),
        ("duplicate-key", "repeated"),
    ],
)
def test_the_invalid_examples_are_refused(examples, name, cause):
    with pytest.raises(BadInput, match=f"{name}.yaml.*({cause})"):
        manifest_digests(examples / "invalid" / f"{name}.yaml")


def test_a_bundle_brings_its_manifests_and_project(book, examples):
    assert book.ingest(examples / "submission-bundle.yaml").new == 1
    [run] = runs(book)
    assert run.project
    assert run.comparison_key


@pytest.mark.parametrize("spelling", [8000, 8000.0, "0.008 ms", "8us", "8 µs", "8 μs"])
def test_a_duration_has_one_digest_however_it_is_typed(spelling):
    assert (
        parse_manifest(run_document(spelling)).digest == parse_manifest(run_document(8000)).digest
    )


@pytest.mark.parametrize("value", ["0.5 ns", -1, True, None, "fast"])
def test_what_is_no_duration_is_refused_by_field(value):
    with pytest.raises(BadInput, match=r"spec\.timing\.latencyNs\.median"):
        parse_manifest(run_document(value))


def test_the_commands(kledger):
    page = DATA / "kernelindex/sol-submission-21578.json"
    assert kledger("manifest", "validate", page).out == "3 manifests, all valid.\n"
    assert kledger.json("manifest", "digest", page)[0]["digest"].startswith("sha256:ec6977c0c18c")
    assert kledger.json("manifest", "schema", "WorkloadCase")["title"] == "WorkloadCase"
    write_lines("bad.json", [run_document(5, colour="red")])
    assert (
        "bad.json: line 1: spec.colour: unknown field"
        in kledger("manifest", "validate", "bad.json", code=2).err
    )
