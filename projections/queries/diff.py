"""What changed between two points, and the entry that caused each change."""

from collections.abc import Callable, Iterator
from math import inf
from typing import NamedTuple

from projections.answers import Change, ChangeKind, Diff
from projections.model import beside_level, ranking, reach
from projections.model.group import Group
from projections.model.run import Run
from projections.model.timeline import versions
from projections.model.view import View
from projections.queries.governance import governance
from projections.tables.columns import Ingest

_Value = str | bool | None


class _Aspect(NamedTuple):
    """Something about a run that can change, and what it is called to gain and to lose it."""

    read: Callable[[Run | None], _Value]
    gained: ChangeKind
    lost: ChangeKind


_COUNTS = _Aspect(lambda run: run is not None, "new", "voided")
_RETRACTED = _Aspect(lambda run: bool(run and run.retraction), "retracted", "reinstated")
_SUPERSEDED = _Aspect(
    lambda run: run.supersession.other if run and run.supersession else None,
    "superseded",
    "restored",
)
_BARRED = _Aspect(lambda run: bool(run and run.bars), "barred", "unbarred")
_LEVEL = _Aspect(lambda run: run.level if run else "reported", "level", "level")


def diff(old: View, new: View, group: str | None = None) -> Diff:
    changes: list[Change] = []
    for group_id in [group] if group else reach.groups_affected(new, old.size):
        was, now = Group(old, group_id), Group(new, group_id)
        changes += _run_changes(was, now)
        if _leader(was) != _leader(now):
            changes.append(_leader_change(was, now))
    changes.sort(key=lambda change: (change.entry, change.kind == "leader", change.run))
    acts = governance(new, old.size, group)
    return Diff(
        from_size=old.size,
        to_size=new.size,
        trust=beside_level.trust(new),
        changes=changes,
        governance=acts,
    )


def _run_changes(old: Group, new: Group) -> Iterator[Change]:
    old.read_whole()
    new.read_whole()
    for digest in old.rows | new.rows:
        was, now = (group.run(digest) if digest in group.rows else None for group in (old, new))
        row = (now or old.run(digest)).row
        for aspect in (_COUNTS, _RETRACTED, _SUPERSEDED, _BARRED, _LEVEL) if now else [_COUNTS]:
            before, after = aspect.read(was), aspect.read(now)
            if before == after:
                continue
            is_new = aspect is _COUNTS and now
            yield Change(
                kind=aspect.gained if after else aspect.lost,
                group=new.id,
                run=digest,
                title=row.title,
                before=before if was and isinstance(before, str) else None,
                after=after if isinstance(after, str) else None,
                entry=row.entry
                if is_new
                else _cause(old.view, new.view, row, aspect, before, after),
                **(beside_level.doubts(now) if now and aspect is _LEVEL else {}),
            )


def _cause(
    old: View, new: View, row: Ingest, aspect: _Aspect, before: _Value, after: _Value
) -> int:
    """The last entry before which the run was not yet as it is now."""
    if aspect is _LEVEL:  # forwards, so that each rerun is judged once
        cause = row.entry
        for index, run in versions(new, row, old.size):
            if before != after:
                cause = index
            before = aspect.read(run)
        return cause
    suspects = reach.entries_affecting_standing(new, [row.run], inherited=aspect is _RETRACTED)
    return _last(suspects, old, lambda e: aspect.read(Run.find(new.at(e), row.run)) != after)


def _last(suspects: set[int], old: View, differed_before: Callable[[int], bool]) -> int:
    """The last suspect since `old` that passes the test. The first always does."""
    *later, first = sorted((entry for entry in suspects if entry >= old.size), reverse=True)
    return next(filter(differed_before, later), first)


def _leader_change(old: Group, new: Group) -> Change:
    leaders = [group.run(group.holder.run).row for group in (new, old) if group.holder]
    best = ranking.cost(new.holder) if new.holder else inf
    would_lead = [run for run in new.corrected if ranking.cost(new.rows[run]) <= best]
    suspects = reach.entries_affecting_standing(new.view, [*(r.run for r in leaders), *would_lead])
    return Change(
        kind="leader",
        group=new.id,
        run=leaders[0].run,
        title=leaders[0].title,
        before=_leader(old),
        after=_leader(new),
        entry=_last(
            suspects, old.view, lambda e: _leader(Group(new.view.at(e), new.id)) != _leader(new)
        ),
    )


def _leader(group: Group) -> str | None:
    return group.holder.run if group.holder else None
