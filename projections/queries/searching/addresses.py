"""A pasted address of a page, on this site or another that uses the same ids."""

import re
from urllib.parse import unquote

from projections.answers import QueryTerm
from projections.model.view import View
from projections.queries.searching import filter_terms, ids
from projections.queries.searching.term import Criterion, Term

_PATH = re.compile(r"://[^/?#]*([^?#]*)")
_NAMED_PAGE = re.compile(r"/(operation|gpu|entrant)s/(.+)")
_SUBMISSION_PAGE = re.compile(r"/runs/(submission/[^/]+)")
_ENTRY_PAGE = re.compile(r"/log/([0-9]+)$")


def term_of(view: View, address: str) -> Term | None:
    """None if the address names nothing that a ledger knows."""

    def term(kind: str, value: str, criterion: Criterion | None) -> Term | None:
        return (
            Term(QueryTerm(kind=kind, value=value, typed=address), criterion) if criterion else None
        )

    path = unquote(_PATH.findall(address)[0])
    if (page := _NAMED_PAGE.search(path)) and page[2].strip():
        kind, name = page[1], page[2]
        if kind == "operation":
            return term(kind, name, filter_terms.whole_operation(view, name))
        return term(kind, name, filter_terms.criterion_of(view, kind, name))
    if page := _SUBMISSION_PAGE.search(path):
        return term("id", page[1], filter_terms.criterion_of(view, "submission", page[1]))
    if page := _ENTRY_PAGE.search(path):
        entry = f"entry {page[1]}"
        return term("id", entry, ids.entry_named(view, entry))
    # A run's id is last in its page's path, and last but one in that of its history.
    for part in reversed(path.rstrip("/").split("/")[-2:]):
        if criterion := ids.id_named(view, part) or ids.comparison_key_named(view, part):
            return term("id", part, criterion)
    return None
