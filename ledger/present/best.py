"""The answer of `best`, in words."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

from ledger.base.canonical import short
from ledger.base.wording import and_list
from ledger.present import words

if TYPE_CHECKING:
    from projections import answers

_ASPECTS = {
    "operation": "operation",
    "sizes": "sizes",
    "workload": "inputs",
    "gpu": "GPU",
    "environment": "software environment",
    "protocol": "protocol",
    "metric": "metric",
    "serving_setup": "serving setup",
}
_DEMANDS = {
    "min_level": "is {} or better",
    "level": "is {}",
    "license": "has the licence {}",
    "with_source": "names its source",
}
_NOT_PUBLIC = {
    "private": "the ledger holds the file, but has not made it public",
    "erased": "the file was erased",
    "digest_only": "the ledger holds only its digest",
}


class FastestRun(NamedTuple):
    """One run, and all that it is the fastest of."""

    title: str
    pick: answers.Pick


def joined(*parts: str | None) -> str:
    return " · ".join(filter(None, parts))


def title(group: answers.BestGroup) -> str:
    return words.problem(group.chosen.run)


def about(group: answers.BestGroup) -> str:
    """The line under a group's title."""
    ranked = words.count(group.ranked, "ranked run")
    in_title = re.split(r"[\s,]+", (group.workload or "").lower())
    sizes = (f"{name}={size}" for name, size in sorted(group.axes.items()))
    other_sizes = " ".join(size for size in sizes if size not in in_title)
    return joined(other_sizes, " ".join(group.dtypes), conditions(group), ranked)


def conditions(group: answers.BestGroup) -> str:
    """What a group's figures hold for, beyond its title."""
    protocol = group.protocol_title or (group.protocol and f"protocol {short(group.protocol)}")
    run = group.chosen.run
    statistic = None if run.statistic in ("unspecified", "reported") else run.statistic
    metric = words.spaced(" ".join(filter(None, (statistic, run.metric))))
    return joined(
        protocol,
        words.versions(group.software) if group.software else None,
        metric + (", more is better" if group.higher_is_better else ""),
    )


def by_conditions(groups: list[answers.BestGroup]) -> list[tuple[str, list[answers.BestGroup]]]:
    """Groups of one operation, under headings that say where and how they were measured."""
    found: dict[str, list[answers.BestGroup]] = {}
    for group in groups:
        found.setdefault(joined(group.gpu, conditions(group)) or "Unknown", []).append(group)
    return list(found.items())


def case(group: answers.BestGroup) -> str:
    """A group's workload, less the name of its operation."""
    name = group.workload or f"group {short(group.group)}"
    return joined(name.removeprefix(f"{group.operation} · "), group.chosen.run.variant)


def rows(group: answers.BestGroup) -> list[FastestRun]:
    """The chosen run first. A run that is the fastest in several senses has one row."""
    senses = {
        "without a flag": group.unflagged,
        "verified": group.verified,
        "with source and licence": group.licensed,
    }
    picks = (group.chosen, group.fastest, *senses.values())
    found = []
    for digest, pick in {pick.run.digest: pick for pick in picks if pick}.items():
        also = [sense for sense, each in senses.items() if each and each.run.digest == digest]
        if digest == group.fastest.run.digest:
            name = ", ".join(["Fastest", *also]) if digest == group.best else "Fastest of all"
        elif digest == group.best:
            name = "Fastest that matches"
        else:
            name = "Fastest " + ", ".join(also)
        found.append(FastestRun(name, pick))
    return found


def lacking(group: answers.BestGroup) -> str:
    """The kinds of run that the group does not have."""
    kinds = {"is verified": group.verified, "has a known source and licence": group.licensed}
    missing = [kind for kind, pick in kinds.items() if not pick]
    return f"No run here {', and none '.join(missing)}." if missing else ""


def gap(pick: answers.Pick) -> str:
    return words.percent(pick.gap) if pick.gap else ""


def about_code(code: answers.Code) -> str:
    """Its language and licence, and why the ledger cannot give it out, if it cannot."""
    is_named = code.held or code.repository
    if not is_named:
        return joined(code.language, code.license, "no source is named")
    why_not = _NOT_PUBLIC.get(code.held or "")
    digest = f" {short(code.digest)}" if code.digest and code.held == "digest_only" else ""
    return joined(code.language, code.license or "licence unknown", why_not and why_not + digest)


def near(found: answers.Near) -> str:
    beyond = "above" if found.side == "below" else "below"
    return f"{found.axis}={found.measured} is the nearest size {found.side} {found.asked:,}" + (
        f". None {beyond} it has a result under these conditions." if found.is_last else "."
    )


def why_several(differ_in: list[answers.Aspect]) -> str:
    if not differ_in:
        return ""
    return (
        f"These groups differ in {and_list([_ASPECTS[aspect] for aspect in differ_in])}. Each is "
        "ranked on its own, so their order here does not say which is faster."
    )


def verdict(best: answers.Best) -> list[str]:
    """What must be said before the groups, or in place of them."""
    said = []
    demands = " and ".join(_DEMANDS[term.kind].format(term.value) for term in best.unmet)
    if best.outcome == "ruled_out":
        said.append(f"Ranked runs match the rest of the query, but none of them {demands}.")
    elif best.unmet:
        said.append(f"That size has no result. Other sizes have, but no run there {demands}.")
    elif best.outcome == "unranked":
        said.append(
            "Runs match, but none is ranked: each failed, has no value that can be ranked, "
            "or was retracted, superseded or barred."
        )
    if best.nearest:
        said.append(
            ("" if said else "No run that meets the other terms has that size. ")
            + "These are the nearest measured cases. Nothing is interpolated: a kernel's speed, "
            "and which kernel leads, can change abruptly with the size."
        )
    elif best.too_broad_for_nearest:
        said.append("To get the nearest measured sizes, name an operation as well.")
    elif best.unmeasured:
        said.append(
            "No measured case differs from this on one axis alone, so none is given as the "
            "nearest. Nothing is interpolated. Leave an axis out, or give it a measured size."
        )
        said += map(_closest, best.unmeasured)
    return said


def is_unexplained(best: answers.Best) -> bool:
    """Whether it is empty for a cause that only the query's own terms can tell."""
    return best.outcome == "no_match" and not (best.nearest or best.unmeasured or best.unmet)


def how_many_more(best: answers.Best) -> str:
    if best.more is None:
        return "More groups to come."
    return f"Up to {words.count(best.more, 'more group')} to come."


def _closest(size: answers.Unmeasured) -> str:
    if size.below == size.asked:
        return f"{size.axis}={size.asked} was measured, but with other sizes."
    sides = [str(side) for side in (size.below, size.above) if side is not None]
    closest = f"{'are' if sides[1:] else 'is'} {' and '.join(sides)}"
    return f"{size.axis}={size.asked} was not measured; the closest {closest}."
