"""Recording reruns: from results files, from a harness's output, or typed in."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from ledger.base import times
from ledger.base.canonical import Json, present, short
from ledger.base.errors import BadInput, NotAllowed
from ledger.base.units import convert
from ledger.events.types import Type
from ledger.jobs.corrections import quantity
from ledger.jobs.rerun.copied_files import is_a_copy
from ledger.jobs.rerun.known import NewMeasurements
from ledger.jobs.rerun.matching import Match, TraceMatcher
from ledger.jobs.rerun.results import ResultFiles, ResultMatcher, has_code
from ledger.log import Content
from ledger.manifests.identity import Manifest
from ledger.manifests.setup_faults import is_setup_fault
from ledger.opened.ledger import OpenLedger
from ledger.opened.writer import Draft, EventWriter
from ledger.reports import RerunLine, RerunReport
from ledger.rules.book import authorise
from ledger.sources import documents
from ledger.sources.dates import observed_at
from ledger.sources.inputs import Input
from ledger.sources.items import Declared, Invalid
from ledger.sources.library import Library
from ledger.sources.traces.lines import Trace
from ledger.sources.traces.manifests import result_of
from ledger.sources.traces.reader import TraceReader, is_trace
from ledger.sources.values import clip
from projections.model import beside_level, evidence
from projections.model.run import Run
from projections.model.view import View
from projections.queries import rivals
from projections.tables.rows import measurement

_IS_A_CLAIM = "this measurement was ingested as a run, so it cannot serve as a rerun"
_BECOME_A_RUNNER = """
Make a runner's key, have a maintainer grant it, and sign with it:
  kledger key new runner.key
  kledger key grant runner.key.pub --role runner --name NAME --operator YOU --machine HOST
  kledger --key runner.key rerun ..."""

Line = tuple[Json, Draft | None]
"""The fields of a RerunLine so far, and the event if there is one to sign."""

_Files = Mapping[tuple[str, int], Content]  # by digest and size


def require_runner(opened: OpenLedger, writer: EventWriter) -> None:
    try:
        authorise(opened.store.facts(), writer.key.public, Type.RERUN)
    except NotAllowed as error:
        raise NotAllowed(f"{error}.{_BECOME_A_RUNNER}") from None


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


def typed(run: str, gpu: str, value: str | None, status: str | None, when: str | None) -> Line:
    if value is None and status in (None, "passed"):
        raise BadInput("a rerun needs --latency, or the --status with which it failed")
    if value is not None and status not in (None, "passed"):
        raise BadInput("a rerun that failed has no latency; give --latency or --status")
    said = present(
        gpu=gpu,
        status=status or "passed",
        measured=quantity(value),
        observedAt=observed_at(when) if when else times.iso(times.now()),
    )
    return _line("typed in", short(run), Draft(Type.RERUN, {"run": run, "typed": said}))


def traced(
    view: View | None,
    run: str | None,
    files: Sequence[Input],
    declared: Declared,
    library: Library,
    log: Input | None = None,
) -> tuple[list[Line], list[str]]:
    """The lines, and notices about them.

    With no view, every line is signed for `run`, and the ledger sorts them out at ingest.
    """
    matcher = TraceMatcher(view, declared) if view else None
    lines: list[Line] = []
    notices: dict[str, None] = {}
    traces = [file for file in files if _holds_traces(file, declared)]
    for file, place, trace in _traces(traces, declared, library):
        own = result_of(trace, declared).manifest
        if matcher:
            kept = {item.blob: item.stored for item in (file, log) if item and item.blob[1]}
            found = _matched(
                matcher.matches(trace), partial(matcher.nearest, trace), run, place, own, kept
            )
        else:
            by = "source" if trace.has_code and trace.operation else "name"
            found = [_line(place, own.title, _draft(run or "", own, by, {}))]
        if is_setup_fault(own.spec, trace_log := trace.line.evaluation.log or ""):
            found = [_not_comparable(line, trace_log) for line in found]
        lines += found
        notices |= dict.fromkeys(trace.notices())
    others = ResultFiles(view, declared, library)
    lines += _of_results(view, run, others, [file for file in files if file not in traces])
    notices |= dict.fromkeys(others.notices)
    if not lines:
        nothing = "there is no result here, such as a trace line with an evaluation"
        raise BadInput("\n".join([nothing, *notices]))
    guesses = [f"{file.label}: {guess}" for file in traces if (guess := file.guess())]
    return lines, [*guesses, *notices]


def _of_results(
    view: View | None, run: str | None, reader: ResultFiles, files: Sequence[Input]
) -> Iterator[Line]:
    matcher = ResultMatcher(view) if view else None
    for file in files:
        lines: list[Line] = []
        for row, result in reader.results(file):
            place, own = f"{file.name}, {row}", result.manifest
            if matcher:
                matches, nearest = matcher.matches(result), partial(matcher.nearest, result)
                lines += _matched(matches, nearest, run, place, own, {file.blob: file.stored})
            else:
                by = "source" if has_code(result) else "name"
                lines.append(_line(place, own.title, _draft(run or "", own, by, {})))
        yield from _unless_copied(view, lines) if view else lines


def _unless_copied(view: View, lines: list[Line]) -> list[Line]:
    """A file that gives the very runs that were ingested is left to be refused."""
    drafts = [draft for _, draft in lines if draft]
    is_exact = all(Run.find(view, draft.body["traced"]["digest"]) for draft in drafts)
    if is_exact or not is_a_copy(view, [draft.body for draft in drafts]):
        return lines
    known = {"outcome": "known", "note": "the ledger holds every value of this file already"}
    return [(fields | known if draft else fields, None) for fields, draft in lines]


def _holds_traces(file: Input, declared: Declared) -> bool:
    """Traces are matched by their own rules, since they may lack a definition or a solution."""
    if declared.format:
        return declared.format == "trace"
    try:
        file.read_as(declared.encoding)
        has_keys = all(f'"{key}"' in file.head for key in ("definition", "workload"))
        return has_keys and documents.is_json(file.head) and '"apiVersion"' not in file.head
    except (BadInput, OSError):
        return True  # reading it will name the fault


def _matched(
    matches: list[Match],
    find_nearest: Callable[[], tuple[str | None, str]],
    run: str | None,
    place: str,
    own: Manifest,
    kept: _Files,
) -> list[Line]:
    """A line for each run that a measurement repeats, or one that says why there is none."""
    if wanted := [match for match in matches if run in (None, match.run.digest)]:
        return [_line(place, own.title, _draft(m.run.digest, *m[1:], kept)) for m in wanted]
    nearest, note = find_nearest()
    if matches:
        note = "it repeats a different run from the one that you named"
    fields = _line(place, own.title, _draft("", own, "name", {}))[0]
    unmatched = {"outcome": "unmatched", "run": nearest, "note": note, "matched_by": None}
    return [(fields | unmatched, None)]


def _not_comparable(line: Line, log: str) -> Line:
    """The log's text is not signed, so once appended this could pass for the solution's failure."""
    fields, draft = line
    if not draft:
        return line
    said = clip(" ".join(log.partition("Traceback")[0].split())) or fields["status"]
    note = f"not comparable, since the setup failed, which says nothing about the solution: {said}"
    return fields | {"outcome": "refused", "verdict": "not_comparable", "note": note}, None


def record(opened: OpenLedger | None, writer: EventWriter, lines: list[Line]) -> RerunReport:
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


def judged(view: View, signer: str | None, lines: list[Line]) -> list[Line]:
    """Each line with its verdict. One that is no evidence, or is known, has nothing to sign."""
    new = NewMeasurements(view)
    return [_judged(view, new, signer, *line) for line in lines]


def _judged(
    view: View, new: NewMeasurements, signer: str | None, fields: Json, draft: Draft | None
) -> Line:
    if not draft or not (run := Run.find(view, draft.body["run"])):
        return fields, draft
    row, measured = run.row, measurement(draft.body)
    fields |= {"title": row.title, "claimed": row.value, "level_before": run.level}
    value = convert(measured.get("value", 0), measured.get("unit", ""), row.unit or "none")
    if value or "value" not in measured:
        fields |= {"measured": float(value) if value else None, "unit": row.unit}
    own = draft.body.get("traced", {}).get("digest")
    reason = why_not_evidence(run, measured)
    if own and Run.find(view, own):
        reason = _IS_A_CLAIM
    judgement = evidence.judge(row, view.gpu(row), measured, view.tolerance(row))
    if reason and own:
        return fields | {"outcome": "refused", "note": reason}, None
    if reason:
        return fields | {"outcome": "unmatched", "note": reason, "verdict": "not_comparable"}, None
    observed = min(measured["observed"], times.now())  # as the view will take it
    fields["barred_by"] = view.bars.entry_barring(row.protocol, observed)
    fields |= {"verdict": judgement.verdict, "difference": judgement.difference}
    if known := new.add(run, signer, measured):
        return fields | {"outcome": "known", **known._asdict()}, None
    return fields, draft


def _draft(run: str, own: Manifest, by: str, files: _Files) -> Draft:
    body = present(
        run=run,
        traced={"digest": own.digest, "manifest": own.document, "matchedBy": by},
        files=[{"digest": d, "size": size, "visibility": "private"} for d, size in files] or None,
    )
    return Draft(Type.RERUN, body, {digest: content for (digest, _), content in files.items()})


def _line(place: str, title: str, draft: Draft) -> Line:
    measured = measurement(draft.body)
    fields: dict[str, Any] = {"row": place, "title": title, "outcome": "signed"}
    fields |= {
        "run": draft.body["run"],
        "matched_by": measured["how"],
        "status": measured["status"],
    }
    return fields | {"measured": measured.get("value"), "unit": measured.get("unit")}, draft


def _traces(
    files: Sequence[Input], declared: Declared, library: Library
) -> Iterator[tuple[Input, str, Trace]]:
    for file in files:
        place = ""
        try:
            file.read_as(declared.encoding)
            if not file.named and '"evaluation"' not in file.head:
                continue
            if not documents.is_json(file.head):
                raise BadInput("this is not a harness trace")
            reader = TraceReader(file, library, declared)
            for place, value in documents.values(file):
                if not isinstance(value, dict) or not is_trace(value):
                    raise BadInput(
                        value.cause if isinstance(value, Invalid) else "not a trace line"
                    )
                if trace := reader.trace(value):
                    result_of(trace, declared)
                    yield file, f"{file.name}, {place}", trace
        except BadInput as error:
            raise BadInput(": ".join(filter(None, (file.label, place, str(error))))) from None
        except OSError as error:
            raise BadInput(f"{file.label}: {error.strerror}") from None
