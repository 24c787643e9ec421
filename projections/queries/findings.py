"""Reasons to doubt a ledger's levels and times. Each kind is one finding, however many it names."""

from collections.abc import Iterator
from functools import partial

from ledger.base.batches import Map, batches
from ledger.base.times import DAY
from ledger.events.types import Type
from projections.answers import Finding
from projections.model import reach
from projections.model.evidence_standard import DEFAULT_TOLERANCE
from projections.model.run import Run
from projections.model.view import View

_RUNS_AT_A_TIME = 500
_TEXTS = {
    "loose_tolerance": "a level holds, or goes uncontested, only under a tolerance looser than "
    f"{DEFAULT_TOLERANCE:.0%}",
    "typed_or_named": "a level holds only on reruns that were typed in, or matched by name alone",
    "most_reruns_disagree": "a level rests on a runner's latest rerun, though most reruns disagree",
    "repeated_measurement": "a measurement that the ledger held already was sent as a rerun, "
    "and does not count",
}


def findings(view: View, *, each: Map = map) -> list[Finding]:
    """`each` may judge the runs on other cores."""
    return [*_about_reruns(view, each), *_measured_in_the_future(view)]


def _about_reruns(view: View, each: Map) -> Iterator[Finding]:
    found: dict[str, dict[str, list[int]]] = {kind: {} for kind in _TEXTS}
    rerun = batches(reach.runs_with(view, Type.RERUN), _RUNS_AT_A_TIME)
    for doubts in each(partial(_doubts_among, view), rerun):
        for digest, kind, entries in doubts:
            found[kind][digest] = entries
    for kind, by_run in found.items():
        if by_run:
            entries = sorted(set().union(*by_run.values()))
            yield Finding(kind=kind, entries=entries, text=_TEXTS[kind], runs=sorted(by_run))


def _doubts_among(view: View, runs: list[str]) -> list[tuple[str, str, list[int]]]:
    """A run that is retracted or superseded claims nothing any more, and is left out."""
    found = []
    for digest in runs:
        if (run := Run.find(view, digest)) and (doubts := [*_doubts(run)]) and run.stands:
            found += [(digest, kind, entries) for kind, entries in doubts]
    return found


def _doubts(run: Run) -> Iterator[tuple[str, list[int]]]:
    yield from run.caveats.items()
    _, supporting = run.support
    if supporting and run.tally.agree * 2 < run.tally.of:
        yield "most_reruns_disagree", run.tally.entries
    if run.repeats:
        yield "repeated_measurement", run.repeats


def _measured_in_the_future(view: View) -> Iterator[Finding]:
    """A time that was read in the wrong zone is out by less than a day."""
    sql = """
        SELECT entry FROM ingests JOIN entries USING (entry) WHERE observed > at + ?1 AND entry < ?2
        UNION SELECT entry FROM entries WHERE subject IS NOT NULL AND type = ?3
            AND json_extract(body, '$.observed') > at + ?1 AND +entry < ?2
    """
    if entries := sorted(entry for (entry,) in view.query(sql, (DAY, view.size, Type.RERUN))):
        text = "a measurement is dated more than a day after the log recorded it"
        yield Finding(kind="clock_ahead", entries=entries, text=text)
