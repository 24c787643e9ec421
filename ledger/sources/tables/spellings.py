"""How tables spell statuses and units."""

import re
import unicodedata
from functools import lru_cache

from ledger.manifests.tokens import token
from ledger.sources.traces.lines import STATUSES

_WORDS = {
    "passed": "pass ok true yes 1 success correct ac accepted ✅ ✓ ✔",
    "incorrect_numerical": "fail failed false no 0 wrong wa wrong_answer mismatch ❌ ✗ ✘",
    "runtime_error": "error crash crashed",
    "resource_exceeded": "oom out_of_memory",
    "timeout": "tle timed_out",
    "incomplete_evidence": "not_verified unverified unchecked not_checked",
}
_STATUSES = STATUSES | {word: status for status, some in _WORDS.items() for word in some.split()}
_MARK = re.compile(r"^[✅✓✔❌✗✘]")
_NO_VALUE = {"n_a", "na", "nan", "inf", "none", "null", "not_measured", "skip", "skipped", ""}

WITH_UNIT = re.compile(r"([-+.,0-9][.,0-9 ]*(?:[eE][-+]?[0-9]+)?)\s*([^\W\d][\w/]*)?")
UNIT_IN_HEADER = re.compile(r"[\s_(\[]([nuµμm]s)[)\]]?$")


def is_unit(cell: str) -> bool:
    return bool(re.fullmatch(r"[(\[]?([nuµμm]?s|%|\w+/s|[KMGT]i?B|[GT]FLOPS)[)\]]?", cell))


@lru_cache(maxsize=64)
def status_word(cell: str) -> str:
    """One spelling of a status, whatever its case and spacing. A sheet may save 1 as `1.0`."""
    text = unicodedata.normalize("NFKC", cell).casefold().replace("\ufe0f", "").strip()
    return re.sub(r"(?<=\w)[\s/-]+(?=\w)", "_", re.sub(r"^([0-9]+)[.,]0+$", r"\1", text))


@lru_cache(maxsize=64)
def status_of(cell: str) -> str | None:
    """None for a word that is neither a pass nor a known failure."""
    word = status_word(cell)
    if word in _STATUSES or not (mark := _MARK.match(word)):
        return _STATUSES.get(word) or _STATUSES.get(token(word).lstrip("x"))  # pytest's xfail
    # A word after a tick or cross counts only if it agrees with it.
    status = _STATUSES.get(word[1:].strip())
    return status if (status == "passed") == (_STATUSES[mark[0]] == "passed") else None


def is_outcome(cell: str) -> bool:
    """Whether it is what a failed row has in place of a number."""
    word = status_word(cell).strip("-–—?")
    return word in _NO_VALUE or (word in _STATUSES and word not in ("correct", "passed"))
