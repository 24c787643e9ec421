"""Words as release 1.0 read them. Its snapshots record their words, and must still verify.

Corrections are held to this reading too, so that a script written for it signs no more than it did.
"""

import re
from typing import Any

from projections.answers import QueryTerm
from projections.model.view import View
from projections.queries.lookup import NO_DIGESTS, digest_range
from projections.queries.searching.term import Criterion, Term


def terms_of(view: View, text: str) -> list[Term]:
    """Each word must start a word of the run's own names, or of a manifest that it names."""
    manifests = f"SELECT digest FROM manifests WHERE +entry < {view.size} AND"
    hits = f"{manifests} entry IN (SELECT rowid FROM manifests_fts(?2))"
    where = (
        f"entry IN (SELECT rowid FROM ingests_fts(?1)) OR implementation IN ({hits}) "
        f"OR environment IN ({hits}) OR model IN ({hits}) OR workload IN ({hits}) "
        f"OR workload IN ({manifests} operation IN ({hits})) OR run BETWEEN ?3 AND ?4"
    )
    terms = []
    for word in text.split():
        if parts := re.findall(r"[^\W_]+", word):
            phrase = f'"{" ".join(parts)}"*'
            span = (digest_range(word) if len(word) >= 8 else None) or NO_DIGESTS
            terms.append(_term(view, word, where, phrase, f"{{title names gpu}}: {phrase}", *span))
    if text.split() and not terms:
        return [_term(view, text, "instr(title, ?)", text.strip())]
    return terms


def _term(view: View, word: str, where: str, *parameters: Any) -> Term:
    rows = view.query(f"SELECT entry FROM ingests WHERE {where}", parameters)
    entries = {entry for (entry,) in rows}
    criterion = Criterion(lambda row: row.entry in entries, lambda finder: entries)
    return Term(QueryTerm(kind="name", value=word, typed=word), criterion)
