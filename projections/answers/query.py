"""A search, as it was understood."""

from projections.answers.base import Answer


class QueryTerm(Answer):
    """One thing that a run must have."""

    # The name of a filter, or one of: operation, name, number, shape, architecture, language, id.
    kind: str
    value: str
    typed: str
    filter: str = "words"  # the field of `Filters` that it came from
    corrected: bool = False  # whether it was taken for a typing error


class Obstacle(Answer):
    """A term that leaves a search without runs."""

    term: QueryTerm
    matches_alone: bool  # False where no run at all has it
    runs_without: int  # that the other terms match
    more: bool = False  # whether counting stopped there


class Query(Answer):
    terms: list[QueryTerm]
    emptied_by: list[Obstacle] = []
    ignored: list[str] = []  # words that only make a sentence of the others, such as `for`
