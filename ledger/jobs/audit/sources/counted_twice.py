"""Rows that several runs cite."""

from collections import defaultdict
from collections.abc import Iterator

from ledger.jobs.audit.sources.citations import RowCitation, Verdict, unchecked
from ledger.jobs.audit.sources.rereading import Rereading
from projections.model.run import Run
from projections.model.view import View


def counted_twice(
    view: View, citations: list[RowCitation], reread: Rereading
) -> Iterator[tuple[int, Verdict]]:
    """Two readings of one row can give two runs that each match it. In one group they would
    pass for two measurements, and the row can vouch for only one."""
    by_row: dict[str, dict[str, int]] = defaultdict(dict)
    for citation in citations:
        if reread.verdicts[citation.entry].outcome != "mismatched":
            by_row[citation.row].setdefault(citation.run, citation.entry)
    for place, entries in by_row.items():
        if len(entries) == 1 or any(rows.results[place] > 1 for rows in reread.readings):
            continue
        seen = set()
        for digest, entry in entries.items():
            if (run := Run.find(view, digest)) and run.stands:
                if (run.row.grp, run.row.value) in seen:
                    reason = (
                        "its row already gave another run, which is still in force in the same "
                        "group"
                    )
                    yield entry, unchecked(reason)
                seen.add((run.row.grp, run.row.value))
