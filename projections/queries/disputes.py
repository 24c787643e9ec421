"""The disputes of the runs that the shared filters choose."""

from projections.answers import Dispute
from projections.model.run import Run
from projections.model.view import View
from projections.queries import people
from projections.queries.scope import Scope
from projections.queries.search import Filters


def disputes(view: View, filters: Filters, *, closed: bool) -> list[Dispute]:
    scope = Scope(view, filters)
    return [
        people.dispute(view, event)
        for event in people.dispute_events(view, closed=closed)
        if scope.holds(Run.find(view, event.subject))
    ]
