"""Every table and column of a snapshot, defined once.

The data files, datapackage.json, the README's data dictionary and Datasette's metadata all come
from here. A replay in any later release must give a layout's rows again. So a released layout
never gains, loses or changes a column, and no column holds a sentence that this program words.
Descriptions are not replayed, and may be improved.
"""

from ledger.jobs.snapshots.schema import Column, Layout, Table

# fmt: off
_ENTRY = Column("entry", "integer", "The entry's index in the log.")
_RECORDED_AT = Column("recorded_at", "datetime", "When the ledger recorded the entry.")
_SIGNER = (
    Column("signer", "string", "The fingerprint of the key that signed the entry."),
    Column("signer_name", "string", "The name in that key's grant, if it has one."),
)
_RUN = Column("run", "string", "The run's digest.", "runs")
_GROUP = Column("group", "string", "The id of the run's group.", "groups")
_COMPARISON_KEY = Column("comparison_key", "string", "KernelIndex's key for the group. Empty until the ledger holds the manifests that it is made from.")
_SUBJECT = (
    Column("operation", "string", "The name of the operation, or of the model that is served."),
    Column("workload", "string", "The workload's title."),
    Column("gpu", "string", "The GPU, as the source spells it."),
)
_KIND = Column("kind", "string", "`kernel` or `serving`.")
_METRIC = Column("metric", "string", "What the primary value measures, such as `latency`.")
_STATISTIC = Column("statistic", "string", "Which statistic the primary value is, such as `median`.")
_UNIT = Column("unit", "string", "The unit of the value, such as `ns`.")
_DIRECTION = Column("direction", "string", "`lower_is_better` or `higher_is_better`. Empty where the unit does not say.")
_AXES = Column("axes", "object", "The workload's sizes by name, with those that its operation holds constant. A suite has only the sizes that all its cases share. A table's settings that are not whole numbers are in the workload's title.")
_TENSOR_DTYPES = Column("dtypes", "array", "The dtypes of the tensors. If it lists none, as in a table, those that the settings in its title name. A serving workload has none: see `runs.dtypes`.")
_SCALARS = Column("scalars", "object", "The value of each input that is one number.")
_LICENCE = Column("licence", "string", "The licence of the implementation's code, if it is known. That of the result is in `sources`.")
_MANIFEST_KIND = Column("kind", "string", "The kind of its manifest. Empty, like most other columns, if the ledger does not hold that manifest.")
_ERASED = Column("erased", "boolean", "Whether a maintainer had erased the entry's text by the time of the export.", erasable=True)
_REASON = (Column("reason", "string", "The signer's reason. Empty once it is erased.", erasable=True), _ERASED)
_REMARK_START = (_ENTRY, _RUN, _RECORDED_AT, *_SIGNER)
_REMARK_TEXT = (
    Column("note", "string", "What the signer wrote. Empty once it is erased.", erasable=True),
    _ERASED,
    Column("url", "string", "A link that the signer gave.", erasable=True),
)

_RUNS = Table(
    "runs", "One measurement of one implementation. Retracted and failed runs are here too: `eligible` says which ones count.",
    key=("digest",),
    original=(
        Column("digest", "string", "The digest of the run's manifest, which identifies it everywhere."),
        _KIND,
        Column("title", "string", "The title in its manifest."),
        Column("status", "string", "`passed` for a correct kernel and `valid` for a sound serving run. Any other word says how it failed."),
        Column("value", "number", "The primary value, by which it is ranked."),
        _UNIT, _METRIC, _STATISTIC, _GROUP, _COMPARISON_KEY,
        Column("rank", "integer", "Its rank in the whole group, whatever the filters. Tied runs share a rank, and no rank is skipped. Empty unless it is eligible."),
        Column("eligible", "boolean", "Whether it can be ranked."),
        Column("reasons", "array", "Why it cannot be ranked, such as `RETRACTED` or `STATUS_TIMEOUT`."),
        Column("evidence", "string", "Its evidence level: `reported`, `reproducible`, `verified` or `replicated`."),
        Column("flags", "array", "Any of `contested`, `disputed`, `faster_than_bound` and `excessive_speedup`."),
        Column("observed_at", "datetime", "When it was measured, according to its source."),
        *_SUBJECT,
        Column("project", "string", "The project or person that its source credits."),
        Column("solution", "string", "Its source's name for the implementation."),
        Column("source", "string", "The source that first gave it to the ledger.", "sources"),
        Column("external_id", "string", "Its source's id for it."),
        Column("source_metrics", "object", "Its source's own figures, such as a score."),
        Column("entry", "integer", "The index in the log of its first ingest."),
    ),
    added=(
        Column("entrant", "string", "Who entered it: its solution, else its project, else its title."),
        Column("implementation", "string", "The digest of its implementation or serving configuration.", "implementations"),
        _LICENCE, _DIRECTION,
        Column("dtypes", "array", "The dtypes of its workload, or of its serving configuration."),
        Column("interval_low", "number", "The lower end of the 95% confidence interval of its latency, in ns, if its source gave one."),
        Column("interval_high", "number", "The upper end of that interval."),
        Column("caveats", "array", "What its evidence level depends on: `loose_tolerance` for a tolerance above 5%, `typed_or_named` for reruns that were typed in or matched by name alone."),
        Column("reruns_agreeing", "integer", "How many of the reruns that count agree with it."),
        Column("reruns_counted", "integer", "How many of its reruns count."),
        Column("barred_by", "integer", "The entry of the earliest bar in force that covers it.", "governance"),
    ),
)

_GROUPS = Table(
    "groups", "A set of runs that can be compared: they share a workload, protocol, environment and metric. Compare values only within a group.",
    key=("group",),
    original=(Column("group", "string", "The group's id."), _COMPARISON_KEY, *_SUBJECT),
    added=(
        _KIND, _METRIC, _STATISTIC, _UNIT, _DIRECTION,
        Column("workload_digest", "string", "The digest of its workload.", "workloads"),
        _AXES, _TENSOR_DTYPES, _SCALARS,
        Column("protocol", "string", "The title of its protocol, which says how a kernel is measured."),
        Column("protocol_digest", "string", "The digest of that protocol."),
        Column("harness", "string", "The program that measured."),
        Column("harness_version", "string", "That program's version."),
        Column("timer", "string", "How a kernel was timed, such as `cuda_events`."),
        Column("clocks_locked", "boolean", "Whether the protocol locks the GPU's clocks. Empty if it does not say."),
        Column("environment", "string", "The title of its environment, which is a kernel run's hardware and software."),
        Column("environment_digest", "string", "The digest of that environment."),
        Column("software", "object", "The environment's software, as names and versions."),
        Column("architecture", "string", "The GPU's architecture, such as `sm_90`."),
        Column("form_factor", "string", "The GPU's form factor, such as SXM."),
        Column("gpu_count", "integer", "The number of GPUs on each node."),
        Column("node_count", "integer", "The number of nodes that served the model."),
        Column("interconnect", "string", "What links the GPUs."),
        Column("model_digest", "string", "The digest of the model that is served."),
        Column("quality_policy", "string", "The accuracy that a serving run must keep."),
        Column("placement", "string", "Where a serving run's load generator ran."),
    ),
)

_WORKLOADS = Table(
    "workloads", "What was computed: one case of an operation, a suite of cases, or the traffic sent to a served model.",
    key=("digest",),
    added=(
        Column("digest", "string", "The digest of the workload's manifest."),
        _MANIFEST_KIND,
        Column("title", "string", "The title in its manifest."),
        Column("operation", "string", "The title of its operation."),
        Column("operation_digest", "string", "The digest of that operation."),
        Column("family", "string", "The operation's family, such as `gemm`."),
        _AXES, _TENSOR_DTYPES,
        Column("shapes", "array", "The shapes of its tensors, each such as `2048x4096`."),
        _SCALARS,
        Column("spec", "object", "The whole `spec` of its manifest, with tolerances, seeds and a suite's cases."),
    ),
)

_IMPLEMENTATIONS = Table(
    "implementations", "What was measured: one revision of a kernel, or one configuration of a serving stack.",
    key=("digest",),
    added=(
        Column("digest", "string", "The digest of the implementation's manifest."),
        _MANIFEST_KIND,
        Column("title", "string", "The title in its manifest."),
        Column("language", "string", "What a kernel is written in, such as `triton`."),
        _LICENCE,
        Column("repository", "string", "Where the code of the kernel or serving stack is kept."),
        Column("commit", "string", "The commit in that repository."),
        Column("version", "string", "The version of the kernel's project, or of the serving stack."),
        Column("code_digest", "string", "The digest of a kernel's main source file."),
        Column("stack", "string", "The name of the serving stack."),
    ),
)

_RECORDS = Table(
    "records", "Each eligible run that beat all those observed before it in its whole group. The last in a group holds its record.",
    key=("run",),
    original=(
        _RUN, _GROUP, _COMPARISON_KEY,
        Column("previous", "string", "The run that held the record before. Filters may have left it out of `runs`."),
        Column("value", "number", "The run's primary value."),
        Column("previous_value", "number", "The value that it beat."),
        _UNIT,
        Column("observed_at", "datetime", "When the run was measured."),
    ),
)

_RERUNS = Table(
    "reruns", "A runner's own measurement of a run. Evidence levels above `reproducible` rest on these.",
    key=("entry",),
    original=(
        _ENTRY, _RUN, *_SIGNER,
        Column("operator", "string", "Who operates the runner."),
        Column("machine", "string", "The runner's machine."),
        Column("observed_at", "datetime", "When the runner measured."),
        Column("status", "string", "`passed`, or how the rerun failed."),
        Column("value", "number", "What the runner measured."),
        _UNIT,
        Column("difference", "number", "Its value less the run's, as a fraction of the run's. One that is too large for a float is empty in JSON Lines and CSV, and infinite elsewhere."),
        Column("verdict", "string", "`agrees`, `diverges`, `fails` or `not_comparable`."),
        Column("differs_in", "string", "What makes it not comparable with the run."),
        Column("matched_by", "string", "`source` if it ran the same code, `name` if only the name matches, or `typed` if the value was typed in."),
        Column("current", "boolean", "Whether it is its runner's latest comparable rerun of the run."),
    ),
    added=(
        Column("barred_by", "integer", "The entry of a bar that keeps it from counting.", "governance"),
        Column("repeats", "integer", "The entry that held this same measurement first. A repeat does not count."),
        Column("trusted", "boolean", "False if the exporter's trust file leaves it out."),
    ),
)

_ATTESTATIONS = Table(
    "attestations", "What someone says they saw of a run. It changes no rank or level. Withdrawn and hidden ones are left out.",
    key=("entry",),
    original=(
        *_REMARK_START,
        Column("type", "string", "`reproduced`, `could_not_reproduce`, `environment_note` or `regression_observed`."),
        *_REMARK_TEXT,
        Column("environment", "string", "Where the signer says that they measured.", erasable=True),
        Column("value", "number", "What the signer says that they measured."),
        _UNIT,
    ),
)

_DISPUTES = Table(
    "disputes", "An objection to a run, open or closed.",
    key=("entry",),
    original=(
        *_REMARK_START,
        Column("type", "string", "`incorrect_result`, `wrong_attribution`, `license_issue`, `comparability` or `other`."),
        *_REMARK_TEXT,
        Column("state", "string", "`open`, `withdrawn`, `upheld` or `rejected`."),
        Column("closed_by", "integer", "The entry that closed it. A maintainer's resolution is in `governance`."),
    ),
)

_CORRECTIONS = Table(
    "corrections", "Each retraction, supersession and reinstatement of a run, with its reason. A run that inherits a retraction from a run that it replaced has a row for that too.",
    key=("run", "entry"),
    added=(
        _RUN, _ENTRY, _RECORDED_AT, *_SIGNER,
        Column("type", "string", "`run-retracted`, `run-superseded` or `run-reinstated`."),
        Column("in_force", "boolean", "Whether the retraction or supersession still holds. Empty for a reinstatement."),
        Column("on_behalf_of", "string", "The source whose own decision this repeats. Empty for a maintainer's decision."),
        Column("superseded_by", "string", "The run that replaces it. Filters may have left that out of `runs`."),
        Column("undoes", "string", "What a reinstatement undoes: `retraction` or `supersession`."),
        Column("inherited_from", "string", "The earlier run that an inherited retraction names."),
        *_REASON,
    ),
)

_GOVERNANCE = Table(
    "governance", "What the maintainers did, apart from corrections. Keys and policies concern every run, so filters leave them all in. Bars, resolutions, hidings and erasures are here if they concern the snapshot's runs.",
    key=("entry",),
    added=(
        _ENTRY, _RECORDED_AT, *_SIGNER,
        Column("type", "string", "The event type, such as `key-revoked`, `policy-set` or `protocol-barred`."),
        Column("subject", "string", "What it is about: a key's fingerprint, or the digest of a run, protocol or erased blob. Empty for the ledger itself."),
        Column("details", "object", "The event's body as it was signed, without the reference to its reason."),
        Column("voided", "boolean", "Whether it no longer counts, because its signer's key was compromised."),
        *_REASON,
    ),
)

_SOURCES = Table(
    "sources", "Where the runs came from, and on what terms.",
    key=("source",),
    original=(
        Column("source", "string", "The source's id."),
        Column("name", "string", "Its name."),
        Column("url", "string", "Its address."),
        Column("licence", "string", "The licence of its results, if it states one."),
        Column("credit", "string", "How it asks to be credited."),
        Column("terms", "string", "Its other terms of use."),
    ),
)
# fmt: on

_TABLES = (
    _RUNS,
    _GROUPS,
    _WORKLOADS,
    _IMPLEMENTATIONS,
    _RECORDS,
    _RERUNS,
    _ATTESTATIONS,
    _DISPUTES,
    _CORRECTIONS,
    _GOVERNANCE,
    _SOURCES,
)

LAYOUTS: dict[int, Layout] = {
    1: {table.name: table._replace(added=()) for table in _TABLES if table.original},
    2: {table.name: table for table in _TABLES},
}
"""By the manifest's `snapshot`. Layout 1 is written only to replay release 1.0's snapshots."""
LATEST = max(LAYOUTS)
