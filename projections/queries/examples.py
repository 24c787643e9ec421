"""Searches to try, made from a ledger's own runs so that each finds something."""

from contextlib import suppress

from ledger.base.errors import BadInput
from ledger.manifests.gpus import names_a_model
from projections.model import subjects
from projections.model.run import Run
from projections.model.view import View
from projections.queries.search import Filters, understand

_LONGEST = 44  # characters


def examples(view: View, digests: list[str]) -> list[str]:
    """One of each kind that a search can understand, each from another of these runs if it can."""
    runs = [Run(view, view.ingests_of(digest)) for digest in digests]
    kernels = [run for run in runs if not run.row.serving]
    found: list[str] = []
    for phrase in (_family_dtype_and_gpu, _operation_and_gpu, _family_and_size, _entrant):
        for run in kernels:
            parts = phrase(run)
            words = " ".join(filter(None, parts))
            if all(parts) and len(words) <= _LONGEST and words not in found and _finds(run, words):
                found.append(words)
                kernels.remove(run)
                kernels.append(run)  # to the back, so that the next example is of something else
                break
    return found


def _family_dtype_and_gpu(run: Run) -> list[str | None]:
    dtype = next(iter(subjects.dtypes(run.view, run.row)), None)
    return [_family(run), dtype, _gpu_model(run)]


def _operation_and_gpu(run: Run) -> list[str | None]:
    return [subjects.operation_name(run.view, run.row), _gpu_model(run)]


def _family_and_size(run: Run) -> list[str | None]:
    axes = subjects.axes(run.view, run.row)
    largest = max(axes, key=axes.__getitem__, default=None)
    return [_family(run), largest and f"{largest}={axes[largest]}"]


def _entrant(run: Run) -> list[str | None]:
    return [run.entrant]


def _family(run: Run) -> str | None:
    operation = subjects.operation(run.view, run.row)
    return operation.family if operation else None


def _gpu_model(run: Run) -> str | None:
    words = (run.view.gpu(run.row) or "").lower().split()
    return next(filter(names_a_model, words), None)


def _finds(run: Run, words: str) -> bool:
    """A name may hold anything, and a search may read it as something else. So it is tried."""
    with suppress(BadInput):
        return understand(run.view, Filters(words=words)).matches(run)
    return False
