"""From the names in a comparison to runs. One name, such as a submission's id, may mean many."""

from collections.abc import Sequence

from ledger.base.canonical import short
from ledger.base.errors import BadInput
from projections.answers import RunSummary
from projections.model.group import Group
from projections.model.run import Run
from projections.model.view import View
from projections.queries.lookup import runs_named

_LISTED = 10


class SeveralComparisons(BadInput):
    """Some name means several runs. `choices` has a run for each name, from each shared group."""

    def __init__(self, names: Sequence[str], choices: list[list[RunSummary]]) -> None:
        lines = [
            f"\n  {' '.join(short(run.digest) for run in runs)}  {_title(runs[0])!r}"
            for runs in choices[:_LISTED]
        ]
        more = f"\n  and {len(choices) - _LISTED} more" if choices[_LISTED:] else ""
        super().__init__(
            f"{' '.join(names)!r} is ambiguous, since an id names several runs. "
            f"These can be compared:{''.join(lines)}{more}"
        )
        self.choices = choices


def shared_groups(view: View, names: Sequence[str]) -> list[list[RunSummary]]:
    """For each group that every name has a run in, the best such run of each name."""
    by_name = [_by_group(runs_named(view, name)) for name in names]
    choices = []
    for group_id in by_name[0]:
        if all(group_id in each for each in by_name):
            group = Group(view, group_id)
            chosen = [_best(group, each[group_id]) for each in by_name]
            if len({run.digest for run in chosen}) == len(names):
                choices.append([group.summary(run) for run in chosen])
    return choices


def _by_group(runs: list[Run]) -> dict[str, list[Run]]:
    groups: dict[str, list[Run]] = {}
    for run in runs:
        groups.setdefault(run.row.grp, []).append(run)
    return groups


def _best(group: Group, runs: list[Run]) -> Run:
    return min(runs, key=lambda run: group.ranks.get(run.digest, len(group.rows) + 1))


def _title(run: RunSummary) -> str:
    return " · ".join(filter(None, (run.workload or run.title, run.gpu, run.variant)))
