"""Links that change a search by one term. `reading.html` prints them."""

from ledger.server.paging import FIRST_PAGE
from projections.answers import Query, QueryTerm

# These hold several terms. Each is then written again from the terms that stay.
_PARAMETERS = {"words": "q", "axis": "axis"}


def dropping(query: Query, dropped: QueryTerm) -> dict[str, str | None]:
    """The changes to a page's parameters that take the term away, and go to the first page."""
    changes: dict[str, str | None] = {**FIRST_PAGE}
    if parameter := _PARAMETERS.get(dropped.filter):
        kept = [t.typed for t in query.terms if t.filter == dropped.filter and t != dropped]
        return changes | {parameter: " ".join(kept)}
    return changes | {dropped.filter: "any" if dropped.filter == "kind" else None}
