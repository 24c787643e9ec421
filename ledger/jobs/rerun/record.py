"""Judging each line against its run, and appending those that are evidence."""

from ledger.base import times
from ledger.base.canonical import Json
from ledger.base.units import convert
from ledger.jobs.rerun.known import NewMeasurements
from ledger.jobs.rerun.lines import PendingLine
from ledger.opened.ledger import OpenLedger
from ledger.opened.writer import Draft, EventWriter
from ledger.reports import RerunLine, RerunReport
from projections.model import beside_level, evidence
from projections.model.run import Run
from projections.model.view import View
from projections.queries import rivals
from projections.tables.rows import measurement

_IS_A_CLAIM = "this measurement was ingested as a run, so it cannot serve as a rerun"


def why_not_evidence(run: Run, measured: Json) -> str | None:
    """Why a measurement says nothing about a run, so that appending it would only be noise."""
    view, row = run.view, run.row
    if part := evidence.differing_part(row, view.gpu(row), measured):
        if measured["how"] == "typed":
            return f"the run was on {view.gpu(row) or 'an unknown GPU'}, not {measured['gpu']}"
        return f"its {part} differs"
    if measured["how"] != "typed":
        others = rivals.observed_at(view, row.grp, measured["observed"])
        if any(other.value == measured.get("value") for other in others):
            return _IS_A_CLAIM
    return None


def record(opened: OpenLedger | None, writer: EventWriter, lines: list[PendingLine]) -> RerunReport:
    """Append the lines that are evidence, in one commit, and say what each changed."""
    if opened:
        lines = judged(opened.view(), writer.key.public, lines)
    drafts = [draft for _, draft in lines if draft]
    written = writer.commit(drafts) if drafts else None
    receipts = iter(written.receipts if written else ())
    after = opened.view() if opened else None
    for fields, draft in lines:
        if draft and (receipt := next(receipts, None)):
            fields["outcome"] = "appended" if receipt.outcome == "appended" else "known"
            fields |= {"entry": receipt.index, "note": receipt.note}
        is_held = draft or fields["outcome"] == "known"
        if is_held and after and (run := Run.find(after, fields["run"])):
            fields |= {"level_after": run.level, **beside_level.doubts(run)}
    return RerunReport(
        appended=sum(fields["outcome"] == "appended" for fields, _ in lines),
        lines=[RerunLine(**fields) for fields, _ in lines],
        file=written.file if written else None,
    )


def judged(view: View, signer: str | None, lines: list[PendingLine]) -> list[PendingLine]:
    """Each line with its verdict. One that is no evidence, or is known, has nothing to sign."""
    new = NewMeasurements(view)
    return [_judged(view, new, signer, *line) for line in lines]


def _judged(
    view: View, new: NewMeasurements, signer: str | None, fields: Json, draft: Draft | None
) -> PendingLine:
    if not draft or not (run := Run.find(view, draft.body["run"])):
        return PendingLine(fields, draft)
    row, measured = run.row, measurement(draft.body)
    fields |= {"title": row.title, "claimed": row.value, "level_before": run.level}
    value = convert(measured.get("value", 0), measured.get("unit", ""), row.unit or "none")
    if value or "value" not in measured:
        fields |= {"measured": float(value) if value else None, "unit": row.unit}
    own = draft.body.get("traced", {}).get("digest")  # a typed rerun has no manifest of its own
    reason = why_not_evidence(run, measured)
    if own and Run.find(view, own):
        reason = _IS_A_CLAIM
    judgement = evidence.judge(row, view.gpu(row), measured, view.tolerance(row))
    if reason and own:
        return PendingLine(fields | {"outcome": "refused", "note": reason})
    if reason:
        return PendingLine(
            fields | {"outcome": "unmatched", "note": reason, "verdict": "not_comparable"}
        )
    observed = min(measured["observed"], times.now())  # as the view will take it
    fields["barred_by"] = view.bars.entry_barring(row.protocol, observed)
    fields |= {"verdict": judgement.verdict, "difference": judgement.difference}
    if known := new.add(run, signer, measured):
        return PendingLine(fields | {"outcome": "known", **known._asdict()})
    return PendingLine(fields, draft)
