"""A GPU's leaders and operations."""

from fastapi import APIRouter, Request, Response

from ledger.server import unknown_name
from ledger.server.host import Read
from ledger.server.links import gpu_path, name_in
from ledger.server.params import Position
from ledger.server.render import render
from projections.model import subjects
from projections.queries import gpus

router = APIRouter()

_OPERATIONS = 20


@router.get("/gpus/{name:text}")
def gpu_page(request: Request, read: Read, name: str, skip: Position = 0) -> Response:
    view, name = read.view(), name_in(name)
    if not (products := gpus.products(view, name)):
        return _unknown(request, read, name)
    operations, has_more = gpus.operations(view, products, skip, skip + _OPERATIONS)
    return render(
        request,
        read,
        "gpu.html",
        name=name,
        products=products,
        leaders=[] if skip else gpus.leaders(view, name),
        operations=operations,
        more=skip + _OPERATIONS if has_more else None,
    )


def _unknown(request: Request, read: Read, name: str) -> Response:
    is_known_now = bool(gpus.products(read.host.latest(), name))
    offered = {each: gpu_path(each) for each in subjects.gpus(read.view())}
    return unknown_name.page(request, read, "GPU", name, is_known_now=is_known_now, offered=offered)
