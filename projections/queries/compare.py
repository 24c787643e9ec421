"""Runs side by side. A winner is named only inside one group."""

from collections.abc import Mapping, Sequence
from typing import Any

from ledger.base.canonical import Json, short
from ledger.base.errors import BadInput
from projections.answers import Comparison, Difference, RunSummary
from projections.model import beside_level
from projections.model.group import Group
from projections.model.run import Run
from projections.model.view import View

_DECIDING = ("workload", "protocol", "environment", "model")


def compare(view: View, runs: Sequence[Run]) -> Comparison:
    if not 2 <= len({run.digest for run in runs}) == len(runs) <= 8:
        raise BadInput("compare takes 2 to 8 different runs")
    groups = {group_id: Group(view, group_id) for group_id in {run.row.grp for run in runs}}
    summaries = [groups[run.row.grp].summary(run) for run in runs]
    winner, difference = None, None
    if len(groups) == 1:
        winner, verdict = _winner(summaries)
    else:
        difference = _first_difference(view, runs)
        verdict = f"not comparable: they differ in {difference.field}"
    return Comparison(
        size=view.size,
        runs=summaries,
        comparable=len(groups) == 1,
        winner=winner,
        verdict=verdict,
        difference=difference,
        trust=beside_level.trust(view),
    )


def part_difference(
    view: View, part: str, digests: Sequence[str | None], at_hand: Mapping[str, Json]
) -> Difference:
    """The first field in which manifests differ; their digests, where one is unknown."""
    documents = [at_hand.get(digest or "") or view.manifest(digest) for digest in digests]
    specs = [document["spec"] for document in documents if document]
    if len(specs) < len(digests):
        return Difference(field=part, values=[digest and short(digest) for digest in digests])
    operations = [spec.get("operationSpecDigest") for spec in specs]
    if len(set(operations)) > 1:
        return part_difference(view, "operation", operations, at_hand)
    return _descend(part, specs)


def _winner(runs: list[RunSummary]) -> tuple[str | None, str]:
    ranked = sorted((run for run in runs if run.rank), key=lambda run: run.rank or 0)
    if not ranked:
        return None, "none of these runs is eligible for a rank"
    best = ranked[0]
    if len(ranked) == 1:
        return best.digest, f"{short(best.digest)} is the only eligible one"
    if ranked[1].rank == best.rank:
        return None, f"{short(best.digest)} and {short(ranked[1].digest)} tie"
    low, high = sorted((best.value or 1, ranked[1].value or 1))
    return best.digest, f"{short(best.digest)} wins: {high / low:.3f}× as good as the next"


def _first_difference(view: View, runs: Sequence[Run]) -> Difference:
    for part in _DECIDING:
        digests = [run.row.parts.get(part) for run in runs]
        if len(set(digests)) > 1:
            return part_difference(view, part, digests, {})
    if len(set(metrics := [run.row.metric for run in runs])) > 1:
        return Difference(field="metric", values=metrics)
    fields = ("topology", "harness", "placement", "qualityPolicy")
    specs = [view.body(run.row.entry)["manifest"]["spec"] for run in runs]
    terms = [
        {field: spec.get(field) for field in fields}
        | {"metrics": sorted({m["metric"] + " " + m["statistic"] for m in spec["measurements"]})}
        for spec in specs
    ]
    return _descend("run", terms)


def _descend(path: str, values: list[Any]) -> Difference:
    if all(isinstance(value, dict) for value in values):
        for key in sorted({key for value in values for key in value}):
            inner = [value.get(key) for value in values]
            if any(item != inner[0] for item in inner):
                return _descend(f"{path}.{key}", inner)
    if all(isinstance(value, list) for value in values):
        for position, items in enumerate(zip(*values, strict=False)):
            if any(item != items[0] for item in items):
                return _descend(f"{path}[{position}]", list(items))
    return Difference(field=path, values=values)
