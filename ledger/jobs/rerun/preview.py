"""A dry run: what recording reruns would append and change."""

from ledger.base import times
from ledger.events.types import Type
from ledger.jobs.rerun.record import Line, judged
from ledger.opened.ledger import OpenLedger
from ledger.opened.writer import sign_all
from ledger.reports import RerunLine, RerunReport
from ledger.rules.book import effects
from ledger.rules.proposal import Place, Unchanged
from ledger.signing.keys import Key
from projections.model.run import Run
from projections.model.view import Event, View
from projections.tables.rows import measurement


def preview(opened: OpenLedger | None, runner: Key | None, lines: list[Line]) -> RerunReport:
    """Levels depend on who signs, so without a runner's key none is predicted."""
    if opened:
        view = opened.view()
        lines = [judged(view, *line) for line in lines]
    for fields, draft in lines:
        if draft:
            fields["outcome"] = "planned"
    if opened:
        _mark_known(opened, view.size, runner or Key(), lines)
        if runner:
            _predict_levels(view, runner, lines)
    return RerunReport(dry_run=True, appended=0, lines=[RerunLine(**fields) for fields, _ in lines])


def _mark_known(opened: OpenLedger, size: int, key: Key, lines: list[Line]) -> None:
    """Ask the rule book, as an append would. The signed events go nowhere."""
    facts = opened.store.facts()
    for fields, draft in lines:
        if not draft:
            continue
        [event] = sign_all(key, opened.id, [draft])
        try:
            facts.changes.update(effects(facts, event.proposal, Place(size, times.now(), b"", b"")))
        except Unchanged as unchanged:
            fields |= {"outcome": "known", "note": str(unchanged)}
        else:
            size += 1


def _predict_levels(view: View, runner: Key, lines: list[Line]) -> None:
    runs: dict[str, Run] = {}
    for number, (fields, draft) in enumerate(lines):
        if not draft or not (run := runs.get(fields["run"]) or Run.find(view, fields["run"])):
            continue
        if fields["outcome"] == "planned":
            entry, measured = view.size + number, measurement(draft.body)
            event = Event(entry, times.now(), Type.RERUN, runner.public, run.digest, measured)
            run = run.after_rerun(event, view)
        runs[run.digest] = run
    for fields, draft in lines:
        if draft and fields["run"] in runs:
            fields["level_after"] = runs[fields["run"]].level
