"""Standings worked out the slow way, from the list of runs alone."""

from collections import Counter, defaultdict
from statistics import fmean

import pytest

COUNTS = ("entered", "rivalled", "wins", "tied_wins", "verified_wins", "flagged_wins")


def entrant_of(run):
    return run.solution or run.project or run.title


def naive_standings(runs, is_from_source):
    """Each entrant's figures, and how many groups there were with and without a rival."""
    groups = defaultdict(list)
    for run in runs:
        if run.eligible:
            groups[run.group].append(run)

    counts, scores, covered = defaultdict(Counter), defaultdict(list), Counter()
    for ranked in groups.values():
        has_rival = len(set(map(entrant_of, ranked))) > 1
        leaders = {entrant_of(run) for run in ranked if run.rank == 1}
        ours = list(filter(is_from_source, ranked))
        covered.update(groups=bool(ours), rivalled=bool(ours) and has_rival)
        for name in set(map(entrant_of, ours)):
            own = [run for run in ours if entrant_of(run) == name]
            won = [run for run in own if run.rank == 1 and has_rival]
            counts[name].update(
                entered=1,
                rivalled=has_rival,
                wins=bool(won),
                tied_wins=bool(won) and len(leaders) > 1,
                verified_wins=any(run.evidence in ("verified", "replicated") for run in won),
                flagged_wins=any(run.flags for run in won),
            )
            best = min(own, key=lambda run: (run.rank, run.value, run.entry))
            if "sol_score" in best.source_metrics:
                scores[name].append(best.source_metrics["sol_score"])

    return {
        name: {figure: counts[name][figure] for figure in COUNTS}
        | {"mean_score": pytest.approx(fmean(scores[name])) if scores[name] else None}
        | {"of": (covered["groups"], covered["rivalled"])}
        for name in counts
    }


def figures_of(standings):
    return {
        row.entrant: {figure: getattr(row, figure) for figure in (*COUNTS, "mean_score")}
        | {"of": (row.coverage.groups, row.coverage.rivalled)}
        for row in standings
    }
