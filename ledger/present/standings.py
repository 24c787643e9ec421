"""How standings are counted, in the words that the command and the pages share."""

from ledger.present.words import count
from projections.answers import Coverage, Standing


def coverage(covered: Coverage) -> str:
    groups = f"{count(covered.groups, 'group')} with a ranked run"
    if covered.protocols > 1:
        groups += f", under {covered.protocols} protocols"
    if not covered.rivalled:
        return f"Counted over {groups}. None holds more than one entrant, so nobody has a win."
    verb = "holds" if covered.rivalled == 1 else "hold"
    return (
        f"Counted over {groups}. {covered.rivalled:,} of them {verb} more than one entrant. Wins "
        "count only in those."
    )


def formula(covered: Coverage | None = None) -> list[tuple[str, str]]:
    """Each column, and how it is counted. The score is left out if the source has none."""
    columns = [
        ("entered", "Groups in which the entrant has a ranked run. Each counts once."),
        ("with a rival", "Those in which another entrant has a ranked run too."),
        (
            "wins",
            (
                "First places in groups with a rival. A tie is a win for each. Entrants are ranked "
                "by their wins."
            ),
        ),
        ("verified", "Wins by a run that is verified or replicated."),
        ("flagged", "Wins by a run that has a flag, such as disputed or faster than the bound."),
    ]
    if covered is None or covered.score:
        mean = (
            "The source's own SOL score of the entrant's best run in each group, averaged over "
            "the groups that it entered. Entrants enter different groups, so it does not affect "
            "their places."
        )
        columns.append(("mean score", mean))
    return columns


def details(standing: Standing) -> list[str]:
    """The figures that a narrow table has no column for."""
    counted = {
        "tied": standing.tied_wins,
        "verified": standing.verified_wins,
        "flagged": standing.flagged_wins,
    }
    said = [f"{standing.rivalled:,} with a rival"]
    said += [count(wins, f"{kind} win") for kind, wins in counted.items() if wins]
    return [*said, f"mean score {score(standing)}"] if standing.scored else said


def score(standing: Standing) -> str:
    if standing.mean_score is None:
        return ""
    is_partial = standing.scored < standing.entered
    over = f" in {count(standing.scored, 'group')}" if is_partial else ""
    return f"{standing.mean_score:.4f}{over}"
