"""The committed schemas are current, accept what is valid, and miss only what the page says."""

import json
from functools import cache

import pytest
from jsonschema import Draft202012Validator

from ledger.base.canonical import canonical
from ledger.base.errors import BadInput
from ledger.base.model import validated
from ledger.events.bodies import Ingested
from ledger.manifests.identity import manifest_digest
from tests.specification import logs, schemas

# The models' words for the faults that docs/format.md says a schema cannot find.
BEYOND_A_SCHEMA = (
    "it is blank",
    "an origin is",
    "not an https link",
    "weak Ed25519 key",
    "base64",
    "a runner's grant",
    "either traced or typed",
    "needs its measured value",
    "kind: expected one of",
    "cannot carry",
    "not in normal form",
    "supersedes: expected `sha256:`",  # it ends in a newline, which Python's `$` lets through
)


@cache
def validator(name):
    return Draft202012Validator(json.loads((schemas.FOLDER / f"{name}.json").read_bytes()))


def faults(statement):
    body = statement["predicate"]["body"]
    parts = {"statement": statement, f"events/{logs.type_of(statement)}": body}
    for holder in (body, body.get("traced")):
        match holder:
            case {"manifest": {"kind": str(kind)} as manifest} if kind in schemas.KINDS:
                parts[f"manifests/{kind}"] = manifest
    return [
        fault.message for name, part in parts.items() for fault in validator(name).iter_errors(part)
    ]


def test_the_committed_schemas_are_current():
    committed = {
        path.relative_to(schemas.FOLDER).as_posix(): path.read_text()
        for path in schemas.FOLDER.rglob("*.json")
    }
    assert committed == schemas.files(), "run `make schemas`"


def test_every_valid_entry_passes():
    statements = logs.valid_statements()
    assert {logs.type_of(each) for each in statements} == set(schemas.EVENT_TYPES)
    assert [fault for each in statements for fault in faults(each)] == []


@pytest.mark.parametrize("folder", logs.FROZEN, ids=lambda folder: folder.parent.name)
def test_every_frozen_text_passes(folder):
    bodies = [each["predicate"]["body"] for each in logs.published_statements(folder)]
    names = [body["text"]["digest"].removeprefix("sha256:") for body in bodies if "text" in body]
    held = [path for name in names if (path := folder / "blobs" / name[:2] / name).exists()]
    assert held
    for path in held:
        validator("text").validate(json.loads(path.read_bytes()))


def test_a_wrong_member_fails_unless_the_page_says_that_no_schema_can_tell():
    invalid = (case for case in logs.cases("members") if case["verdict"] == "invalid")
    for statement in (logs.statement_of(case["entries"][-1]) for case in invalid):
        if not faults(statement):
            model = schemas.EVENT_TYPES[logs.type_of(statement)].body
            with pytest.raises(BadInput, match="|".join(BEYOND_A_SCHEMA)):
                validated(model, statement["predicate"]["body"])


def ingest_of(value=1, **members):
    """The body of the corpus's first ingest, with a measurement, as an auditor would parse it."""
    statements = map(logs.statement_of, logs.BASE["entries"])
    body = next(s["predicate"]["body"] for s in statements if logs.type_of(s) == "run-ingested")
    measurement = {"metric": "work", "statistic": "mean", "unit": "flops", "value": value}
    body["manifest"]["spec"]["measurements"] = [measurement]
    return json.loads(canonical(body | {"run": manifest_digest(body["manifest"])} | members))


def test_a_whole_number_in_a_manifest_is_exactly_a_double():
    validated(Ingested, ingest_of(1000000000000000000))
    with pytest.raises(BadInput, match="not in normal form"):
        validated(Ingested, ingest_of(1234567890123456800))
