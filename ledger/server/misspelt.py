"""Parameters in a page's address whose names are nearly those that the page takes.

Unknown parameters are ignored, because other sites add their own to links. But a page that ignores
`levle=verified` in silence seems to show only verified runs.
"""

from collections.abc import Iterator
from difflib import get_close_matches
from typing import NamedTuple
from urllib.parse import urlencode

from fastapi import Request
from fastapi.dependencies.models import Dependant

_ALIKE = 0.78  # `levle` is 0.8 like `level`, and `utm_source` is 0.76 like `with_source`
_MOST = 5  # an address can hold thousands of parameters


class Misspelt(NamedTuple):
    typed: str
    meant: str
    corrected: str  # the query, with this name put right


def names_in(request: Request) -> list[Misspelt]:
    query = [(name, value) for name, value in request.query_params.multi_items() if value]
    known = names_taken(request)
    found = []
    for typed in [name for name in dict(query) if name not in known][:_MOST]:
        for meant in get_close_matches(typed.lower(), known, n=1, cutoff=_ALIKE):
            renamed = [(meant if name == typed else name, value) for name, value in query]
            found.append(Misspelt(typed, meant, "?" + urlencode(renamed)))
    return found


def names_taken(request: Request) -> set[str]:
    """The parameters of the request's route. An address that is no page has none."""
    dependant = getattr(request.scope.get("route"), "dependant", None)
    return set(_taken_by(dependant)) if dependant else set()


def _taken_by(dependant: Dependant) -> Iterator[str]:
    for parameter in dependant.query_params:
        yield parameter.alias
    for dependency in dependant.dependencies:
        yield from _taken_by(dependency)
