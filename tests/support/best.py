"""`best` worked out the plain way, from the rows of the KernelIndex export and nothing else."""

from collections import defaultdict
from typing import NamedTuple


class Plain(NamedTuple):
    digest: str
    key: str
    cost: float  # less is better
    observed: str
    operation: str
    gpu: str
    protocol: str
    axes: dict
    dtypes: set
    is_licensed: bool  # and names its source


def kernel_runs(rows):
    """Those that passed, with a value."""
    operations, workloads, implementations = (
        {row["id"]: row for row in rows[table]}
        for table in ("operations", "workloads", "implementations")
    )
    for row in rows["benchmark_runs"]:
        if row["status"] != "passed" or (row["primaryValue"] or 0) <= 0:
            continue
        workload = workloads[row["workloadId"]]
        operation = operations[workload["operationId"]]
        spec, code = operation["manifest"]["spec"], implementations[row["implementationId"]]
        constants = {n: a["value"] for n, a in spec["axes"].items() if a["role"] == "constant"}
        yield Plain(
            digest=row["runDigest"],
            key=row["comparisonKey"],
            cost=row["primaryValue"],
            observed=row["observedAt"],
            operation=operation["name"],
            gpu=row["hardwareModel"],
            protocol=row["protocolKey"],
            axes=constants | _axes_of(workload["manifest"]["spec"]),
            dtypes={
                a["tensor"]["dtype"] for a in spec["inputs"] + spec["outputs"] if "tensor" in a
            },
            is_licensed=bool(code["sourceAvailable"] and code["licenseExpression"]),
        )


def _axes_of(workload):
    """A suite has the sizes that all its cases have."""
    cases = [set(case["axes"].items()) for case in workload.get("cases", [workload])]
    return dict(set.intersection(*cases))


def serving_runs(rows):
    """Each has one measurement, a throughput."""
    values = {row["runId"]: row["value"] for row in rows["serving_measurements"]}
    for row in rows["serving_runs"]:
        ranked = row["runDigest"], row["cohortKey"], -values[row["id"]], row["observedAt"]
        yield Plain(*ranked, "", row["acceleratorModel"], row["protocolKey"], {}, set(), False)


def naive_best(runs):
    """The best digest of each comparison key."""
    in_order = sorted(runs, key=lambda run: (run.cost, run.observed, run.digest))
    return {run.key: run.digest for run in reversed(in_order)}


def naive_nearest(runs, axis, size):
    """Likewise, of the closest sizes on both sides for each operation, GPU and protocol."""
    lines = defaultdict(list)
    for run in runs:
        if axis in run.axes:
            lines[run.operation, run.gpu, run.protocol].append(run)
    kept = []
    for line in lines.values():
        sizes = [run.axes[axis] for run in line]
        below = max((each for each in sizes if each < size), default=None)
        above = min((each for each in sizes if each > size), default=None)
        kept += [run for run in line if run.axes[axis] in (below, above)]
    return naive_best(kept)


def by_key(groups):
    return {group.comparison_key: group.best for group in groups}
