"""How tables spell statuses and units."""

import re

from ledger.sources.traces.lines import STATUSES
from ledger.sources.values import token

_STATUSES = (
    STATUSES
    | dict.fromkeys(("pass", "ok", "true", "yes", "1", "success", "correct"), "passed")
    | dict.fromkeys(("fail", "failed", "false", "no", "0", "wrong"), "incorrect_numerical")
    | {"error": "runtime_error", "oom": "resource_exceeded"}
)
WITH_UNIT = re.compile(r"([-+.,0-9][.,0-9 ]*(?:[eE][-+]?[0-9]+)?)\s*([^\W\d][\w/]*)?")
UNIT_IN_HEADER = re.compile(r"[\s_(\[]([nuµμm]s)[)\]]?$")


def status_of(cell: str) -> str | None:
    """None for a word that is neither a pass nor a known failure."""
    return _STATUSES.get(token(cell).lstrip("x"))
