"""The measurements in traces and other results files, each matched to the runs that it repeats."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from ledger.base.errors import BadInput
from ledger.jobs.rerun.copied_files import is_a_copy
from ledger.jobs.rerun.lines import Files, PendingLine, traced_line
from ledger.jobs.rerun.matching import Match, TraceMatcher
from ledger.jobs.rerun.results import ResultFiles, ResultMatcher, has_code
from ledger.manifests.identity import Manifest
from ledger.manifests.setup_faults import is_setup_fault
from ledger.sources import documents
from ledger.sources.inputs import Input
from ledger.sources.items import Declared, Invalid
from ledger.sources.library import Library
from ledger.sources.traces.lines import Trace
from ledger.sources.traces.manifests import result_of
from ledger.sources.traces.reader import TraceReader, is_trace
from ledger.sources.values import clip
from projections.model.run import Run
from projections.model.view import View


def lines_of(
    view: View | None,
    run: str | None,
    files: Sequence[Input],
    declared: Declared,
    library: Library,
    log: Input | None = None,
) -> tuple[list[PendingLine], list[str]]:
    """The lines, and notices about them.

    With no view, every line is signed for `run`, and the ledger sorts them out at ingest.
    """
    matcher = TraceMatcher(view, declared) if view else None
    lines: list[PendingLine] = []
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
            found = [traced_line(place, own.title, run or "", own, by, {})]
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
) -> Iterator[PendingLine]:
    matcher = ResultMatcher(view) if view else None
    for file in files:
        lines: list[PendingLine] = []
        for row, result in reader.results(file):
            place, own = f"{file.name}, {row}", result.manifest
            if matcher:
                matches, nearest = matcher.matches(result), partial(matcher.nearest, result)
                lines += _matched(matches, nearest, run, place, own, {file.blob: file.stored})
            else:
                by = "source" if has_code(result) else "name"
                lines.append(traced_line(place, own.title, run or "", own, by, {}))
        yield from _unless_copied(view, lines) if view else lines


def _unless_copied(view: View, lines: list[PendingLine]) -> list[PendingLine]:
    """A file that gives the very runs that were ingested is left to be refused."""
    drafts = [draft for _, draft in lines if draft]
    is_exact = all(Run.find(view, draft.body["traced"]["digest"]) for draft in drafts)
    if is_exact or not is_a_copy(view, [draft.body for draft in drafts]):
        return lines
    known = {"outcome": "known", "note": "the ledger holds every value of this file already"}
    return [PendingLine(fields | known if draft else fields) for fields, draft in lines]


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
    kept: Files,
) -> list[PendingLine]:
    """A line for each run that a measurement repeats, or one that says why there is none."""
    if wanted := [match for match in matches if run in (None, match.run.digest)]:
        return [traced_line(place, own.title, m.run.digest, m.manifest, m.by, kept) for m in wanted]
    nearest, note = find_nearest()
    if matches:
        note = "it repeats a different run from the one that you named"
    fields = traced_line(place, own.title, "", own, "name", {}).fields
    unmatched = {"outcome": "unmatched", "run": nearest, "note": note, "matched_by": None}
    return [PendingLine(fields | unmatched)]


def _not_comparable(line: PendingLine, log: str) -> PendingLine:
    """The log's text is not signed, so once appended this could pass for the solution's failure."""
    fields, draft = line
    if not draft:
        return line
    said = clip(" ".join(log.partition("Traceback")[0].split())) or fields["status"]
    note = f"not comparable, since the setup failed, which says nothing about the solution: {said}"
    return PendingLine(fields | {"outcome": "refused", "verdict": "not_comparable", "note": note})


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
                    result_of(trace, declared)  # a fault is raised here, where its place is known
                    yield file, f"{file.name}, {place}", trace
        except BadInput as error:
            raise BadInput(": ".join(filter(None, (file.label, place, str(error))))) from None
        except OSError as error:
            raise BadInput(f"{file.label}: {error.strerror}") from None
