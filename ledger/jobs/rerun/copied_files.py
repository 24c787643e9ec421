"""Knowing a results file that was saved anew, by all of its values together.

One equal value proves nothing, but a whole file of them does. The view cannot apply this rule,
since it judges each entry by those before it.
"""

from collections.abc import Iterator, Sequence

from ledger.base.canonical import Json
from ledger.events.types import Type
from projections.model.run import Run
from projections.model.sameness import input_file, same_value
from projections.model.view import View
from projections.tables.rows import measurement, traced_measurement

ENOUGH_VALUES = 5  # that differ from each other


def is_a_copy(view: View, reruns: Sequence[Json]) -> bool:
    """Whether the claims, or one earlier rerun's file, hold every value of these event bodies."""
    timed = [(body["run"], found) for body in reruns if "value" in (found := measurement(body))]
    if len({measured["value"] for _, measured in timed}) < ENOUGH_VALUES:
        return False
    holders = (set(_holders(view, run, measured)) for run, measured in timed)
    return bool(set.intersection(*holders))


def _holders(view: View, digest: str, measured: Json) -> Iterator[str]:
    if run := Run.find(view, digest):
        claim = traced_measurement(view.body(run.row.entry)["manifest"], "source")
        if same_value(claim, measured):
            yield "the claims"
    for event in view.events(digest):
        if event.type is not Type.RERUN:
            continue
        if (file := input_file(event.body)) and same_value(event.body, measured):
            yield file
