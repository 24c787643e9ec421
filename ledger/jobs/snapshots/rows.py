"""The rows of a snapshot's tables. A replay must give them again, in this order, in any release."""

from collections.abc import Iterator
from itertools import islice

from ledger.base.canonical import Json
from ledger.events.types import Type
from ledger.jobs.snapshots import decisions, descriptions
from ledger.jobs.snapshots.schema import Layout
from ledger.jobs.snapshots.selection import Selection
from projections.answers import Attestation, Dispute, Rerun, RunSummary
from projections.model.run import Run
from projections.model.view import View
from projections.queries import level_words, people

Rows = Iterator[tuple[str, Json]]
"""Each row with the name of its table."""

_ROWS_A_TRANSACTION = 500
_EARNED = ("verified", "replicated")


def table_rows(selection: Selection, layout: Layout) -> Rows:
    """Ranks and records are those of the whole group."""
    columns = {name: table.names for name, table in layout.items()}
    facts = _facts(selection, with_decisions="governance" in layout)
    for table, fields in _in_transactions(selection.view, facts):
        if table in columns:
            yield table, {column: fields[column] for column in columns[table]}


def _in_transactions(view: View, rows: Rows) -> Rows:
    """A transaction for each query is slow, and one for the whole export would hold up erasures."""
    while True:
        with view.log.session(), view.db.reading():
            batch = list(islice(rows, _ROWS_A_TRANSACTION))
        if not batch:
            return
        yield from batch


def _facts(selection: Selection, *, with_decisions: bool) -> Rows:
    """Rows that may have more fields than their table has columns.

    A layout without decisions must replay even from a copy that lacks their reasons.
    """
    view = selection.view
    workloads, implementations = _WrittenManifests(view), _WrittenManifests(view)
    governance = decisions.GovernanceRows(view, whole=selection.is_whole)
    for group, runs, new_sources in selection.groups():
        yield from (("sources", vars(source)) for source in new_sources)
        group.variant = None  # it is slow to work out, and is wording that no column holds
        summaries, first = [group.summary(run) for run in runs], runs[0].row
        workload = descriptions.of_workload(view, first)
        if workloads.add(first.workload):
            yield "workloads", workload
        yield "groups", vars(summaries[0]) | descriptions.of_group(view, first, workload)
        for run, summary in zip(runs, summaries, strict=True):
            if implementations.add(digest := run.row.implementation):
                yield "implementations", descriptions.of_implementation(view, digest)
            yield "runs", vars(summary) | descriptions.of_run(run, summary)
            _note_doubts(selection, summary)
            yield from _said_of(run)
            if with_decisions:
                yield from (("corrections", row) for row in decisions.corrections(run))
                governance.show(run)
        chosen = {run.digest for run in runs}
        yield from (("records", vars(each)) for each in group.records() if each.run in chosen)
    if with_decisions:
        yield from (("governance", row) for row in governance.rows())


class _WrittenManifests:
    """A set of manifests' digests. One that the log holds costs a byte, at its entry's index."""

    def __init__(self, view: View) -> None:
        self._view, self._registered = view, bytearray(view.size)
        self._unregistered: set[str] = set()

    def add(self, digest: str) -> bool:
        """Returns whether it is new."""
        if found := self._view.registration(digest):
            is_new = not self._registered[found.entry]
            self._registered[found.entry] = 1
        else:
            is_new = digest not in self._unregistered
            self._unregistered.add(digest)
        return is_new


def _note_doubts(selection: Selection, run: RunSummary) -> None:
    if run.evidence in _EARNED and level_words.doubts(run.tally, run.caveats):
        selection.doubted[run.digest] = level_words.qualified(run.evidence, run.tally, run.caveats)


def _said_of(run: Run) -> Rows:
    for rerun in people.reruns(run):
        yield "reruns", _signed(rerun)
    for event in run.attestations:
        yield "attestations", _signed(people.attestation(run.view, event))
    for event in run.events(Type.DISPUTED):
        yield "disputes", _signed(people.dispute(run.view, event))


def _signed(answer: Rerun | Attestation | Dispute) -> Json:
    if not isinstance(answer, Rerun) and answer.note is None and not answer.erased:
        raise decisions.missing_text(answer.entry)
    return vars(answer) | {"signer": answer.signer.fingerprint, "signer_name": answer.signer.name}
