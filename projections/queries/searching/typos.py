"""Typing errors. The index is asked about each word that is one slip away from the typed one, so
the cost does not grow with the number of words in the ledger."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from string import ascii_lowercase

from projections.model.view import View
from projections.queries.searching.finder import hits, is_indexed
from projections.queries.searching.phrases import spellings
from projections.queries.searching.vocabulary import KNOWN_WORDS
from projections.tables.lists import json_list

# Letters alone. One slip turns a number or a GPU's model into another, and a short word into many.
_CORRECTABLE = re.compile(r"(?<![^\W_])[a-z]{4,24}(?![^\W_])")
_ENOUGH = 200  # uses of a word, to choose between two corrections


def corrected(view: View, word: str) -> str | None:
    """The word with each token that starts no name put right. None if there is nothing to do."""

    def mend(token: re.Match[str]) -> str:
        if token[0] in KNOWN_WORDS or is_indexed(view, spellings(token[0])):
            return token[0]
        return _meant(view, token[0]) or token[0]

    mended = _CORRECTABLE.sub(mend, word.lower(), count=8)
    return None if mended == word.lower() else mended


def _meant(view: View, token: str) -> str | None:
    near = sorted(set(_one_slip_from(token)))
    if known := KNOWN_WORDS.intersection(near):
        return max(sorted(known), key=lambda word: _uses(view, word))
    if used := list(_used(view, near)):
        return max(used, key=lambda word: _uses(view, word))
    # Two slips are forgiven only in a long word of the trade.
    close = get_close_matches(token, sorted(KNOWN_WORDS), n=1, cutoff=0.75)
    return close[0] if close and len(token) >= 7 and abs(len(token) - len(close[0])) <= 1 else None


def _one_slip_from(word: str) -> Iterator[str]:
    """With a letter added, dropped or changed, or with two neighbours swapped."""
    for at in range(len(word) + 1):
        head, tail = word[:at], word[at:]
        yield head + tail[1:]
        yield head + tail[1:2] + tail[:1] + tail[2:]
        for letter in ascii_lowercase:
            yield head + letter + tail
            yield head + letter + tail[1:]


def _used(view: View, words: list[str]) -> Iterator[str]:
    sql = (
        "SELECT value FROM json_each(?1) "
        "WHERE EXISTS (SELECT 1 FROM manifests_fts(value) WHERE rowid < ?2) "
        "OR EXISTS (SELECT 1 FROM ingests_fts(value) WHERE rowid < ?2)"
    )
    return (word for (word,) in view.query(sql, (json_list(words), view.size)))


def _uses(view: View, word: str) -> int:
    return sum(len(hits(view, table, word, _ENOUGH)) for table in ("manifests", "ingests"))
