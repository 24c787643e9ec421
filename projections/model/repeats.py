"""Which reruns repeat a measurement that the log already held.

A measurement belongs to the first entry that holds it. If that is an ingest, it is a claim, and
confirms nothing. If it is a rerun, it is that runner's, under the protocol and environment that
were declared then. It may still confirm several runs of one implementation, each of them once.

Only earlier entries matter, so no later one can take a level away, short of a compromise, which
frees the measurements that it voids. A view's `before` hides no original, since a copy may be dated
earlier. A reader's list of runners does hide the reruns of other keys, which could otherwise
silence a listed runner by sending its trace first.
"""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import orjson

from ledger.base.canonical import Json
from ledger.events.types import Type
from projections.model.evidence import Runner
from projections.model.sameness import (
    ROUNDING_NS,
    input_file,
    same_file,
    same_measurement,
    same_value,
)
from projections.tables import columns
from projections.tables.columns import Ingest
from projections.tables.rows import traced_measurement, value_of

if TYPE_CHECKING:
    from projections.model.view import View

_DECLARED_PARTS = ("protocol", "environment")
_MAY_BE_OF_ONE_CASE = " OR ".join(
    f"json_extract(body, '$.{field}') = ?" for field in ("title", "parts.workload", "files[0]")
)
_EVERY_SECOND = ", ".join(map(str, range(60)))


class SentRerun(NamedTuple):
    """A rerun that is in the log, or is about to be."""

    entry: int
    run: str
    runner: Runner  # normalised
    measured: Json
    at: int | None = None  # the time of its commit; None until it is appended


def original(
    view: "View", run: Ingest, rerun: SentRerun, pending: Sequence[SentRerun] = ()
) -> int | None:
    """The entry whose measurement `rerun` repeats, if any.

    `pending` are the reruns that will be appended between the view's last entry and this one.
    """
    for claim in _claims(view, run, rerun):
        measured = traced_measurement(view.body(claim.entry)["manifest"], "source")
        if same_file(rerun.measured, measured | {"files": [claim.file]}):
            return claim.entry
        if _is_same(rerun, measured, on_its_run=claim.run == rerun.run, by_one_runner=True):
            return claim.entry
    earlier = [
        each
        for each in (*_reruns(view, rerun), *pending)
        if _is_sent_again(rerun, each)
        or _is_same(rerun, each.measured, each.run == rerun.run, each.runner == rerun.runner)
    ]
    if earlier and _owner(earlier[0]) != _owner(rerun):
        return earlier[0].entry
    counted = (each for each in earlier if each.run == rerun.run and _owner(each) == _owner(rerun))
    return next((each.entry for each in counted), None)


def _owner(rerun: SentRerun) -> tuple[object, ...]:
    """Who sent a measurement, and under which declarations. A typed one declares nothing."""
    parts = rerun.measured.get("parts", {})
    return rerun.runner, *(parts.get(part) for part in _DECLARED_PARTS)


def _is_sent_again(rerun: SentRerun, earlier: SentRerun) -> bool:
    """Two rows of one file may honestly be equal. They come in one commit, from one runner."""
    came_together = (rerun.at, rerun.runner) == (earlier.at, earlier.runner)
    return not came_together and same_file(rerun.measured, earlier.measured)


def _is_same(rerun: SentRerun, other: Json, on_its_run: bool, by_one_runner: bool) -> bool:
    if not (on_its_run or _of_one_case(rerun.measured, other)):
        return False
    return same_measurement(rerun.measured, other, by_one_runner=by_one_runner)


def _of_one_case(a: Json, b: Json) -> bool:
    """Keeps out the chance matches that a large ledger would have between unrelated runs.

    A trace's title names its solution, definition and axes, however it was declared. A failure has
    no value to tell it from another solution's, so its workload alone is not enough.
    """
    if "typed" in (a["how"], b["how"]):
        return False
    same_workload = a["parts"]["workload"] == b["parts"]["workload"]
    return a["title"] == b["title"] or (same_workload and "value" in a)


def _claims(view: "View", run: Ingest, rerun: SentRerun) -> Iterator[Ingest]:
    """The run itself, and the earlier ingests, that may hold the same measurement."""
    measured = rerun.measured
    in_one_second = second_of(run.observed) == second_of(measured["observed"])
    if (in_one_second or _may_be_redated(measured)) and same_value(measured, value_of(run)):
        yield run
    if measured["how"] == "typed":
        return
    # An ingest's row has its value in its own unit.
    where, parameters = _near(view, rerun, columns.INGEST_SECOND, "value", measured.get("value"))
    # As `_of_one_case` will, so that no unrelated entry has to be read from the log.
    sql = f"SELECT * FROM ingests WHERE {where} AND (title = ? OR workload = ? OR file = ?)"
    case = measured["title"], measured["parts"]["workload"], input_file(measured)
    for row in sorted(map(Ingest._make, view.query(sql, (*parameters, *case)))):
        if not view.voided(Type.INGESTED, row.signer, row.entry):
            yield row


def _reruns(view: "View", rerun: SentRerun) -> Iterator[SentRerun]:
    """The earlier reruns, of any run, that may hold the same measurement. In log order."""
    where, parameters = _near(
        view, rerun, columns.RERUN_SECOND, columns.RERUN_NS, rerun.measured.get("ns")
    )
    if rerun.measured["how"] == "typed":
        where, parameters = f"{where} AND +subject = ?", [*parameters, rerun.run]
    else:
        where += f" AND (+subject = ? OR {_MAY_BE_OF_ONE_CASE})"
        parameters += [rerun.run, rerun.measured["title"], rerun.measured["parts"]["workload"]]
        parameters.append(input_file(rerun.measured))
    sql = f"SELECT entry, at, signer, subject, body FROM entries WHERE {where}"
    for entry, at, signer, run, body in sorted(view.query(sql, parameters)):
        if view.standard.trusts(signer) and not view.voided(Type.RERUN, signer, entry):
            yield SentRerun(entry, run, view.runner(signer).normalised(), orjson.loads(body), at)


def _near(
    view: "View", rerun: SentRerun, second: str, column: str, value: float | None
) -> tuple[str, list[Any]]:
    """A condition that an index answers: earlier, in the same second of a minute, and as long.

    A declared date can have any second. Listing all sixty lets the same index answer.
    """
    measured = rerun.measured
    seconds = _EVERY_SECOND if _may_be_redated(measured) else second_of(measured["observed"])
    where = f"+entry < ? AND {second} IN ({seconds}) AND {column}"
    parameters = [min(rerun.entry, view.size)]
    if value is None:
        return f"{where} IS NULL", parameters
    return f"{where} BETWEEN ? AND ?", [*parameters, value - ROUNDING_NS, value + ROUNDING_NS]


def _may_be_redated(measured: Json) -> bool:
    """A failure, or a typed value, has nothing but its time to be known by."""
    return measured["how"] != "typed" and "value" in measured


def second_of(instant: int) -> int:
    """Its second within the minute, which no time zone changes."""
    return instant // 1000 % 60
