"""What a question holds beside its subject, as in `fastest attention kernel for B200`."""

from projections.model import subjects
from projections.model.view import View
from projections.queries.searching import ids

_FILLERS = {
    *("which", "what", "what's", "whats", "is", "are", "the", "an"),
    *("fastest", "best", "fast", "kernel", "kernels", "gpu", "shape", "size"),
    *("on", "for", "of", "in", "at", "with", "using", "and"),
}


def fillers_among(view: View, words: list[str]) -> set[int]:
    """The places of the words that only make a sentence of the others. An entrant's name is none.

    `a` is one only at the start or after another, since in `card a` it tells names apart.
    """
    places: set[int] = set()
    for at, word in enumerate(words):
        plain = word.lower().rstrip("?.,")
        is_article = plain == "a" and (at == 0 or at - 1 in places)
        if (plain in _FILLERS or is_article) and not _is_an_entrant(view, word):
            places.add(at)
    if len(places) == len(words) or (places and _is_an_entrant(view, " ".join(words))):
        return set()
    return places


def _is_an_entrant(view: View, name: str) -> bool:
    condition = subjects.of_entrant(name)
    return ids.has_ingest(view, condition.sql, *condition.parameters)
