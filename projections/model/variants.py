"""What tells apart the groups that would have the same title.

A title names an operation, a workload and a GPU, and a group is narrower than that. So a group
that has namesakes gets a variant: those of its conditions that separate them all, such as
`evaluation stack v1.1` or `16 GPUs · mlperf closed 99.9`. A group with no namesake has none.
The variant depends on the tree size alone, so a title is the same under any cut-off or trust file.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from ledger.base.canonical import short
from projections.model import setup
from projections.model.subjects import operation_name
from projections.tables.columns import Ingest

if TYPE_CHECKING:
    from projections.model.view import View

Conditions = dict[str, str]
"""A phrase for each of a group's conditions, by the condition's name, the most telling first."""

_MOST_COMPARED = 256  # groups of one workload; past that, their ids tell them apart


def variant(view: View, run: Ingest) -> str | None:
    """Of the run's group."""
    unmeasured = "no measurement" if run.value is None else None
    if not (workload := view.registration(run.workload)):
        return unmeasured  # the title has the group's id in place of a workload
    found = view.variants(workload.title).get(run.grp, _by_id(run.grp))
    return " · ".join(filter(None, (found, unmeasured))) or None


def of_workload_title(view: View, title: str) -> dict[str, str]:
    """The variant, which may be empty, of each group whose workload has this title."""
    workloads = dict.fromkeys(each.digest for each in view.registrations("title = ?", (title,)))
    firsts = (run for workload in workloads for run in first_of_each_group(view, workload))
    runs = list(islice(firsts, _MOST_COMPARED + 1))
    if len(runs) > _MOST_COMPARED:
        return {}
    by_title: dict[object, list[Ingest]] = {}
    for run in runs:
        rest_of_title = operation_name(view, run), view.gpu(run), run.value is None
        by_title.setdefault(rest_of_title, []).append(run)
    found: dict[str, str] = {}
    for namesakes in by_title.values():
        if len(namesakes) == 1:
            found[namesakes[0].grp] = ""
        else:
            found |= _told_apart({run.grp: _conditions(view, run) for run in namesakes})
    return found


def first_of_each_group(view: View, workload: str) -> Iterator[Ingest]:
    """One step in an index for each group, however many runs it has. It ignores the cut-off."""
    sql = "SELECT * FROM ingests WHERE workload = ? AND grp > ? ORDER BY grp, entry LIMIT 1"
    group = ""
    while rows := view.query(sql, (workload, group)):
        run = Ingest._make(rows[0])
        group = run.grp
        if run.entry < view.size:
            yield run


def _told_apart(groups: dict[str, Conditions]) -> dict[str, str]:
    """Takes each condition in turn, and keeps it if it separates groups that were still alike."""
    phrases: dict[str, tuple[str, ...]] = dict.fromkeys(groups, ())
    for name in dict.fromkeys(name for conditions in groups.values() for name in conditions):
        longer = {group: (*phrases[group], groups[group].get(name, "")) for group in groups}
        if len(set(longer.values())) > len(set(phrases.values())):
            phrases = longer
    texts = {group: " · ".join(filter(None, each)) for group, each in phrases.items()}
    uses = Counter(texts.values())
    return {
        group: text if uses[text] == 1 else " · ".join(filter(None, (text, _by_id(group))))
        for group, text in texts.items()
    }


def _by_id(group: str) -> str:
    return f"group {short(group)}"


def _conditions(view: View, run: Ingest) -> Conditions:
    facts = setup.of_run(view, run)
    if run.serving:
        return _serving_conditions(facts)
    scalars = setup.scalars_in(setup.spec_of(view, run.workload))
    return {
        "GPU count": _gpus(facts.gpu_count) if facts.gpu_count else "",
        "harness": facts.harness or "",
        **{
            f"software {name}": f"{_spaced(name)} {version}"
            for name, version in facts.software.items()
        },
        "harness version": f"harness {facts.harness_version}" if facts.harness_version else "",
        "form factor": facts.form_factor or "",
        "clocks": {True: "clocks locked", False: "clocks unlocked", None: ""}[facts.clocks_locked],
        "protocol": setup.title_of(view, run.protocol) or "",
        "environment": setup.title_of(view, run.environment) or "",
        "metric": _spaced(" ".join(reversed(run.metric.split(":")[:2]))),
        **{f"scalar {name}": f"{name}={value}" for name, value in scalars.items()},
    }


def _serving_conditions(facts: setup.Setup) -> Conditions:
    nodes = facts.node_count or 1
    return {
        "GPU count": _gpus((facts.gpu_count or 1) * nodes)
        + (f" on {nodes} nodes" if nodes > 1 else ""),
        "quality policy": _spaced(re.sub(r"(?<=\d)_(?=\d)", ".", facts.quality_policy or "")),
        "harness": _spaced(f"{facts.harness} {facts.harness_version}"),
        "placement": _spaced(facts.placement or ""),
        "interconnect": facts.interconnect or "",
    }


def _gpus(count: int) -> str:
    return "1 GPU" if count == 1 else f"{count} GPUs"


def _spaced(token: str) -> str:
    return token.replace("_", " ").replace("cudaToolkit", "CUDA")
