"""The title, authors and DOI under which an exporter publishes a snapshot."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ledger.base.characters import UNSAFE, trim
from ledger.base.errors import BadInput

DOI_PATTERN = r"^10\.[0-9]{4,9}(\.[0-9]+)?/[A-Za-z0-9:/_;.()\[\]-]+$"  # CITATION.cff takes these
_BEFORE_DOI = re.compile(r"(?i)^(doi:\s*|(https?://)?(dx\.|www\.)?doi\.org/)")
_LONGEST = 300  # characters
_MOST_AUTHORS = 1_000


class Credits(NamedTuple):
    """None is what the exporter did not give."""

    title: str | None = None
    authors: list[str] | None = None
    doi: str | None = None


def checked(title: str | None, authors: str | Sequence[str], doi: str | None) -> Credits:
    """Raises BadInput for what a citation cannot hold."""
    names = [authors] if isinstance(authors, str) else authors
    if len(names) > _MOST_AUTHORS:
        raise BadInput(f"author: a snapshot has at most {_MOST_AUTHORS:,}")
    return Credits(
        title=None if title is None else _line("title", title),
        authors=[_line("author", name) for name in names] or None,
        doi=None if doi is None else _doi(_line("doi", doi)),
    )


def _line(option: str, given: str) -> str:
    text = trim(given)
    if not text or len(text) > _LONGEST or UNSAFE.search(text):
        raise BadInput(
            f"{option}: expected one line of 1 to {_LONGEST} characters, with no control "
            f"characters; found {given[:80]!r}"
        )
    return text


def _doi(given: str) -> str:
    doi = _BEFORE_DOI.sub("", given)
    if not re.fullmatch(DOI_PATTERN, doi):
        raise BadInput(f"doi: expected one such as 10.5281/zenodo.1234567; found {given[:80]!r}")
    return doi
