"""Runs side by side. A winner is named only inside one group."""

from collections.abc import Mapping, Sequence
from typing import Any

from ledger.base.canonical import Json, short
from ledger.base.errors import BadInput
from ledger.base.wording import and_list
from projections.answers import Comparison, Difference, RunSummary
from projections.model import beside_level
from projections.model.group import Group
from projections.model.misses import Ambiguous
from projections.model.run import Run
from projections.model.view import View
from projections.queries.differences import differences, serving_terms
from projections.queries.level_words import flagged
from projections.queries.lookup import find_run
from projections.queries.pairing import SeveralComparisons, shared_groups

_IN_A_SENTENCE = 5  # differences; the answer lists them all
_DECIDING = ("workload", "protocol", "environment", "model")


def compare(view: View, names: Sequence[str]) -> Comparison:
    runs = _runs(view, names)
    groups = {group_id: Group(view, group_id) for group_id in {run.row.grp for run in runs}}
    summaries = [groups[run.row.grp].summary(run) for run in runs]
    winner, difference, all_differences = None, None, []
    if len(groups) == 1:
        winner, verdict = _winner(summaries)
        explanation = _why_comparable(summaries)
    else:
        difference, all_differences = _first_difference(view, runs), differences(view, runs)
        verdict = f"not comparable: they differ in {difference.field}"
        explanation = _why_not(summaries, all_differences)
    return Comparison(
        size=view.size,
        runs=summaries,
        comparable=len(groups) == 1,
        winner=winner,
        verdict=verdict,
        difference=difference,
        explanation=explanation,
        differences=all_differences,
        trust=beside_level.trust(view),
    )


def _runs(view: View, names: Sequence[str]) -> list[Run]:
    try:
        runs = [find_run(view, name) for name in names]
    except Ambiguous:
        if 2 <= len(names) <= 8 and (choices := shared_groups(view, names)):
            raise SeveralComparisons(names, choices) from None
        raise
    if not 2 <= len({run.digest for run in runs}) == len(runs) <= 8:
        raise BadInput("compare takes 2 to 8 different runs")
    return runs


def _why_comparable(runs: list[RunSummary]) -> str:
    first = runs[0]
    gpu = f" ({first.gpu})" if first.gpu else ""
    if first.kind == "serving":
        same = (
            f"served the same model under the same load, on the same hardware{gpu}, "
            "and were measured by the same harness under the same quality policy"
        )
    else:
        same = (
            f"solved the same workload, on the same GPU{gpu} with the same software, "
            "and were measured by the same protocol and statistic"
        )
    said = [f"These runs are comparable: they {same}."]
    for run in runs:
        if run.reasons:
            reasons = ", ".join(run.reasons).lower().replace("_", " ")
            said.append(f"{short(run.digest)} cannot win, since it is not ranked ({reasons}).")
    return " ".join(said)


def _why_not(runs: list[RunSummary], found: list[Difference]) -> str:
    labels = [f"the {difference.label}" for difference in found]
    if len(labels) > _IN_A_SENTENCE + 1:  # to name one more is no longer than to count it
        labels[_IN_A_SENTENCE:] = [f"{len(found) - _IN_A_SENTENCE} other conditions"]
    said = [f"These runs are not comparable: they differ in {and_list(labels)}."]
    for group in dict.fromkeys(run.group for run in runs):
        members = [short(run.digest) for run in runs if run.group == group]
        if len(members) > 1:
            said.append(f"{and_list(members)} are comparable with each other.")
    return " ".join(said)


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
    best, *others = ranked
    if not others:
        return best.digest, f"{_name(best)} is the only eligible one"
    if others[0].rank == best.rank:
        return None, f"{_name(best)} and {_name(others[0])} tie"
    low, high = sorted((best.value or 1, others[0].value or 1))
    the_next = flagged("the next", others[0].flags)
    return best.digest, f"{_name(best)} wins: {high / low:.3f}× as good as {the_next}"


def _name(run: RunSummary) -> str:
    return flagged(short(run.digest), run.flags)


def _first_difference(view: View, runs: Sequence[Run]) -> Difference:
    for part in _DECIDING:
        digests = [run.row.parts.get(part) for run in runs]
        if len(set(digests)) > 1:
            return part_difference(view, part, digests, {})
    if len(set(metrics := [run.row.metric for run in runs])) > 1:
        return Difference(field="metric", values=metrics)
    return _descend("run", [serving_terms(view, run) for run in runs])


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
