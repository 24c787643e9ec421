"""The three tables and their columns. `entry`, an index in the log, is the key of each."""

from typing import Any, NamedTuple

import orjson

from ledger.base.canonical import Json, present


class Ingest(NamedTuple):
    """One ingest of a run. Several sources may each ingest the same run."""

    entry: int
    signer: str
    run: str
    grp: str  # the id of its comparison group; `group` is a keyword in SQL
    observed: int
    serving: int
    status: str
    metric: str  # metric:statistic:unit, or "none"
    value: float | None
    low: float | None  # the 95% confidence interval
    high: float | None
    native: int  # whether it has `sourceNative`
    artifacts: int  # whether it names logs or raw samples
    provisional: int
    implementation: str  # of a serving run, its configuration
    workload: str
    protocol: str | None
    environment: str | None
    model: str | None
    gpu: str | None  # of a serving run; a kernel run's is in its environment
    source: str
    external_id: str | None
    catalog_id: str | None
    project: str | None
    solution: str | None
    benchmark: str | None
    title: str
    metrics: str | None  # the source's own figures, as JSON
    file: str | None
    supersedes: str | None  # the run that its source says it replaces
    code: str | None  # the digest of the solution's file, where one came with it

    @property
    def unit(self) -> str | None:
        return None if self.value is None else self.metric.rpartition(":")[2]

    @property
    def parts(self) -> dict[str, str]:
        """The manifests that the run names, by the part that each plays."""
        return present(
            **{"configuration" if self.serving else "implementation": self.implementation},
            workload=self.workload,
            protocol=self.protocol,
            environment=self.environment,
            model=self.model,
        )

    def figures(self) -> Json:
        figures: Json = orjson.loads(self.metrics or "{}")
        return figures


class Contender(NamedTuple):
    """The columns of an ingest that rank it. An index holds them, so a large group reads fast."""

    entry: int
    run: str
    observed: int
    status: str
    metric: str
    value: float | None
    low: float | None
    high: float | None
    native: int
    implementation: str


Rankable = Ingest | Contender


class Registration(NamedTuple):
    """A manifest that runs can name. The document itself stays in the log."""

    entry: int
    digest: str
    kind: str
    title: str
    names: str  # a JSON list
    operation: str | None
    correctness: str | None
    gpu: str | None
    sourced: int  # whether an implementation names a repository or source
    family: str | None  # of an operation
    language: str | None  # of an implementation
    license: str | None  # likewise
    architecture: str | None  # of an environment's GPU
    axes: str | None  # a JSON object: a workload's sizes, or an operation's constant ones
    dtypes: str | None  # with spaces between them
    shapes: str | None  # likewise, each such as 2048x4096
    code: str | None  # the digest of an implementation's main file


class EntryRow(NamedTuple):
    """Every entry has one of these."""

    entry: int
    at: int
    type: str
    signer: str
    subject: str | None  # None for ingests and manifests, which have tables of their own
    other: str | None  # a supersession's successor, a traced rerun's measurement, or SYNC_RECORD
    body: str | None


SYNC_RECORD = "sync"  # marks the few captures that `sync` made of its own records

TABLES: dict[str, Any] = {"entries": EntryRow, "ingests": Ingest, "manifests": Registration}
Rows = dict[str, list[tuple[Any, ...]]]


TEXT_DIGEST = "json_extract(body, '$.text.digest')"
"""Of a row of `entries`. It is indexed, and a query must spell it just so to use the index."""
# Indexed, to find the records of one measurement. A query must spell them just so.
# The remainder is taken twice because SQLite's is negative for a time before 1970.
_SECOND_OF_MINUTE = "({} % 60000 + 60000) % 60000 / 1000"
INGEST_SECOND = _SECOND_OF_MINUTE.format("observed")
RERUN_SECOND = _SECOND_OF_MINUTE.format("json_extract(body, '$.observed')")
RERUN_NS = "json_extract(body, '$.ns')"
# Indexed too, and to be spelled just so. `model.subjects` says what it means for a run.
ENTRANT = "coalesce(solution, project, title)"
# The `+` keeps SQLite from reading every operation in place of looking one up by its title.
NAMES_AN_OPERATION = "+kind IN ('OperationSpec', 'ModelRevision')"
