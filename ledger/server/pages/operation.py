"""An operation: what it computes, a chart along one axis, and its groups with their leaders."""

from fastapi import APIRouter, Request, Response

from ledger.manifests.gpus import names_gpu
from ledger.server.axis_chart import axis_chart
from ledger.server.host import Read
from ledger.server.links import name_in
from ledger.server.params import Position
from ledger.server.render import render
from projections.model.group import Group
from projections.queries.best.cases import differences
from projections.queries.best.picks import best_group, leader_of
from projections.queries.operation import MOST_GROUPS, OperationByName, series_along, varying_axes

router = APIRouter()

_ROWS = 50


@router.get("/operations/{name:text}")
def operation_page(
    request: Request, read: Read, name: str, along: str = "", gpu: str = "", skip: Position = 0
) -> Response:
    view = read.view()
    operation = OperationByName(view, name_in(name))
    gpus = sorted({case.gpu for case in operation.cases if case.gpu})
    # The form sends a whole name, which must not select the longer names that contain it.
    chosen = [gpu] if gpu in gpus else [each for each in gpus if names_gpu(gpu, each)]
    cases = [case for case in operation.cases if not gpu or case.gpu in chosen]
    measured = [case for case in cases if case.is_measured]
    axes = varying_axes(measured)
    axis = along.lower() if along.lower() in axes else next(iter(axes), None)
    groups = [Group(view, case.row.grp) for case in measured[skip : skip + _ROWS]]
    return render(
        request,
        read,
        "operation.html",
        operation=operation,
        most_groups=MOST_GROUPS,
        gpus=gpus,
        axes=axes,
        axis=axis,
        chart=axis_chart(view, series_along(view, measured, axis), axis) if axis else None,
        led=[best_group(choice) for choice in map(leader_of, groups) if choice],
        unled=[group for group in groups if not group.holder],
        total=len(measured),
        unmeasured=len(cases) - len(measured),
        differ_in=differences(measured),
        more=skip + _ROWS if skip + _ROWS < len(measured) else None,
    )
