"""What a reader is handed of the ledger. Readers cannot ask the ledger themselves."""

from ledger.sources.items import Register
from ledger.sources.problems import Problems
from projections.model.view import View
from projections.queries.results import problem_manifests, submission_titles


def held_problems(view: View) -> Problems:
    return Problems((Register(*each) for each in problem_manifests(view)), submission_titles(view))
