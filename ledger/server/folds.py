"""What a page shows of the passes that a row stands for. `passes.html` prints it."""

from typing import NamedTuple

from ledger.present.passes import count_and_range
from projections.answers import RunSummary
from projections.model import folding
from projections.model.group import Group

_MOST_LISTED = 8


class Fold(NamedTuple):
    label: str
    listed: list[RunSummary]  # the best passes
    unlisted: int
    other_flags: list[str]  # that those have, and the row itself has not


def folds_of(group: Group, rows: list[RunSummary]) -> dict[str, Fold]:
    """By the digest of each row that stands for several passes."""
    folds = {}
    for row in rows:
        if passes := folding.passes(group, row.digest):
            listed = [group.summary(group.run(run)) for run in passes.runs[:_MOST_LISTED]]
            flags = {flag for run in listed for flag in run.flags}
            folds[row.digest] = Fold(
                label=count_and_range(passes, row.unit),
                listed=listed,
                unlisted=passes.count - len(listed),
                other_flags=sorted(flags - set(row.flags)),
            )
    return folds
