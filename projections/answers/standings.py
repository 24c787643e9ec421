"""How the entrants of one source have done."""

from projections.answers.base import Answer, TrustFile


class Coverage(Answer):
    """What a table of standings was counted over."""

    source: str
    name: str  # as the source is printed
    groups: int  # in which the source has a ranked run
    rivalled: int  # those of them that hold more than one entrant
    protocols: int  # that those groups were measured under
    score: str | None  # the source's own figure that `mean_score` is the mean of


class Standing(Answer):
    place: int | None  # by wins; None for an entrant with none
    entrant: str
    entered: int  # groups in which it has a ranked run
    rivalled: int  # those of them that hold another entrant too
    wins: int  # those of the rivalled groups in which it is first
    tied_wins: int  # wins that it shares with another entrant
    verified_wins: int  # wins by a run that is verified or replicated
    flagged_wins: int  # wins by a run that has a flag
    mean_score: float | None
    scored: int  # the groups that the mean is taken over
    coverage: Coverage
    trust: TrustFile | None = None
