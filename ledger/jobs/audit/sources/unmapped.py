"""Runs from a table whose mapping was not recorded, as release 1.0 left them.

Nothing says which column held what. But the row must be there, and one of its cells must be the
run's value in some unit. That is too little for a match, and enough to catch an invented figure.
"""

from collections import defaultdict
from collections.abc import Iterator

from ledger.base.errors import BadInput
from ledger.jobs.audit.sources.bodies import Bodies
from ledger.jobs.audit.sources.citations import (
    Discrepancy,
    RowCitation,
    Verdict,
    mismatched,
    unchecked,
)
from ledger.jobs.audit.sources.differences import value_text
from ledger.manifests.identity import primary_of
from ledger.sources.inputs import Input
from ledger.sources.items import Invalid
from ledger.sources.tables.unmapped import Cells, cells_by_place, could_give
from ledger.sources.values import clip, finite

_NO_MAPPING = "its table's mapping was not recorded, or was erased"
_IN_NO_CELL = "its mapping is not known, but no cell of the row holds that value"


def check_unmapped(
    bodies: Bodies, file: Input, citations: list[RowCitation]
) -> Iterator[tuple[RowCitation, Verdict]]:
    by_row = defaultdict(list)
    for citation in citations:
        by_row[citation.row].append(citation)
    try:
        for place, cells in cells_by_place(file):
            for citation in by_row.pop(clip(place), ()):
                yield citation, _judge(bodies, citation, cells)
    except BadInput as error:
        for citation in (each for some in by_row.values() for each in some):
            yield citation, unchecked(f"{_NO_MAPPING}, and the file cannot be read: {error}")
        return
    for citation in (each for some in by_row.values() for each in some):
        claimed = value_text(bodies.spec(citation.entry))
        yield citation, mismatched(Discrepancy("value", claimed, "no such row"))


def _judge(bodies: Bodies, citation: RowCitation, cells: Cells | Invalid) -> Verdict:
    spec = bodies.spec(citation.entry)
    if isinstance(cells, Invalid):
        return unchecked(f"{_NO_MAPPING}, and its row cannot be read")
    if not (primary := primary_of(spec)):
        return unchecked(f"{_NO_MAPPING}, and it has no value to look for")
    if any(could_give(*cell, primary.value, primary.unit) for cell in cells.items()):
        return unchecked(f"{_NO_MAPPING}; its row does hold its value")
    numbers = [
        f"{name} {cell}"
        for name, cell in cells.items()
        if finite(cell) is not None or cell[:1].isdigit()
    ]
    found = clip(", ".join(numbers) or "no number", 400)
    return mismatched(Discrepancy("value", value_text(spec), found), _IN_NO_CELL)
