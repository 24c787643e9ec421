"""Matching words. A name is a row of tokens: `rms_norm_H128` is `rms`, `norm` and `h128`.

Tokens are cut and folded as SQLite's full-text index does it, so that the index finds every name
that a `Phrases` matches.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

_TOKEN = re.compile(r"[^\W_]+")
_LATIN_ACCENTS = re.compile(r"(?<=[a-z])[\u0300-\u036f]+")
_FINAL_SIGMA = "\N{GREEK SMALL LETTER FINAL SIGMA}", "\N{GREEK SMALL LETTER SIGMA}"
_LONGEST_RESPELLED = 24  # letters of a token; longer ones are ids
_MOST_RESPELLED = 8  # tokens of a word; longer ones were pasted, and are spelled right


def tokens(text: str) -> list[str]:
    text = text.lower()
    if not text.isascii():
        plain = _LATIN_ACCENTS.sub("", unicodedata.normalize("NFD", text))
        text = unicodedata.normalize("NFC", plain).replace(*_FINAL_SIGMA)
    return _TOKEN.findall(text)


@lru_cache(maxsize=8192)
def _spaced(name: str) -> str:
    return f" {' '.join(tokens(name))} "


class Phrases(NamedTuple):
    """Alternatives, each of tokens with a space between them. A name must hold one of them."""

    whole: tuple[str, ...] = ()
    starts: tuple[str, ...] = ()  # their last token may go on

    def match(self, names: Iterable[str | None]) -> bool:
        for name in filter(None, names):
            spaced = _spaced(name)
            if any(f" {phrase} " in spaced for phrase in self.whole):
                return True
            if any(f" {phrase}" in spaced for phrase in self.starts):
                return True
        return False

    def queries(self) -> Iterator[str]:
        """For the index, the cheaper first. To look up a prefix, SQLite reads all its matches."""
        if every := (*self.whole, *self.starts):
            yield " OR ".join(f'"{phrase}"' for phrase in every)
        if self.starts:
            yield " OR ".join(f'"{phrase}"*' for phrase in self.starts)

    def to_the_end(self) -> "Phrases":
        return Phrases(whole=(*self.whole, *self.starts))


def phrase(text: str) -> str:
    return " ".join(tokens(text))


def surely_within(text: str) -> str:
    """A phrase of every name that contains the text; its last token may go on. It may be empty.

    The first token is left out, since it may be the end of a longer one: `norm_h51` is a part of
    `rmsnorm_h512`, which has `h512` but no `norm`. Only ASCII is sure to be cut alike in both.
    """
    return " ".join(tokens(text)[1:]) if text.isascii() else ""


def spellings(word: str) -> Phrases:
    """A word as typed, with two of its tokens joined, and with one cut in two.

    So `rms_norm` and `RMSNorm` each find the other. Digits are never joined or parted.
    """
    parts = tokens(word)
    starts, whole = [" ".join(parts)], []
    if len(parts) > _MOST_RESPELLED:
        return Phrases(starts=tuple(starts))
    for at, part in enumerate(parts):
        before, after = parts[:at], parts[at + 1 :]
        if after and can_join(part, after[0]):
            starts.append(" ".join([*before, part + after[0], *after[1:]]))
        if 4 <= len(part) <= _LONGEST_RESPELLED:
            cuts = ((part[:cut], part[cut:]) for cut in range(2, len(part)))
            whole += [" ".join([*before, *cut, *after]) for cut in cuts if can_join(*cut)]
    return Phrases(whole=tuple(whole), starts=tuple(starts))


def can_join(left: str, right: str) -> bool:
    return not (left[-1].isdigit() and right[0].isdigit())
