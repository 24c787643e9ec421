"""A dry run: what recording reruns would append and change."""

from ledger.base import times
from ledger.events.types import Type
from ledger.jobs.rerun.lines import PendingLine
from ledger.jobs.rerun.record import judged
from ledger.opened.ledger import OpenLedger
from ledger.reports import RerunLine, RerunReport
from ledger.signing.keys import Key
from projections.model import beside_level
from projections.model.run import Run
from projections.model.view import Event, View
from projections.tables.rows import measurement


def preview(opened: OpenLedger | None, runner: Key | None, lines: list[PendingLine]) -> RerunReport:
    """Levels depend on who signs, so without a runner's key none is predicted."""
    if opened:
        view = opened.view()
        lines = judged(view, runner.public if runner else None, lines)
    for fields, draft in lines:
        if draft:
            fields["outcome"] = "planned"
    if opened and runner:
        _predict_levels(view, runner, lines)
    return RerunReport(dry_run=True, appended=0, lines=[RerunLine(**fields) for fields, _ in lines])


def _predict_levels(view: View, runner: Key, lines: list[PendingLine]) -> None:
    runs: dict[str, Run] = {}
    for number, (fields, draft) in enumerate(lines):
        is_held = fields["outcome"] in ("planned", "known")
        if not is_held or not (run := runs.get(fields["run"]) or Run.find(view, fields["run"])):
            continue
        if draft:
            entry, measured = view.size + number, measurement(draft.body)
            event = Event(entry, times.now(), Type.RERUN, runner.public, run.digest, measured)
            run = run.after_rerun(event, view)
        runs[run.digest] = run
    for fields, _ in lines:
        if fields["outcome"] in ("planned", "known") and fields["run"] in runs:
            run = runs[fields["run"]]
            fields |= {"level_after": run.level, **beside_level.doubts(run)}
