"""What a run is about: its entrant, its operation, and the sizes and dtypes of its workload.

Each rule is here twice over: as a function of a row, which decides, and as a condition on
`ingests` that finds the rows through indexes. A condition may find too many, so check its rows.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import orjson

from projections.tables.columns import ENTRANT, NAMES_AN_OPERATION, Ingest, Registration

if TYPE_CHECKING:
    from projections.model.view import View


class Condition(NamedTuple):
    """The arguments of `View.ingests`."""

    sql: str
    parameters: tuple[Any, ...]


def entrant(ingests: Sequence[Ingest]) -> str:
    """Who entered a run: its solution, else its project, else its title.

    A run may have several ingests. The first that gives a solution or a project decides.
    """
    project = None
    for row in ingests:
        if row.solution:
            return row.solution
        project = project or row.project
    return project or ingests[0].title


def of_entrant(name: str) -> Condition:
    """At least one ingest of each of the entrant's runs."""
    return Condition(f"{ENTRANT} = ?", (name,))


def operation(view: View, row: Ingest) -> Registration | None:
    """The run's OperationSpec, or the model that it serves."""
    workload = view.registration(row.workload)
    return view.registration((workload and workload.operation) or row.model)


def operation_name(view: View, row: Ingest) -> str | None:
    """The title of the operation or model. Without that manifest, the source's name for it."""
    found = operation(view, row)
    return found.title if found else row.benchmark


def of_operation(name: str) -> Condition:
    named = f"SELECT digest FROM manifests WHERE {NAMES_AN_OPERATION} AND title = ?"
    workloads = f"SELECT digest FROM manifests WHERE operation IN ({named})"
    sql = f"workload IN ({workloads}) OR model IN ({named}) OR benchmark = ?"
    return Condition(sql, (name, name, name))


def gpus(view: View) -> list[str]:
    """The names of the GPUs, as environments and serving runs spell them."""
    sql = (
        "SELECT gpu FROM manifests WHERE gpu IS NOT NULL AND +entry < ?1 "
        "UNION SELECT gpu FROM ingests WHERE gpu IS NOT NULL AND +entry < ?1"
    )
    return [name for (name,) in view.query(sql, (view.size,))]


def axes(view: View, row: Ingest) -> dict[str, int]:
    """The workload's sizes, with those that its operation holds constant."""
    found: dict[str, int] = {}
    for manifest in (operation(view, row), view.registration(row.workload)):
        if manifest and manifest.axes:
            found |= orjson.loads(manifest.axes)
    return found


def dtypes(view: View, row: Ingest) -> list[str]:
    """Those of the tensors of the workload and operation, or of a serving configuration."""
    if row.serving:
        manifests = [view.registration(row.implementation)]
    else:
        manifests = [view.registration(row.workload), operation(view, row)]
    return sorted({name for each in manifests if each for name in (each.dtypes or "").split()})


def shapes(view: View, row: Ingest) -> list[str]:
    """Those of the workload's tensors, such as `2048x4096`."""
    workload = view.registration(row.workload)
    return workload.shapes.split() if workload and workload.shapes else []
