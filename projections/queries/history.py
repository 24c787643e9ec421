"""A run's story: each entry about it, and each entry that changed its rank, level or state."""

from collections.abc import Iterator

from projections.answers import Moment, Transition
from projections.model import beside_level, caveats, ranking, reach, texts
from projections.model.group import Group
from projections.model.rank_tracker import RankTracker
from projections.model.run import Run
from projections.model.timeline import versions
from projections.model.view import View
from projections.queries import journal
from projections.tables.columns import Ingest

State = dict[str, str | int | None]


def history(run: Run) -> list[Moment]:
    view = run.view
    own = reach.entries_naming(view, run.digest)
    first = min(own)
    own |= {index for index in texts.erasures_for(view, run.digest) if index > first}
    states, tallies, level = {}, {}, None
    for index, then in versions(view, run.row, first):
        states[index] = _state(then)
        if then and then.level != level:  # a tally reads every rerun, so not at every step
            tallies[index] = beside_level.tally(then)
        level = then.level if then else None
    trust = beside_level.trust(view)
    ranks = dict(_ranks(view, run.row, first))
    before: State = {}
    moments = []
    for index in sorted({*own, *states, *ranks}):
        after = before | states.get(index, {} if before else _state(None))
        after["rank"] = ranks.get(index, before.get("rank"))
        changes = [
            Transition(
                field=name,
                before=before.get(name),
                after=value,
                tally=tallies.get(index) if name == "level" else None,
            )
            for name, value in after.items()
            if value != before.get(name)
        ]
        if changes or index in own:
            moments.append(Moment(cause=journal.entry(view, index), changes=changes, trust=trust))
        before = after
    return moments


def _state(run: Run | None) -> State:
    if not run:
        return {"state": "voided", "level": None, "caveats": None, "flags": None}
    return {
        "state": run.standing,
        "level": run.level,
        "caveats": ", ".join(caveats.kinds(run)) or None,
        "flags": ", ".join(run.flags) or None,
    }


def _ranks(view: View, own: Ingest, first: int) -> Iterator[tuple[int, int | None]]:
    """Each entry from `first` on that can change a run's rank, and its rank just after."""
    sql = "SELECT * FROM ingests WHERE grp = ? AND +entry < ? AND +observed < ?"
    rows = map(Ingest._make, view.query(sql, (own.grp, view.size, view.observed_limit)))
    ingests = {row.entry: row for row in rows}  # voided ones too, which counted in their time
    corrected = reach.corrected_runs(view, own.grp)
    corrections = reach.entries_affecting_standing(view, corrected)
    sweeping = reach.compromises(view) | reach.bar_entries(view, [own.run])  # they move many runs

    last_swept = view.at(first + 1)  # its bars are in force until the next sweeping entry
    tracker = _tracker(last_swept, own)
    yield first, tracker.rank()
    for index in sorted(entry for entry in {*ingests, *corrections, *sweeping} if entry > first):
        row = ingests.get(index)
        if index in sweeping or (row and row.native and tracker.intervals):
            last_swept = view.at(index + 1)
            tracker = _tracker(last_swept, own)
        elif index in corrections:
            then = view.at(index + 1)
            for digest in reach.runs_affected(then, index) | ({row.run} if row else set()):
                if (run := Run.find(then, digest)) and run.row.grp == own.grp:
                    tracker.set(run.row, eligible=run.stands and not ranking.exclusions(run.row))
        elif row:
            barred = bool(last_swept.bars.covering(row.protocol, row.observed))
            tracker.set(row, eligible=not ranking.exclusions(row, barred=barred))
        yield index, tracker.rank()


def _tracker(view: View, own: Ingest) -> RankTracker:
    group = Group(view, own.grp)
    return RankTracker(own, group.eligible, intervals=group.uses_intervals)
