"""Several measurements of one implementation, shown as one."""

from projections.answers.base import Answer


class Passes(Answer):
    """The ranked runs of one implementation in one group. The figures are in the group's unit."""

    count: int
    low: float
    median: float
    high: float
    runs: list[str]  # digests, the best first
