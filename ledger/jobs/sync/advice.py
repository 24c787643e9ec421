"""Notes on the changes that an ingest cannot follow. Those for a maintainer come with commands."""

from collections.abc import Container, Iterator, Mapping

from ledger.base.canonical import short
from ledger.jobs.sync.differences import DISQUALIFIED, ChangedRow, Differences
from ledger.jobs.sync.listed import ListedRun
from ledger.rules import marks
from projections.model.run import Run
from projections.model.view import View
from projections.tables.columns import Ingest


def advice(view: View, found: Differences, listed: Mapping[str, ListedRun]) -> Iterator[str]:
    """`view` is the ledger after the ingest."""
    for change in found.changed:
        yield from _on_disqualification(view, change)
    successors = [new for old, new, _ in found.changed if old.run != new.run]
    for row in (*successors, *found.returned):
        yield from _on_going_back(view, row.run, listed)
    for old, new, edits in found.changed:
        if any(edit.field == "workloadDigest" for edit in edits):
            yield (
                f"the source changed the problem {new.benchmark or new.title}: its workload was "
                f"{short(old.workload)} and is {short(new.workload)}. Runs of the two workloads "
                "are ranked separately"
            )
        elif old.external_id or not listed[new.run].is_new:  # on the others the ingest advises
            yield from _on_both_standing(view, old, new)


def _on_disqualification(view: View, change: ChangedRow) -> Iterator[str]:
    """An ingest never undoes a retraction, and passes on a source's disqualification only once."""
    old, new, _ = change
    name, retraction = short(new.run), marks.retraction(new.run, view.marks)
    if old.status == DISQUALIFIED and retraction and retraction.source:
        yield (
            f"the source no longer disqualifies {name}, but it stays retracted until a maintainer "
            f"runs `kledger reinstate {name} --reason 'Its source lifted the disqualification'`"
        )
    was_reinstated = any(mark.kind == "reinstate" for mark in view.marks(new.run))
    if new.status == DISQUALIFIED and was_reinstated and not retraction:
        yield (
            f"the source disqualifies {name} again, but it stands until a maintainer runs "
            f"`kledger retract {name} --reason 'Its source disqualified it again'`"
        )


def _on_both_standing(view: View, old: Ingest, new: Ingest) -> Iterator[str]:
    """A source supersedes a run only once, and never by one of another GPU."""
    if old.run != new.run and _stands(view, old) and _stands(view, new):
        was, now = short(old.run), short(new.run)
        yield (
            f"the source lists {now} in place of {was}, but both stand until a maintainer runs "
            f"`kledger supersede {was} --by {now} --reason 'Its source changed it'`"
        )


def _stands(view: View, row: Ingest) -> bool:
    run = Run.find(view, row.run)
    return bool(run and run.stands)


def _on_going_back(view: View, run: str, listed: Container[str]) -> Iterator[str]:
    """An ingest never undoes a supersession, though a source may go back to an old value."""
    later = list(marks.successors(run, view.marks))
    if later and later[-1] not in listed:
        name, standing, reason = short(run), short(later[-1]), "--reason 'Its source lists it'"
        yield (
            f"the source lists {name} now, but the ledger has it as superseded, and {standing} "
            f"stands in its place. A maintainer can follow the source with `kledger reinstate "
            f"{name} --undo supersession {reason}` and then "
            f"`kledger supersede {standing} --by {name} {reason}`"
        )
