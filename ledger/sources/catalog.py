"""KernelIndex's catalog export: JSON Lines of `{table, row}`.

Manifests are taken from the rows and all else is computed; a stated digest that differs is refused.
Rows refer to each other by id, so what later rows need is kept in memory.
"""

from collections import defaultdict
from typing import Any, NamedTuple

import orjson

from ledger.base.canonical import Json, present
from ledger.base.errors import BadInput
from ledger.base.model import validated
from ledger.manifests import identity
from ledger.sources.bundles import check_digest, manifest_at, run_of
from ledger.sources.items import Described, Item, Register, Result, Skipped
from ledger.sources.reading import NotYet, Reading
from ledger.sources.values import Foreign, clip

PARSER = "kernelindex-catalog/1"

_MANIFESTS = {  # table: the column with its digest, and the kinds that it holds
    "projects": ("", "SoftwareProject"),
    "operations": ("semanticDigest", "OperationSpec"),
    "workloads": ("workloadDigest", "WorkloadCase", "WorkloadSuite"),
    "implementations": ("implementationDigest", "ImplementationRevision"),
    "model_revisions": ("modelDigest", "ModelRevision"),
    "serving_stack_revisions": ("stackDigest", "ServingStackRevision"),
    "serving_configurations": ("configurationDigest", "ServingConfiguration"),
    "serving_workloads": ("workloadDigest", "ServingWorkload"),
}


class _Row(Foreign):
    id: str
    name: str | None = None
    slug: str | None = None
    policy: dict[str, Any] | None = None
    manifest: Any = None
    projectId: str | None = None
    stackRevisionId: str | None = None


class _Alias(Foreign):
    operationId: str
    alias: str


class _Run(Foreign):
    id: str
    runDigest: str
    manifest: dict[str, Any]
    sourceId: str
    workloadId: str
    implementationId: str | None = None
    configurationId: str | None = None
    modelRevisionId: str | None = None
    comparisonKey: str | None = None
    cohortKey: str | None = None
    publishedAt: str | None = None
    supersedesId: str | None = None
    retractedAt: str | None = None
    retractionReason: str | None = None


class _Facts(NamedTuple):
    """What later rows need of a row. Each table fills only some of these."""

    digest: str = ""
    name: str | None = None  # a source's slug, or a manifest's title
    project: str | None = None
    operation: str = ""  # of a workload
    correctness: str = ""  # of a workload
    document: bytes = b""  # as JSON text, which takes a tenth of the memory

    @property
    def manifest(self) -> identity.Manifest:
        return identity.Manifest(self.digest, orjson.loads(self.document))


def is_row(value: Json) -> bool:
    return "table" in value and "row" in value


def read(value: Json, reading: Reading) -> list[Item]:
    return [reading.once(_Catalog).read(value["table"], value["row"])]


class _Catalog:
    def __init__(self, reading: Reading) -> None:
        self._seen: dict[str, dict[str | None, _Facts]] = defaultdict(dict)  # by table, then id

    def read(self, table: Any, row: Any) -> Item:
        """Raises NotYet before it remembers anything."""
        if table in ("benchmark_runs", "serving_runs"):
            return self._run(table, validated(_Run, row))
        if table == "sources":
            return self._source(validated(_Row, row))
        if table == "operation_aliases":
            alias = validated(_Alias, row)
            operation = self._facts("operations", alias.operationId)
            return Register(operation.manifest, (clip(alias.alias),))
        if isinstance(table, str) and table in _MANIFESTS:
            return self._manifest(table, validated(_Row, row), row)
        return Skipped(
            f"rows of {clip(str(table), 40)}, which the ledger computes or does not keep"
        )

    def _source(self, row: _Row) -> Described:
        policy = row.policy or {}
        self._seen["sources"][row.id] = _Facts(name=row.slug)
        return Described(
            present(
                source=row.slug,
                name=row.name or row.slug,
                url=policy.get("url"),
                licence=policy.get("license"),
                credit=policy.get("attribution"),
                terms=policy.get("terms"),
            )
        )

    def _manifest(self, table: str, row: _Row, columns: Json) -> Register:
        column, *kinds = _MANIFESTS[table]
        manifest = manifest_at("manifest", row.manifest, *kinds)
        if column:
            check_digest(column, str(columns.get(column, manifest.digest)), manifest.digest)
        facts: Json = {"digest": manifest.digest, "name": manifest.title}
        if table == "projects":
            facts["project"] = row.name or manifest.spec["name"]
        elif row.projectId:
            facts["project"] = self._facts("projects", row.projectId).project
        elif row.stackRevisionId:
            stack = self._facts("serving_stack_revisions", row.stackRevisionId)
            facts["project"] = stack.project
        if table == "workloads":
            facts["operation"] = manifest.spec["operationSpecDigest"]
            facts["correctness"] = identity.correctness_key(manifest.spec)
        elif table in ("operations", "model_revisions", "serving_workloads"):
            # orjson leaves spare room in the bytes that it returns, and a copy does not keep that.
            facts["document"] = bytes(memoryview(orjson.dumps(manifest.document)))
        self._seen[table][row.id] = _Facts(**facts)
        return Register(manifest, (clip(row.name),) if table == "operations" and row.name else ())

    def _run(self, table: str, row: _Run) -> Result:
        kernel = table == "benchmark_runs"
        result = run_of(row.manifest if "run" in row.manifest else {"run": row.manifest}, PARSER)
        run, spec = result.manifest, result.manifest.spec
        if kernel != (run.kind == "BenchmarkRun"):
            raise BadInput(f"manifest: a {run.kind} does not belong in {table}")
        check_digest("runDigest", row.runDigest, run.digest)
        workload = self._facts("workloads" if kernel else "serving_workloads", row.workloadId)
        check_digest("workloadId", workload.digest, spec["workloadDigest"])
        if kernel:
            owner = self._facts("implementations", row.implementationId)
            check_digest("implementationId", owner.digest, spec["implementationDigest"])
            key = identity.comparison_key(
                operation=workload.operation,
                workload=spec["workloadDigest"],
                protocol=spec["protocolDigest"],
                environment=spec["environmentDigest"],
                correctness=workload.correctness,
                metric=identity.metric_of(spec),
            )
            check_digest("comparisonKey", row.comparisonKey, key)
            result.solution = None if result.external_id else owner.name
        else:
            owner = self._facts("serving_configurations", row.configurationId)
            model = self._facts("model_revisions", row.modelRevisionId)
            key = identity.serving_key(spec, model.manifest.spec, workload.manifest.spec)
            check_digest("cohortKey", row.cohortKey, key)
        result.source = self._facts("sources", row.sourceId).name
        result.project = owner.project and clip(owner.project)
        result.stated = present(by="KernelIndex", id=row.id, published=row.publishedAt)
        if row.supersedesId:
            result.supersedes = self._facts(table, row.supersedesId).digest
        if row.retractedAt:
            reason = row.retractionReason or "no reason given"
            result.disqualified = f"{reason} (retracted by KernelIndex, {row.retractedAt[:10]})"
        self._seen[table][row.id] = _Facts(run.digest)
        return result

    def _facts(self, table: str, row_id: str | None) -> _Facts:
        if facts := self._seen[table].get(row_id):
            return facts
        raise NotYet(f"it names the row {row_id!r} of {table}, which the file does not hold")
