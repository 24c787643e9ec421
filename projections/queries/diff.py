"""What changed between two points, and the entry that caused each change."""

from collections.abc import Callable, Container, Iterator
from typing import NamedTuple, get_args

from ledger.events.types import named_runs
from projections.answers import Change, ChangeKind, Diff
from projections.model import beside_level, reach
from projections.model.group import Group
from projections.model.holder import Front, front_of
from projections.model.run import Run
from projections.model.timeline import versions
from projections.model.view import Event, View
from projections.queries import governance
from projections.queries.lookup import find_group
from projections.queries.scope import Scope
from projections.queries.search import Filters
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


def diff(old: View, new: View, filters: Filters) -> Diff:
    scope = Scope(new, filters)
    group = filters.group and find_group(new, filters.group)
    groups = {group} if group else reach.groups_affected(new, old.size)
    if scope.groups is not None:
        groups &= scope.groups
    changes = [change for each in groups for change in _group_changes(old, new, each, scope)]
    changes.sort(key=lambda change: (change.entry, change.kind == "leader", change.run))
    acts = [
        governance.act(new, events, group)
        for act in governance.folded(new, old.size, group)
        if (events := [event for event in act if group or _may_concern(event, scope)])
    ]
    return Diff(
        from_size=old.size,
        to_size=new.size,
        trust=beside_level.trust(new),
        changes=changes,
        governance=acts,
    )


def _may_concern(event: Event, scope: Scope) -> bool:
    """An act that names no run, such as a new policy, may concern any."""
    named = named_runs(event.body)
    if not named or scope.is_everything:
        return True
    around = scope.view.at(event.entry), scope.view.at(event.entry + 1)
    return scope.holds(*(Run.find(view, run) for view in around for run in named))


def _group_changes(old: View, new: View, group_id: str, scope: Scope) -> Iterator[Change]:
    then, now = Group(old, group_id), Group(new, group_id)
    then.read_whole()
    now.read_whole()
    for digest in then.rows | now.rows:
        runs = [group.run(digest) if digest in group.rows else None for group in (then, now)]
        yield from run_changes(old, new, runs[0], runs[1], scope)
    if _leader(then) != _leader(now):
        fronts = front_of(old, group_id), front_of(new, group_id)
        if change := leader_change(old, new, *fronts, scope):
            yield change


def run_changes(
    old: View,
    new: View,
    was: Run | None,
    now: Run | None,
    scope: Scope,
    kinds: Container[str] = get_args(ChangeKind),
) -> Iterator[Change]:
    """How one run differs in two views. It is None in a view in which it does not count."""
    if not (run := now or was):
        return
    row = run.row
    for aspect in (_COUNTS, _RETRACTED, _SUPERSEDED, _BARRED, _LEVEL) if now else [_COUNTS]:
        if aspect.gained not in kinds and aspect.lost not in kinds:
            continue
        before, after = aspect.read(was), aspect.read(now)
        kind = aspect.gained if after else aspect.lost
        if before == after or kind not in kinds or not scope.holds(now, was):
            continue
        yield Change(
            kind=kind,
            group=row.grp,
            run=row.run,
            title=row.title,
            before=before if was and isinstance(before, str) else None,
            after=after if isinstance(after, str) else None,
            entry=row.entry if kind == "new" else _cause(old, new, row, aspect, before, after),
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


def leader_change(old: View, new: View, was: Front, now: Front, scope: Scope) -> Change | None:
    """A record that changed hands concerns both the run that took it and the one that lost it."""
    before, after = _holder(was), _holder(now)
    leaders = [front.holder for front in (now, was) if front.holder]
    if before == after:
        return None
    if not scope.holds(*leaders, *(Run.find(new, run.digest) for run in leaders)):
        return None
    row = leaders[0].row
    runs = [*(run.digest for run in leaders), *now.passed_over]
    suspects = reach.entries_affecting_standing(new, runs)
    return Change(
        kind="leader",
        group=row.grp,
        run=row.run,
        title=row.title,
        before=before,
        after=after,
        entry=_last(suspects, old, lambda e: _holder(front_of(new.at(e), row.grp)) != after),
    )


def _holder(front: Front) -> str | None:
    return front.holder.digest if front.holder else None


def _leader(group: Group) -> str | None:
    return group.holder.run if group.holder else None
