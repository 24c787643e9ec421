"""Checking a manifest of any kind, and bringing it to the form that is hashed."""

from typing import Any

import orjson
from pydantic.json_schema import GenerateJsonSchema

from ledger.base.canonical import Json, canonical, present
from ledger.base.errors import BadInput
from ledger.base.plain import normalised
from ledger.manifests import conditions, problem, run, serving, software
from ledger.manifests.fields import Document
from ledger.manifests.identity import API_VERSION, Manifest, manifest_digest

KINDS: dict[str, type[Document]] = {
    model.__name__: model
    for model in (
        problem.OperationSpec,
        problem.WorkloadCase,
        problem.WorkloadSuite,
        software.SoftwareProject,
        software.ImplementationRevision,
        conditions.BenchmarkProtocol,
        conditions.ExecutionEnvironment,
        run.BenchmarkRun,
        serving.ModelRevision,
        serving.ServingStackRevision,
        serving.ServingConfiguration,
        serving.ServingWorkload,
        serving.ServingRun,
    )
}


def parse_manifest(document: Any) -> Manifest:
    """Check a manifest and compute its digest. Raises BadInput that names the field."""
    if not isinstance(document, dict):
        raise BadInput("a manifest is an object with apiVersion, kind, metadata and spec")
    model = _model(document.get("kind"))
    try:
        normal = normalised(model, document)
    except BadInput as error:
        try:  # JSON has one kind of number, so 8120.0 is an integer too
            respelled = orjson.loads(canonical(document))
        except BadInput:
            raise error from None
        normal = normalised(model, respelled)
    if normal != document:  # else the caller's own object stays, which tells it so
        document = normal
    return Manifest(manifest_digest(document), document)


def make_manifest(kind: str, name: str, spec: Json, **metadata: Any) -> Manifest:
    return parse_manifest(
        {
            "apiVersion": API_VERSION,
            "kind": kind,
            "metadata": present(name=name, **metadata),
            "spec": spec,
        }
    )


def json_schema(kind: str) -> Json:
    schema = _model(kind).model_json_schema(schema_generator=WithoutNulls)
    return {"$schema": WithoutNulls.schema_dialect, **schema}


def _model(kind: Any) -> type[Document]:
    if not isinstance(kind, str) or kind not in KINDS:
        raise BadInput(f"kind: expected one of {', '.join(KINDS)}; found {kind!r}")
    return KINDS[kind]


class WithoutNulls(GenerateJsonSchema):
    """Optional fields may be absent but not null, and a map's keys must match its pattern."""

    def nullable_schema(self, schema: Any) -> Json:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: Any) -> Json:
        return self.generate_inner(schema["schema"])

    def dict_schema(self, schema: Any) -> Json:
        result = super().dict_schema(schema)
        return result | {"additionalProperties": False} if "patternProperties" in result else result
