"""One GPU: who leads on it, and the operations that were measured on it."""

import heapq
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from ledger.manifests.gpus import names_gpu
from projections.answers import Coverage, RunSummary, Standing
from projections.model import newest, subjects
from projections.model.group import Group
from projections.model.subjects import Condition
from projections.model.view import View
from projections.queries.standings import Standings, sources
from projections.tables.columns import Ingest
from projections.tables.lists import AMONG, json_list

_LEADERS = 3  # of each source
_GROUPS_OF_EACH = 3
_WEIGHED = 2_000  # of an operation's latest runs, by which its busiest groups are chosen


class Leaders(NamedTuple):
    coverage: Coverage
    first: list[Standing]  # only those with a win


class GroupLeader(NamedTuple):
    """A group, by its leader. Where no run is ranked, another stands for it."""

    run: RunSummary
    ranked: int


class OperationOnGpu(NamedTuple):
    name: str | None
    groups: list[GroupLeader]  # the few with the most runs
    has_more: bool


def products(view: View, name: str) -> list[str]:
    """The GPUs that have every word of the name, so `B200` is no GB200."""
    has_words = any(map(str.isalnum, name))
    return [
        gpu for gpu in subjects.gpus(view) if gpu == name or (has_words and names_gpu(name, gpu))
    ]


def of_kernels(view: View) -> list[str]:
    """The GPUs that environments name. Serving runs add too many spellings of them to list."""
    sql = "SELECT DISTINCT gpu FROM manifests WHERE gpu IS NOT NULL AND +entry < ? ORDER BY gpu"
    return [name for (name,) in view.query(sql, (view.size,))]


def leaders(view: View, name: str) -> list[Leaders]:
    """Source by source, since wins in one say nothing of wins in another."""
    tables = (Standings(view, source, gpu=name) for source in sources(view))
    return [
        Leaders(table.coverage, [row for row in table.between(0, _LEADERS) if row.wins])
        for table in tables
        if table.rows
    ]


def operations(
    view: View, gpus: list[str], start: int, stop: int
) -> tuple[list[OperationOnGpu], bool]:
    """Some operations, and whether there are more. Served models come after them all."""
    environments = _environments(view, gpus)
    found = list(islice(_newest_of_each_operation(view, gpus, environments), start, stop + 1))
    shown = found[: stop - start]
    return [_operation(view, row, gpus, environments) for row in shown], len(found) > len(shown)


def _environments(view: View, gpus: list[str]) -> list[str]:
    found = view.registrations(f"gpu {AMONG}", (json_list(gpus),))
    return [environment.digest for environment in found]


def _newest_of_each_operation(
    view: View, gpus: list[str], environments: list[str]
) -> Iterator[Ingest]:
    """The newest first. A group whose operation has no name is listed by itself."""
    kernels = _newest_among(view, "environment", environments)
    groups, names = set(), set()
    for row in chain(kernels, _newest_among(view, "gpu", gpus)):
        if row.grp not in groups:
            groups.add(row.grp)
            name = subjects.operation_name(view, row) or row.grp
            if name not in names:
                names.add(name)
                yield row


def _newest_among(view: View, column: str, values: list[str]) -> Iterator[Ingest]:
    each = [newest.ingests(view, Condition(f"{column} = ?", (value,))) for value in values]
    yield from heapq.merge(*each, reverse=True)


def _operation(view: View, row: Ingest, gpus: list[str], environments: list[str]) -> OperationOnGpu:
    name = subjects.operation_name(view, row)
    candidates = _busiest_groups(view, name, gpus, environments) if name else []
    groups = (Group(view, group_id) for group_id in dict.fromkeys([*candidates, row.grp]))
    own = (group for group in groups if group.rows and group.operation == name)
    some = list(islice(own, _GROUPS_OF_EACH + 1))
    return OperationOnGpu(
        name, list(map(_leader_of, some[:_GROUPS_OF_EACH])), len(some) > _GROUPS_OF_EACH
    )


def _busiest_groups(view: View, name: str, gpus: list[str], environments: list[str]) -> list[str]:
    """By their runs that have a value. It may name too many, as `subjects.of_operation` does."""
    named = subjects.of_operation(name)
    latest = f"SELECT entry FROM ingests WHERE ({named.sql}) AND +entry < ? ORDER BY +entry DESC"
    sql = (
        f"SELECT grp FROM ingests WHERE entry IN ({latest} LIMIT {_WEIGHED}) AND +observed < ? "
        f"AND (+environment {AMONG} OR +gpu {AMONG}) "
        "GROUP BY +grp ORDER BY count(value) DESC, min(entry)"
    )
    bounds = (view.size, view.observed_limit)
    found = view.query(sql, (*named.parameters, *bounds, json_list(environments), json_list(gpus)))
    return [group_id for (group_id,) in found]


def _leader_of(group: Group) -> GroupLeader:
    return GroupLeader(
        group.summary(group.run((group.holder or group.first).run)), len(group.ranks)
    )
