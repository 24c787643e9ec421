"""Cutting a question into words. A size stays one word, though it may have spaces in it."""

import re

from ledger.base.errors import BadInput
from projections.queries.filters import NUMBER, whole_number

MOST_WORDS = 16

_TIMES = r"\s*[x×*]\s*"
_PRODUCT = rf"{NUMBER}(?:{_TIMES}{NUMBER})+"  # 128 x 4096
_LIST = r"[(\[]\s*[0-9]{1,18}(?:\s*,\s*[0-9]{1,18})+\s*[)\]]"  # [128, 4096]
# `M=128`, or `m: 128` as GPU MODE prints it.
_AXIS = rf"(?P<name>[^\s=,(\[][^\s=,]*?(?:\s*[<>!])?)(?:\s*=\s*|:\s+)(?P<size>-?{NUMBER})"
_OPENING, _CLOSING = r"[(\[]?", r"[)\]?.]*"  # what a sentence puts around a size
_WORD = re.compile(
    rf"{_OPENING}{_AXIS}{_CLOSING}(?=$|\s|[,;](?![0-9]))"
    rf"|(?:{_OPENING}{_PRODUCT}|{_LIST}|entry\s+[0-9]+){_CLOSING}(?=$|[\s,;])"
    r"|[^\s,;]\S*",
    re.IGNORECASE,
)


def words_in(text: str) -> list[str]:
    """Raises BadInput."""
    words = [match[0] for match in _WORD.finditer(text)]
    if len(words) > MOST_WORDS:
        raise BadInput(f"a search takes at most {MOST_WORDS} words")
    return words


def axis_in(word: str) -> tuple[str, int] | None:
    match = re.fullmatch(f"{_OPENING}{_AXIS}{_CLOSING}", word)
    return (match["name"], whole_number(match["size"])) if match else None


def shape_in(word: str) -> list[int] | None:
    if match := re.fullmatch(f"{_OPENING}({_PRODUCT}){_CLOSING}", word, re.IGNORECASE):
        return [whole_number(size) for size in re.split(_TIMES, match[1].lower())]
    if re.fullmatch(f"{_LIST}{_CLOSING}", word):  # here a comma parts sizes, and not thousands
        return [int(size) for size in re.findall("[0-9]+", word)]
    return None


def number_in(word: str) -> int | None:
    match = re.fullmatch(f"{_OPENING}({NUMBER}){_CLOSING}", word)
    return whole_number(match[1]) if match else None
