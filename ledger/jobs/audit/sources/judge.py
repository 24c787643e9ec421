"""Whether one ingest says what its row says."""

from ledger.base.canonical import Json, is_digest, short
from ledger.jobs.audit.sources.attempts import Attempt
from ledger.jobs.audit.sources.citations import MATCHED, Discrepancy, Verdict, mismatched, unchecked
from ledger.jobs.audit.sources.differences import (
    MemberPath,
    differing,
    most_telling,
    outcome_difference,
)
from ledger.jobs.ingest.body import ingest_body
from ledger.sources import raw_samples
from ledger.sources.items import Result
from projections.model.setup import title_of
from projections.model.view import View

# The digest follows from the manifest. The source is the importer's to choose. The row is where we
# looked, and the files that came with the run are tested by what they make of the row.
_NOT_COMPARED = ("run", "source", "provenance", "files")
_FROM_THE_SOLUTION = (("manifest", "spec", "implementationDigest"), ("project",), ("provisional",))
_FROM_THE_SAMPLES = (("manifest", "spec", "timing", "rawSamples"), ("provisional",))


def judge(view: View, attempt: Attempt, claimed: Json, result: Result) -> Verdict:
    """`claimed` is the ingest's body, and `result` is what its row gave."""
    if difference := outcome_difference(claimed["manifest"]["spec"], result.manifest.spec):
        return mismatched(difference)
    found = ingest_body(result, claimed["source"], claimed["provenance"]["file"], "")
    members = list(differing(_compared(claimed), _compared(found)))
    # Of the files that a row itself holds, such as its log, the ingest must name the same.
    held = claimed.get("files", {})
    for part in held.keys() & found["files"].keys() & {"log", "workload"}:
        members += differing(held[part], found["files"][part], ("files", part))
    excused = _excused(attempt, claimed, found)
    members = [member for member in members if not any(_under(member[0], p) for p in excused)]
    if members:
        titles = {part.manifest.digest: part.manifest.title for part in result.parts}
        difference = most_telling(members, lambda d: titles.get(d) or title_of(view, d))
        if _is_another_version(attempt.citation.parser, result.parser):
            return unchecked(
                f"it was read by {attempt.citation.parser}, and this release has {result.parser}; "
                f"its status and value agree, and its {difference.field} does not"
            )
        return mismatched(difference)
    if difference := _samples_difference(view, claimed):
        return mismatched(difference)
    if result.disqualified and not was_withdrawn(view, claimed["run"]):
        return mismatched(Discrepancy("standing", "never retracted", "disqualified"))
    if result.overruled:
        return unchecked(result.overruled)
    if lacks_solution(claimed, result) and not _has_its_name(view, claimed):
        return unchecked(
            "its solution is private, and the ledger and the file give that code different names; "
            "give your own copy of the solution with --file"
        )
    return MATCHED


def lacks_solution(claimed: Json, result: Result) -> bool:
    """Whether the ingest had a solution's file that the auditor has not."""
    is_found = any(file.kind == "solution" for file in result.files)
    return "solution" in claimed.get("files", ()) and not is_found


def _samples_difference(view: View, claimed: Json) -> Discrepancy | None:
    """Raw samples lay beside the file, where an audit does not look. So the ledger's copy, if it
    is to be had, is held against the count and the mean that the row has just vouched for."""
    if not (digest := claimed.get("files", {}).get("samples")):
        return None
    timing = claimed["manifest"]["spec"].get("timing", {})
    if timing.get("rawSamples") != {"uri": digest, "digest": digest}:
        return Discrepancy("raw samples", "another file", short(digest))
    data = view.blob(digest)
    fault = None if data is None else raw_samples.why_not_of(timing, data)
    return Discrepancy("raw samples", short(digest), f"that file {fault}") if fault else None


def _has_its_name(view: View, claimed: Json) -> bool:
    """Whether the ledger knows the run's implementation by its solution's name. With no
    definition an implementation has no manifest, and so no name."""
    title = title_of(view, claimed["manifest"]["spec"].get("implementationDigest"))
    return title == claimed.get("solution") if title else "definition" not in claimed["files"]


def _compared(body: Json) -> Json:
    return {name: value for name, value in body.items() if name not in _NOT_COMPARED}


def _excused(attempt: Attempt, claimed: Json, found: Json) -> list[MemberPath]:
    """The members that the row cannot vouch for."""
    excused: list[MemberPath] = []
    if "solution" in claimed.get("files", ()) and "solution" not in found["files"]:
        excused += _FROM_THE_SOLUTION  # a trace has only a solution's name
    if not attempt.is_recorded and "solution" in found["files"]:
        excused.append(("provisional",))  # release 1.0 took a solution with no code for whole
    if "samples" in claimed.get("files", ()) and found.get("provisional"):
        excused += _FROM_THE_SAMPLES  # the row names raw samples, and has not found them
    if _states_only_a_correction(claimed):
        excused.append(("stated",))
    return excused


def _states_only_a_correction(ingest: Json) -> bool:
    """As an ingest does when it comes again only to pass on its source's correction."""
    stated = ingest.get("stated", {})
    if stated.keys() != {"by", "details"} or stated["by"] != ingest["source"]:
        return False
    match list(stated["details"].items()):
        case [("supersedes" | "superseded by", other)]:
            return is_digest(other)
        case details:
            return details == [("state", "retracted")]


def _under(path: MemberPath, start: MemberPath) -> bool:
    return path[: len(start)] == start


def _is_another_version(claimed: str, ours: str) -> bool:
    """A parser's version changes whenever its manifests would."""
    return claimed != ours and claimed.rpartition("/")[0] == ours.rpartition("/")[0]


def was_withdrawn(view: View, run: str) -> bool:
    """Even if a maintainer has since reinstated it, which the log then shows."""
    return any(mark.kind in ("retract", "supersede") for mark in view.marks(run))
